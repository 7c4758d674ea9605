"""The subcommands. A command's module is imported only when it runs, so that ``check`` starts fast."""

import logging
import os
import sys
import traceback
from collections.abc import Sequence

from cyclopts import App, CycloptsError, Group, Parameter

from oddflow.errors import OddflowError
from oddflow.folders import working_folder

ERROR = 2
_EXIT_CODES = "Exit 0: crossing permitted, 1: blocked, 2: error, 3: not a crossing."
_PROVE_CODES = "Exit 0: proved, 1: not proved, 2: cannot tell."

_COMMANDS = {
    "Gate": {
        "init": ("init:init", "Write a canon that you can edit."),
        "check": ("requests:check", f"Judge a request without recording it.\n\n{_EXIT_CODES}"),
        "gate": ("requests:gate", f"Judge a request, and record the verdict.\n\n{_EXIT_CODES}"),
        "prove": ("prove:prove", f"Judge a checkout by the rules of a base commit, as in CI.\n\n{_PROVE_CODES}"),
        "tests": ("tests:app", "Run the project's tests as the gate would, and list those known to fail."),
        "demo": ("services:demo", "Run a gated flow on a temporary Prefect server."),
        "canon": ("canon:app", "Lint, test, replay and show canon."),
    },
    "Ledger": {
        "history": ("records:history", "List or export verdicts."),
        "actions": ("records:actions", "List or export rulings, overrides, waivers and erasures."),
        "export": ("records:export", "Print every entry as it is stored, with its hash."),
        "show": ("records:show", "Explain one verdict."),
        "stats": ("records:stats", "Block rates and the most-missed prerequisites."),
        "status": ("records:status", "A workflow's mode, and what each next crossing needs."),
        "verify": ("upkeep:verify", "Check that the record has not been altered."),
        "checkpoint": ("upkeep:checkpoint", "Write a file against which to verify later."),
        "report": ("report:report", "Write an auditor's report on a period."),
        "erase": ("upkeep:erase", "Remove texts for good."),
        "find": ("upkeep:find", "List every text that holds some words."),
        "db": ("upkeep:db", "Create, upgrade or copy the ledger."),
    },
    "People": {
        "inbox": ("inbox:inbox", "List all that awaits a person."),
        "audit": ("audit:app", "Run audits, review flags and waive holds."),
        "captain": ("captain:app", "Rule on asks and override blocks."),
        "projects": ("projects:app", "Name, move and list projects, and say what their keys may do."),
        "people": ("people:app", "Add, list and remove people and agents' keys."),
    },
    "Services": {
        "dashboard": ("services:dashboard", "Serve the dashboard."),
        "serve": ("services:serve", "Run the audit deployments and their automations on this machine."),
        "hook": ("hook:app", "Put Claude Code, Codex, Gemini CLI or Copilot CLI under the gate."),
        "mcp": ("services:mcp", "Serve the gate to an agent over MCP."),
    },
}


def _version() -> str:
    from importlib.metadata import version

    return version("oddflow")


def build_app() -> App:
    app = App(
        name="oddflow",
        help="Gate an AI agent's changes of mode, and keep every verdict on record.",
        version=_version,
        default_parameter=Parameter(negative=(), show_default=False),
        help_format="plaintext",
        result_action="return_value",
    )
    for title, commands in _COMMANDS.items():
        group = Group.create_ordered(title)
        for order, (name, (target, summary)) in enumerate(commands.items()):
            app.command(f"oddflow.cli.{target}", name=name, help=summary, group=group, sort_key=order)
    return app


def run(arguments: Sequence[str]) -> int:
    """Returns the exit code. Bad input gets one line on standard error."""
    logging.getLogger("oddflow").addHandler(_WARNINGS)
    try:
        code = _dispatch(arguments)
        sys.stdout.flush()
    except BrokenPipeError:  # as under `head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except (OddflowError, CycloptsError, OSError) as error:
        from oddflow.cli.output import complain

        if isinstance(error, CycloptsError):
            error.verbose = False
        complain(f"error: {error}")
        return ERROR
    except KeyboardInterrupt:
        return 130
    except Exception:  # Python's own exit code, 1, would say "blocked"
        traceback.print_exc()
        return ERROR
    return code


def _dispatch(arguments: Sequence[str]) -> int:
    try:
        return int(build_app()(arguments, exit_on_error=False, print_error=False) or 0)
    except FileNotFoundError:
        working_folder()  # if that is what is gone, any relative path fails, and its error says so better
        raise


_WARNINGS = logging.StreamHandler()
_WARNINGS.setFormatter(logging.Formatter("oddflow: warning: %(message)s"))
