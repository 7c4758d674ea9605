"""Every workflow belongs to a project, and is judged, audited and shown by that project's canon."""
