"""The doors for agents outside a flow."""
