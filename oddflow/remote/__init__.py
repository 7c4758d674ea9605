"""Calls to the gate's server. What they mean is said by the protocols ``Gate`` and ``Desk``."""
