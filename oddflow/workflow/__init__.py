"""The rule book: what a workflow's own record allows. It is pure, and every door and guard asks it.

Start with ``rules``. It reads a ``situation``, whose core is the ``head`` that the workflow's entries add up to.
"""
