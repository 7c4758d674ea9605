"""The auditor's report: one HTML file, which needs nothing else and prints well."""
