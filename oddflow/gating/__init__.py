"""All that an agent may ask. A door holds a ``GateClient``, which speaks the ``Gate`` protocol to a gate."""
