"""The door for coding agents. A client runs ``oddflow hook`` at each event, and ``session`` says what follows.

``relay`` is that command. It passes the event to a ``resident`` process, so it and what it imports must stay light.
"""
