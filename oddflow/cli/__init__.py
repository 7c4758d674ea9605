"""The ``oddflow`` command. ``app`` lists its subcommands."""

import os
import sys
from collections.abc import Sequence

from oddflow.agents.clients import CLIENTS


def main(arguments: Sequence[str] | None = None) -> int:
    """Returns the exit code. A hook runs before each of an agent's tools, so it skips the slow parser."""
    match list(sys.argv[1:] if arguments is None else arguments):
        case ["hook", client] if client in CLIENTS:
            workflow = None
        case ["hook", client, "--workflow", workflow] if client in CLIENTS:
            pass
        case ["hook", client, option] if client in CLIENTS and option.startswith("--workflow="):
            workflow = option.partition("=")[2]
        case others:
            from oddflow.cli.app import run

            return run(others)
    from oddflow.agents.hooks.relay import relay

    code = relay(client, workflow)
    if arguments is None:  # to take the interpreter down in order would add a tenth to the call
        sys.stdout.flush()
        sys.stderr.flush()
        os._exit(code)
    return code
