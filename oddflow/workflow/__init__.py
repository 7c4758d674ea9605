"""The rule book: what a workflow's own record allows. It is pure, and every door and guard asks it.

Start with ``rules``. It reads a ``state``, whose core is the ``row`` that the workflow's entries add up to.
"""
