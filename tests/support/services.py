"""Real servers on loopback, started by the tests and the benchmarks for their own use."""

import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
import uuid
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx
import psycopg

ROOT = Path(__file__).parents[2]


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def until(condition, timeout=60, interval=0.1):
    """The first truthy value of ``condition``."""
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        assert time.monotonic() < deadline, f"not within {timeout} s"
        time.sleep(interval)
    return value


def answers(url):
    with suppress(httpx.TransportError):
        return httpx.get(url).status_code < 500
    return False


@contextmanager
def running(*command, log, **options):
    """A process in a group of its own, which ends with the block."""
    with log.open("a") as output:
        process = subprocess.Popen(command, stdout=output, stderr=subprocess.STDOUT, start_new_session=True, **options)
    try:
        yield process
    finally:
        with suppress(ProcessLookupError, subprocess.TimeoutExpired):
            os.killpg(process.pid, signal.SIGTERM)
            process.wait(15)
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()


def prefect_environment(home, port):
    return {
        "PREFECT_HOME": str(home),
        "PREFECT_API_URL": f"http://127.0.0.1:{port}/api",
        "PREFECT_SERVER_ANALYTICS_ENABLED": "false",
        "PREFECT_CLOUD_ENABLE_ORCHESTRATION_TELEMETRY": "false",
        "DO_NOT_TRACK": "1",
    }


@contextmanager
def prefect_server(home, port):
    environment = os.environ | prefect_environment(home, port) | {"PREFECT_SERVER_EVENTS_PROACTIVE_GRANULARITY": "PT1S"}
    command = (sys.executable, "-m", "prefect", "server", "start", "--port", str(port), "--no-ui")
    with running(*command, log=Path(home, "server.log"), env=environment) as process:
        until(lambda: answers(f"http://127.0.0.1:{port}/api/health"), timeout=180)
        yield process


def postgres_programs():
    """The folder that holds ``initdb``. Debian keeps it off the path."""
    found = [shutil.which("initdb"), *sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"), reverse=True)]
    return next((Path(program).resolve().parent for program in found if program), None)


def pgbouncer_program():
    return shutil.which("pgbouncer", path=f"{os.environ['PATH']}{os.pathsep}/usr/sbin")


@contextmanager
def pgbouncer(server, connections):
    """A pooler in transaction mode, with so many connections to each of the server's databases. Gives its port."""
    port = free_port()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        folder.chmod(0o755)
        (folder / "users").write_text('"oddflow" ""')
        (folder / "ini").write_text(
            f"[databases]\n* = host=127.0.0.1 port={server.port}\n[pgbouncer]\nlisten_addr = 127.0.0.1\n"
            f"listen_port = {port}\nunix_socket_dir =\nauth_type = trust\nauth_file = users\n"
            f"pool_mode = transaction\ndefault_pool_size = {connections}\nserver_round_robin = 1\n"
        )
        with running(pgbouncer_program(), "ini", log=folder / "log", cwd=folder, user=server.user):
            until(lambda: "process up" in (folder / "log").read_text())
            yield port


class Postgres:
    def __init__(self, parent=None):
        self.folder = Path(tempfile.mkdtemp(prefix="oddflow-postgres-", dir=parent))
        self.port = free_port()
        self._process = None
        self.user = "nobody" if os.geteuid() == 0 else None  # PostgreSQL refuses to run as root

    def __enter__(self):
        if self.user:
            shutil.chown(self.folder, self.user)
        command = [
            postgres_programs() / "initdb",
            "-D",
            self.folder,
            "-U",
            "oddflow",
            "-E",
            "UTF8",
            "--no-locale",
            "-N",
        ]
        subprocess.run(command, user=self.user, cwd=self.folder, check=True, capture_output=True)
        self.start()
        return self

    def __exit__(self, *error):
        self._process.send_signal(signal.SIGQUIT)
        self._process.wait()
        shutil.rmtree(self.folder)

    def start(self):
        until(self._is_up)

    def _is_up(self):
        if self._process is None or self._process.poll() is not None:  # it refuses while old backends linger
            command = [postgres_programs() / "postgres", "-D", self.folder, "-p", str(self.port), "-h", "127.0.0.1"]
            self._process = subprocess.Popen(
                [*command, "-k", "", "-c", "timezone=Asia/Kathmandu"],
                user=self.user,
                cwd=self.folder,
                stderr=subprocess.DEVNULL,
            )
        with suppress(psycopg.OperationalError), psycopg.connect(self.url("postgres")):
            return True
        return False

    def kill(self):
        """SIGKILL for the server and every backend."""
        self._process.send_signal(signal.SIGSTOP)
        children = subprocess.run(["pgrep", "-P", str(self._process.pid)], capture_output=True, text=True).stdout
        for pid in (*map(int, children.split()), self._process.pid):
            with suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
        self._process.wait()

    def url(self, name):
        return f"postgresql://oddflow@127.0.0.1:{self.port}/{name}"

    def new_database(self, template="template1"):
        name = f"ledger_{uuid.uuid4().hex}"
        with psycopg.connect(self.url("postgres"), autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name} TEMPLATE {template}")
        return self.url(name)
