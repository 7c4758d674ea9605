"""The door for Prefect flows."""
