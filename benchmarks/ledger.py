"""Writing, querying, verifying and the dashboard's pages, on both databases, up to a million verdicts."""

import os
import subprocess
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from hashlib import sha1
from itertools import count
from tempfile import TemporaryDirectory

import sqlalchemy as sa
from fastapi.testclient import TestClient

from benchmarks.history import History
from benchmarks.measure import compare, report, side_by_side
from oddflow import Gatekeeper
from oddflow.dashboard.server import create_app
from oddflow.ledger.filters import Filter
from tests.support import faults, services
from tests.support.texts import BACK, BUILD, PLAN

ROWS = int(os.environ.get("ROWS", 1_000_000))
PROJECTS = int(os.environ.get("PROJECTS", 100))
TEXTS = ("Ready to plan.", PLAN, "Ready to build.", BUILD, BACK)
FILTERS = (
    {},
    {"status": "NOT_READY"},
    {"status": "PASS"},
    {"transition": "execution-to-exploration"},
    {"missing": "dod_met"},
    {"governance_source": "minimal"},
    {"degraded": True},
    {"workflow": "exports-240", "status": "NOT_READY"},
    {"project": "project-0"},
    {"project": "project-0", "status": "NOT_READY"},
    {"flow_run": "none"},
    {"since": "2d"},
    {"until": "20d"},
)
# Runs a command, and prints the most memory that it held, in MB.
PEAK = (
    "import resource, subprocess, sys; subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True); "
    "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / (2**20 if sys.platform == 'darwin' else 2**10))"
)


def main() -> None:
    with TemporaryDirectory() as folder:
        _measure("SQLite", f"sqlite:///{folder}/small.db", f"sqlite:///{folder}/large.db")
    with services.Postgres() as server:
        _measure("PostgreSQL", server.new_database(), server.new_database())


