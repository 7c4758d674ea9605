"""The door for Prefect flows. Nothing else in oddflow knows Prefect."""
