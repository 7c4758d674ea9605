"""The door for coding agents. A client runs ``oddflow hook`` at each event.

``relay`` is that command. It passes the event to a ``resident`` process, so it and what it imports must stay light.
There ``dispatch`` hands it to the module for its moment: ``prompt``, ``tool``, ``plan``, ``push`` or ``stop``. Each
reaches the gate through the event's ``conversation``, and the code through a ``worktree``.
"""
