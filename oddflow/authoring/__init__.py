"""Tools for the team that owns canon: lint it, test it, replay history under a draft, and draw it."""
