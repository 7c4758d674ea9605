"""The rules: their model, how their tables are read, and where they come from."""
