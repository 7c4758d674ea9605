"""Writers that get killed. The tests do it a few times, and ``benchmarks/faults.py`` a thousand."""

import multiprocessing
import os
import time
from contextlib import suppress
from itertools import count

from oddflow import Gatekeeper, LedgerError
from oddflow.ledger.verify import Verification
from tests.support.texts import BACK, BUILD, PLAN

processes = multiprocessing.get_context("forkserver")
processes.set_forkserver_preload(
    ["tests.support.faults", "psycopg", "sqlalchemy.dialects.postgresql", "alembic.command"]
)


def write_for_ever(url, name, receipts):
    """Each verdict that the gate returns is acknowledged in a file."""
    gatekeeper = Gatekeeper(url)
    with open(receipts, "ab", buffering=0) as file:  # noqa: PTH123
        for number in count():
            with suppress(LedgerError):
                verdict = gatekeeper.request(
                    (PLAN, BUILD, BACK)[number % 3], workflow=f"w{os.getpid() % 3}", key=f"{name}-{number}"
                )
                file.write(f"{verdict.id} {verdict.key}\n".encode())
                continue
            time.sleep(0.02)


class Writers:
    def __init__(self, url, folder):
        self.url = url
        self.folder = folder
        self._numbers = count()

    def start(self):
        """A writer that has had at least one verdict acknowledged."""
        name = f"writer{next(self._numbers)}"
        receipts = self.folder / f"{name}.receipts"
        process = processes.Process(target=write_for_ever, args=(self.url, name, receipts), daemon=True)
        process.start()
        while not (receipts.exists() and receipts.stat().st_size):
            assert process.is_alive()
            time.sleep(0.005)
        return process

    def kill_some(self, kills, random):
        alive = [self.start() for _ in range(3)]
        for _ in range(kills - 3):
            time.sleep(random.uniform(0, 0.01))
            victim = alive.pop(random.randrange(3))
            victim.kill()
            victim.join()
            alive.append(self.start())
        for process in alive:
            process.kill()
            process.join()

    def acknowledged(self):
        return {line for file in self.folder.glob("*.receipts") for line in file.read_text().split("\n")[:-1]}

    def losses(self):
        """Acknowledged verdicts that are not in the ledger, and whatever ``verify`` finds."""
        ledger = Gatekeeper(self.url).ledger
        recorded = {f"{verdict.id} {verdict.key}" for verdict in ledger.verdicts()}
        return [*sorted(self.acknowledged() - recorded), *Verification(ledger.database)]


def fill_disk(url):
    """Write until the ledger refuses. Returns the ids that were acknowledged."""
    gatekeeper, ids = Gatekeeper(url), []
    with suppress(LedgerError):
        for number in range(100_000):
            ids.append(gatekeeper.request(PLAN, workflow=f"w{number}", context=os.urandom(10_000).hex()).id)
    return ids


def race(url, start):
    gatekeeper = Gatekeeper(url)
    start.wait()
    return gatekeeper.request(PLAN, workflow="contested")
