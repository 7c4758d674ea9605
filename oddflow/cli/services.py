"""The commands that start something: ``demo``, ``serve``, ``dashboard`` and ``mcp``."""

import atexit
import os
import shlex
import shutil
import signal
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp
from typing import Annotated

from cyclopts import Parameter, validators

from oddflow import bundled
from oddflow.cli.options import CanonLocation, DatabaseUrl
from oddflow.cli.output import say, table, when
from oddflow.config import FILE_NAME
from oddflow.errors import ConfigurationError, require_extra
from oddflow.export import excerpt
from oddflow.gatekeeper import Gatekeeper
from oddflow.ledger.address import default_file
from oddflow.ledger.filters import Filter
from oddflow.ledger.ledger import Ledger
from oddflow.settings import read_settings


def demo() -> None:
    """Run a gated flow on a temporary Prefect server. It has a ledger of its own, and leaves yours alone."""
    if not shutil.which("git"):
        raise ConfigurationError("The demo needs git, which keeps the earlier tests. Install it.")
    file = default_file().with_name("demo.db")
    file.parent.mkdir(mode=0o700, exist_ok=True)
    url = f"sqlite:///{file}"
    say("Starting Prefect's embedded server, which takes some seconds.", "")
    home = mkdtemp(prefix="oddflow-demo-")
    atexit.register(shutil.rmtree, home, ignore_errors=True)  # after Prefect's own handlers have stopped its server
    settings = Path(home, "shop", FILE_NAME)
    _isolate(home, url, settings)
    from oddflow.flows.demo import run_demo

    run_id, states = run_demo(settings, say)
    verdicts = list(Ledger(url).verdicts(Filter(flow_run=run_id)))[::-1]
    say("Verdicts in the demo's ledger:")
    rows = [
        (v.id, v.status, v.to_mode, " ".join(v.missing), " ".join(v.proved), excerpt(v.request, 30)) for v in verdicts
    ]
    table(("Id", "Status", "To", "Missing", "Proved", "Request"), rows)
    say("", "States of the flow run in Prefect:")
    table(("Time (UTC)", "State"), [(when(state.timestamp), state.name) for state in states])
    option = f"--database-url {shlex.quote(url)}"
    say("", "To see the proof on record, or browse this ledger:")
    say(f"  oddflow show {verdicts[-1].id} {option}", f"  oddflow dashboard {option}")
    say("To put your own project under the same rules:", "  oddflow init --starter coding")


def _isolate(home: str, database_url: str, settings: Path) -> None:
    """Prefect reads its settings on import. The demo must not reach the user's own server, ledger, canon or proofs."""
    for name in [name for name in os.environ if name.startswith(("PREFECT_", "ODDFLOW_"))]:
        del os.environ[name]
    os.environ.update(
        ODDFLOW_CANON=str(bundled.STARTERS / "coding"),
        ODDFLOW_CONFIG=str(settings),
        ODDFLOW_DATABASE_URL=database_url,
        PREFECT_HOME=home,
        PREFECT_LOGGING_LEVEL="ERROR",
        PREFECT_SERVER_EPHEMERAL_STARTUP_TIMEOUT_SECONDS="180",
        PREFECT_SERVER_ANALYTICS_ENABLED="false",
        PREFECT_CLOUD_ENABLE_ORCHESTRATION_TELEMETRY="false",
        DO_NOT_TRACK="1",
    )


def serve() -> None:
    """Run the audit deployments and their automations on this machine, against the server at PREFECT_API_URL."""
    from oddflow.jobs.serve import serve_deployments

    serve_deployments()


def dashboard(
    *,
    port: Annotated[int, Parameter(validator=validators.Number(gte=0, lte=65535))] = 8420,
    host: str = "127.0.0.1",
    sample: bool = False,
    canon: CanonLocation = None,
    database_url: DatabaseUrl = None,
) -> None:
    """Serve the dashboard, and print a link that holds its token.

    Args:
        port: Default: 8420. With 0, any that is free.
        host: Default: loopback. On any other address, put a TLS proxy in front.
        sample: Show a scratch ledger filled with a varied sample, and leave your own alone.
    """
    from oddflow.dashboard.sample import fill_sample
    from oddflow.dashboard.server import serve_dashboard
    from oddflow.flows.api import ui_url

    with ExitStack() as stack:
        if sample:
            signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that the scratch folder is removed
            os.environ.pop("ODDFLOW_CONFIG", None)  # or the made-up work would run the user's own proofs
            say("Judging a sample of requests.")
            gatekeeper = fill_sample(stack.enter_context(TemporaryDirectory(prefix="oddflow-sample-")))
        else:
            gatekeeper = Gatekeeper(database_url or read_settings().database_url, canon)
        serve_dashboard(gatekeeper, host, port, prefect_url=ui_url(), open_browser=sample)


def mcp(*, workflow: str | None = None, canon: CanonLocation = None, database_url: DatabaseUrl = None) -> None:
    """Serve the gate to an agent over MCP, on standard input and output.

    Args:
        workflow: Pins the workflow, so that the agent cannot shed its mode or a hold.
    """
    require_extra("mcp", "mcp", "The MCP server")
    from oddflow.agents.mcp import build_server

    build_server(Gatekeeper(database_url, canon), workflow).run()
