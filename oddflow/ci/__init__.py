"""The door for CI: a checkout is judged against a base commit, with no agent and no hook."""
