"""Kill writers a thousand times on each database, kill PostgreSQL, and fill a real disk."""

import os
import random
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.measure import report
from oddflow import Gatekeeper
from oddflow.ledger.verify import Verification
from tests.support import services
from tests.support.faults import Writers, fill_disk
from tests.support.texts import PLAN

KILLS = 1_000
SERVER_KILLS = 20


def main() -> None:
    with TemporaryDirectory() as folder:
        _kill_writers("SQLite", Writers(f"sqlite:///{folder}/ledger.db", Path(folder)))
    with TemporaryDirectory() as folder, services.Postgres() as server:
        _kill_writers("PostgreSQL", Writers(server.new_database(), Path(folder)))
    with TemporaryDirectory() as folder, services.Postgres() as server:
        _kill_server(server, Writers(server.new_database(), Path(folder)))
    if sys.platform == "linux" and os.geteuid() == 0:
        _fill_disks()
    else:
        print("  The full disk is left out: it takes root on Linux to mount a small one.")


def _report(what: str, writers: Writers) -> None:
    report(
        f"lost or damaged: {what}",
        len(writers.losses()),
        "",
        most=0,
        detail=f"{len(writers.acknowledged())} acknowledged",
    )


def _kill_writers(name: str, writers: Writers) -> None:
    writers.kill_some(KILLS, random.Random(1))
    _report(f"{KILLS} kills of {name} writers", writers)


def _kill_server(server: services.Postgres, writers: Writers) -> None:
    alive = [writers.start() for _ in range(3)]
    for _ in range(SERVER_KILLS):
        server.kill()
        before = len(writers.acknowledged())
        server.start()
        services.until(lambda before=before: len(writers.acknowledged()) > before + 30)
    for process in alive:
        process.kill()
        process.join()
    _report(f"{SERVER_KILLS} kills of the PostgreSQL server", writers)


def _fill_disks() -> None:
    with TemporaryDirectory() as disk:
        subprocess.run(["mount", "-t", "tmpfs", "-o", "size=8m", "tmpfs", disk], check=True)
        try:
            url = f"sqlite:///{disk}/ledger.db"
            acknowledged = fill_disk(url)
            _resize(disk, "120m")
            _report_full("SQLite", url, acknowledged)
            with services.Postgres(disk) as server:
                url = server.new_database()
                acknowledged = fill_disk(url)
                _resize(disk, "400m")
                server.start()
                _report_full("PostgreSQL", url, acknowledged)
        finally:
            subprocess.run(["umount", "--lazy", disk], check=True)


def _resize(disk: str, size: str) -> None:
    subprocess.run(["mount", "-o", f"remount,size={size}", disk], check=True)


def _report_full(name: str, url: str, acknowledged: list[int]) -> None:
    gatekeeper = Gatekeeper(url)
    wrong = len(set(acknowledged) ^ {verdict.id for verdict in gatekeeper.ledger.verdicts()})
    wrong += len(list(Verification(gatekeeper.ledger.database))) + (not gatekeeper.request(PLAN))
    report(f"lost or damaged: a full disk under {name}", wrong, "", most=0, detail=f"{len(acknowledged)} acknowledged")
