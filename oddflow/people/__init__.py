"""All that only a person may do. None of it is offered to the gated agent."""
