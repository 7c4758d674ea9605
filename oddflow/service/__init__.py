"""The gate and the desk over HTTP, for holders of keys. It keeps nothing that another server would need."""
