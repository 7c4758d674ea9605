"""Audits under ``oddflow serve``: how soon a hold arrives, and what a burst costs beside ``oddflow audit run``."""

import os
import resource
import shutil
import statistics
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil

from benchmarks.measure import compare, report
from oddflow.workflow.row import WorkflowKey
from tests.support import services
from tests.support.texts import BACK, BUILD, PLAN

_HOLDS, _BURST = 7, 1000
_ODDFLOW = (sys.executable, "-m", "oddflow")


def main() -> None:
    with TemporaryDirectory() as folder:
        home, port, before = Path(folder), services.free_port(), dict(os.environ)
        os.environ.update(services.prefect_environment(home, port), PREFECT_LOGGING_LEVEL="ERROR")
        os.environ["ODDFLOW_DATABASE_URL"] = f"sqlite:///{home}/ledger.db"
        real = Path(shutil.copytree(services.ROOT / "canon", home / "canon"))
        table = real / "prerequisites.md"
        table.write_text(table.read_text().replace("| problem, goal", "| goal"))  # so that PLAN names no problem
        log, settings = home / "serve.log", os.environ | {"ODDFLOW_CANON": str(real)}
        with services.prefect_server(home, port), services.running(*_ODDFLOW, "serve", log=log, env=settings) as serve:
            services.until(lambda: "polling" in log.read_text())
            _measure(home, psutil.Process(serve.pid))
        os.environ.clear()
        os.environ.update(before)


def _measure(home: Path, serve: psutil.Process) -> None:
    from prefect import flow  # reads its settings on import
    from prefect.events.worker import EventsWorker

    from oddflow import Gatekeeper, gate
    from oddflow.flows.events import emit_verdict

    ledger = Gatekeeper().ledger

    @flow
    def seconds_to_hold() -> float:
        verdict = gate(PLAN)
        (hold,) = services.until(lambda: ledger.holds(WorkflowKey.of(verdict)))
        return (hold.recorded_at - verdict.recorded_at).total_seconds()

    @flow
    def burst() -> None:
        gatekeeper = Gatekeeper()
        for text in _texts():  # as from many flows at once, which one process could not keep up through ``gate``
            emit_verdict(gatekeeper.request(text, workflow="w"))

    os.environ["ODDFLOW_CANON"] = str(home / "gone")  # minimal stands in, and the real canon disagrees
    waits = []
    for _ in range(_HOLDS):
        time.sleep(5)  # so that each needs a flow run of its own
        waits.append(seconds_to_hold())
    report("from a crossing to its hold", statistics.median(waits), "s", detail=f"at worst {max(waits):.2f} s")

    os.environ["ODDFLOW_CANON"] = str(services.ROOT / "canon")
    start = _cpu(serve)
    burst()
    services.until(lambda: not ledger.pending_audits())
    compare(f"CPU for {_BURST:,} crossings, against 'audit run'", _cpu(serve) - start, _cpu_of_audit_run(home))
    EventsWorker.drain_all()


def _cpu_of_audit_run(home: Path) -> float:
    from oddflow import Gatekeeper

    url = f"sqlite:///{home}/same.db"
    gatekeeper = Gatekeeper(url)
    for text in _texts():
        gatekeeper.request(text, workflow="w")
    start = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    subprocess.run([*_ODDFLOW, "audit", "run", "--database-url", url], check=True, capture_output=True)
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - start


def _texts() -> list[str]:
    return [(PLAN, BUILD, BACK)[number % 3] for number in range(_BURST)]


def _cpu(process: psutil.Process) -> float:
    """With that of the processes that it has started."""
    return sum(sum(each.cpu_times()[:4]) for each in (process, *process.children(recursive=True)))
