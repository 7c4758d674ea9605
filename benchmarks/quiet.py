"""How many runs oddflow makes of its own: beside three of a team's, and then while nothing happens."""

import os
import subprocess
import sys
import time
from collections import Counter
from collections.abc import Callable
from contextlib import AbstractContextManager
from datetime import UTC, datetime
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.measure import report
from tests.support import services
from tests.support.texts import BUILD, PLAN, SHIP

_BUSY, _IDLE = 1, 10  # minutes; together longer than a run may be silent
_PREFECT = (sys.executable, "-m", "prefect")


def main() -> None:
    with TemporaryDirectory() as folder:
        home, port = Path(folder), services.free_port()
        os.environ.update(services.prefect_environment(home, port), PREFECT_LOGGING_LEVEL="ERROR")
        os.environ["ODDFLOW_DATABASE_URL"] = f"sqlite:///{home}/ledger.db"
        os.environ["ODDFLOW_CANON"] = str(services.ROOT / "canon")
        start: Callable[[Path], AbstractContextManager[object]] = _serve
        if os.environ.get("POOL"):
            start = _work_pool
        with services.prefect_server(home, port), start(home):
            _measure()


def _serve(home: Path) -> AbstractContextManager[object]:
    return services.running(sys.executable, "-m", "oddflow", "serve", log=home / "log", cwd=home)


def _work_pool(home: Path) -> AbstractContextManager[object]:
    files = services.ROOT / "deployments"
    for command in (
        ("work-pool", "create", "oddflow", "--type", "process"),
        ("deploy", "--all", "--prefect-file", str(files / "prefect.yaml")),
        ("automation", "create", "--from-file", str(files / "automations.yaml")),
    ):
        subprocess.run([*_PREFECT, "--no-prompt", *command], cwd=home, check=True, capture_output=True)
    return services.running(*_PREFECT, "worker", "start", "--pool", "oddflow", log=home / "log", cwd=home)


def _measure() -> None:
    from prefect import flow, get_client  # reads its settings on import
    from prefect.events.worker import EventsWorker

    from oddflow import gate

    client = get_client(sync_client=True)

    @flow
    def team() -> None:
        for text in (PLAN, BUILD, SHIP):
            gate(text)

    def count_runs(what: str, since: datetime, minutes: int) -> None:
        time.sleep(60 * minutes)
        now = datetime.now(UTC)
        due = [run for run in client.read_flow_runs() if since <= (run.expected_start_time or since) < now]
        names = Counter(client.read_flow(run.flow_id).name for run in due)
        del names[team.name]
        report(what, names.total(), "", detail=str(dict(names)))

    began = datetime.now(UTC)
    services.until(client.read_deployments)
    for _ in range(3):
        team()
    count_runs("runs beside a team's 3, and in the minute after", began, _BUSY)
    count_runs(f"runs in the next {_IDLE} minutes", datetime.now(UTC), _IDLE)
    report("deployments", len(client.read_deployments()), "")
    EventsWorker.drain_all()
