"""Look into the facts on which a crossing rests. All of it is slow or touches the world, so none runs under a lock."""