def _measure(name: str, small_url: str, url: str) -> None:
    print(f"{name}, {ROWS:,} verdicts in {PROJECTS} projects", flush=True)
    small, large = (Gatekeeper(each, services.ROOT / "canon") for each in (small_url, url))
    for gatekeeper, rows in ((small, ROWS // 10), (large, ROWS)):
        History(gatekeeper.ledger.database, rows, PROJECTS).grow_to(rows)
    os.sync()
    _queries(large)
    _pages(small, large)
    audits = side_by_side(large.ledger.pending_audits, small.ledger.pending_audits, rounds=200)
    compare("looking for pending audits, against a tenth of the rows", *audits, most=1.1)
    _writes(small, large)
    alone, together = (_throughput(url, writers) for writers in (1, 8))
    report("8 writers against 1", together / alone, "x", detail=f"{together:.0f} against {alone:.0f} a second")
    _whole_ledger(url)
    seconds, _ = _run("-m", "oddflow", "erase", "1", "--by", "Ann", "--reason", "Timing.", "--database-url", url)
    size = f"in a file of {file.stat().st_size / 1e9:.2f} GB" if (file := large.ledger.database.file) else ""
    report("erasing one verdict", seconds, "s", detail=size)


def _whole_ledger(url: str) -> None:
    commands = {"hash": ("verify",), "csv": ("history", "--format", "csv"), "jsonl": ("history", "--format", "jsonl")}
    for loop, command in commands.items():
        bare, _ = _run("-m", "benchmarks.bare", loop, url)
        seconds, peak = _run("-m", "oddflow", *command, "--database-url", url)
        name = " ".join(command)
        report(
            f"{name}, against a bare loop", seconds / bare, "x", most=3, detail=f"{seconds:.0f} s against {bare:.0f}"
        )
        report(f"memory of {name}", peak, "MB", most=200)


def _run(*arguments: str) -> tuple[float, float]:
    """The seconds that a Python process takes, and the most memory that it holds."""
    start = time.perf_counter()
    peak = subprocess.check_output([sys.executable, "-c", PEAK, sys.executable, *arguments], cwd=services.ROOT)
    return time.perf_counter() - start, float(peak)


def _recorder(gatekeeper: Gatekeeper, name: str) -> partial:
    numbers = count()

    def record() -> None:
        workflow, step = divmod(next(numbers), len(TEXTS))
        gatekeeper.request(TEXTS[step], workflow=f"{name}-{workflow}")

    return partial(record)


def _writes(small: Gatekeeper, large: Gatekeeper) -> None:
    with large.ledger.database.reading() as connection:
        engine = connection.engine
    with engine.connect() as connection:
        connection.exec_driver_sql("CREATE TABLE bare (request text)")
        insert = sa.text("INSERT INTO bare VALUES (:request)")
        begin = partial(connection.connection.driver_connection.execute, "BEGIN")
        at_large, at_small, bare = side_by_side(
            _recorder(large, "timed"),
            _recorder(small, "timed"),
            lambda: (begin(), connection.execute(insert, {"request": PLAN}), connection.commit()),
            rounds=2_000,
        )
    detail = f"{at_large * 1e3:.2f} ms against {bare * 1e3:.2f} ms"
    report("a recorded verdict, over a bare durable insert", (at_large - bare) * 1e3, "ms", most=1.5, detail=detail)
    compare("a recorded verdict, against one at a tenth of the rows", at_large, at_small, most=1.1)


def _write_for(url: str, start, seconds: float) -> int:
    record = _recorder(Gatekeeper(url, services.ROOT / "canon"), f"writer{os.getpid()}")
    record()
    start.wait()
    deadline, written = time.monotonic() + seconds, 0
    while time.monotonic() < deadline:
        record()
        written += 1
    return written


def _throughput(url: str, writers: int, seconds: float = 10) -> float:
    with faults.processes.Manager() as manager, ProcessPoolExecutor(writers, faults.processes) as pool:
        start = manager.Barrier(writers)
        return sum(pool.map(_write_for, [url] * writers, [start] * writers, [seconds] * writers)) / seconds


def _queries(gatekeeper: Gatekeeper) -> None:
    for kind, most, filters in (
        ("page of history", 10, FILTERS),
        (
            "word search",
            250,
            [
                {"search": words}
                for words in ("ready", "t4711", "hardware key", "ready unheard", "ship plan", '"ready to plan"')
            ],
        ),
    ):
        times = side_by_side(*(partial(gatekeeper.ledger.page, Filter.parse(**each)) for each in filters), rounds=15)
        slowest = max(times)
        report(f"the slowest {kind}", slowest * 1e3, "ms", most=most, detail=str(filters[times.index(slowest)]))


def _pages(small: Gatekeeper, large: Gatekeeper) -> None:
    client = TestClient(create_app(large, "token", "/"), headers={"Authorization": "Bearer token"})
    statistics = [partial(each.ledger.stats, Filter.parse(since="30d")) for each in (large, small)]
    compare("the overview's statistics, against a tenth of the rows", *side_by_side(*statistics, rounds=15), most=1.1)
    (overview,) = side_by_side(partial(client.get, "/"), rounds=15)
    report("the whole overview", overview * 1e3, "ms", most=100)
    (overview,) = side_by_side(partial(client.get, "/?project=project-0"), rounds=15)
    report("one project's overview", overview * 1e3, "ms", most=100)
    tree = sha1(b"5000").hexdigest()[:8]
    workflow = client.get("/api/verdicts/5000").json()["workflow"]
    paths = ("/", "/?period=24h", "/?period=90d", "/blocked", "/blocked?missing=unheard", "/verdicts?search=ready")
    paths += ("/verdicts/5000", "/workflows", "/workflows?stuck=true", f"/workflow?name={workflow}", "/inbox", "/canon")
    paths += ("/refusals", "/metrics", f"/verdicts?search={tree}")
    paths += tuple(f"{path}{'&' if '?' in path else '?'}project=project-0" for path in paths if "name=" not in path)
    times = side_by_side(*(lambda path=path: client.get(path).raise_for_status() for path in paths), rounds=5)
    for path, seconds in zip(paths, times, strict=True):
        report(f"page {path}", seconds * 1e3, "ms", most=500)
