"""The gate's server: a verdict over HTTP against a direct one, and many clients on two servers of which one dies."""

import os
import sys
import time
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, chdir, contextmanager, suppress
from functools import partial
from itertools import cycle
from pathlib import Path
from subprocess import Popen
from tempfile import TemporaryDirectory
from unittest import mock

from benchmarks.measure import compare, report, side_by_side
from oddflow import Gatekeeper, LedgerError, bundled
from oddflow.ledger.ledger import Ledger
from oddflow.ledger.verify import Verification
from oddflow.people import accounts, projects
from tests.support import services
from tests.support.texts import BACK, BUILD, PLAN

TEXTS = ("Ready to plan.", PLAN, "Ready to build.", BUILD, BACK)
CLIENTS, REQUESTS = 100, 30


def main() -> None:
    with TemporaryDirectory() as folder, chdir(folder), services.Postgres() as postgres:
        _verdicts("SQLite", f"sqlite:///{folder}/ledger.db")
        _verdicts("PostgreSQL", postgres.new_database())
        lost, doubled = crowd(postgres.new_database(), CLIENTS, REQUESTS)
        report(f"lost, of {CLIENTS * REQUESTS} from {CLIENTS} clients, with a server killed", lost, "", most=0)
        report("doubled", doubled, "", most=0)


def new_keys(url: str, how_many: int, canon: Path = bundled.CANON) -> list[str]:
    ledger = Ledger(url)
    projects.add(ledger, "shop", str(canon), by="operator")
    return [accounts.add(ledger, f"agent-{number}", "agent", project="shop") for number in range(how_many)]


@contextmanager
def server(url: str, port: int) -> Iterator[Popen]:
    command = (sys.executable, "-m", "oddflow", "dashboard", "--port", str(port), "--database-url", url)
    with services.running(
        *command, log=Path("server.log"), env=os.environ | {"ODDFLOW_API_RATE": "1000000"}
    ) as process:
        services.until(lambda: services.answers(f"http://127.0.0.1:{port}/healthz"))
        yield process


def through(port: int, key: str) -> Gatekeeper:
    with mock.patch.dict(os.environ, ODDFLOW_API_URL=f"http://127.0.0.1:{port}", ODDFLOW_API_KEY=key):
        return Gatekeeper()


def _verdicts(name: str, url: str) -> None:
    def ask(keeper: Gatekeeper, workflow: str, texts: Iterator[str]) -> None:
        keeper.request(next(texts), workflow=workflow)

    [key], port = new_keys(url, 1), services.free_port()
    with server(url, port):
        keepers = {"remote": through(port, key), "direct": Gatekeeper(url, bundled.CANON)}
        for what, padding, rounds in (("a verdict", "", 300), ("one on 100 kB", "The log is long. " * 6000, 20)):
            texts = [f"{text} {padding}" for text in TEXTS]
            asks = (partial(ask, keeper, workflow, cycle(texts)) for workflow, keeper in keepers.items())
            compare(f"{name}: {what} over HTTP, against a direct one", *side_by_side(*asks, rounds=rounds), most=2)


def crowd(url: str, clients: int, requests: int) -> tuple[int, int]:
    """How many acknowledged verdicts the ledger lacks, and how many it has beyond them.

    Each client turns to the other server when one fails it, as a load balancer would have it do.
    """
    keys, ports, ledger = new_keys(url, clients), [services.free_port(), services.free_port()], Ledger(url)
    acknowledged = []

    def work(number: int, keepers: Iterator[Gatekeeper]) -> None:
        for turn in range(requests):
            verdict = None
            while verdict is None:
                with suppress(LedgerError):
                    verdict = next(keepers).request(TEXTS[turn % len(TEXTS)], workflow=f"w{number}", key=str(turn))
            acknowledged.append(verdict)

    with ExitStack() as stack:
        doomed, _ = (stack.enter_context(server(url, port)) for port in ports)
        keepers = [cycle([through(port, key) for port in ports]) for key in keys]
        began = time.monotonic()
        with ThreadPoolExecutor(clients) as pool:
            done = pool.map(work, range(clients), keepers)
            services.until(lambda: len(acknowledged) > clients * requests // 4, timeout=200, interval=0.01)
            doomed.kill()
            doomed.wait()
            stack.enter_context(server(url, ports[0]))
            list(done)
        print(f"  {len(acknowledged)} verdicts in {time.monotonic() - began:.0f} s, the restart included", flush=True)
    assert list(Verification(ledger.database)) == []
    told, kept = (
        Counter(each.model_dump_json() for each in verdicts) for verdicts in (acknowledged, ledger.verdicts())
    )
    return (told - kept).total(), (kept - told).total()
