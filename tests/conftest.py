import gc
import os
import shutil
import tempfile
from contextlib import contextmanager
from types import SimpleNamespace

import pytest
import sqlalchemy as sa
from hypothesis import settings

from oddflow import Gatekeeper
from oddflow.canon.tiers import minimal_canon
from oddflow.cli import main
from oddflow.ledger.address import database_url
from tests.support import projects, services
from tests.support.canons import Site

pytest_plugins = ["oddflow.testing", "pytester"]

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=150)
settings.load_profile("seeded")

# Prefect reads its settings on import, so the server's port is chosen before any test module loads.
PREFECT_HOME, PREFECT_PORT = tempfile.mkdtemp(prefix="oddflow-prefect-"), services.free_port()
for name in [name for name in os.environ if name.startswith("PREFECT_")]:
    del os.environ[name]
os.environ.update(services.prefect_environment(PREFECT_HOME, PREFECT_PORT), PREFECT_LOGGING_TO_API_ENABLED="false")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Under ``pytest -n``, one worker takes all that need Prefect's server, or the sample, so that it is made once."""
    for item in items:
        for costly in [name for name in ("prefect_server", "sample") if name in item.fixturenames][:1]:
            item.add_marker(pytest.mark.xdist_group(costly))
    gc.freeze()  # or each full collection walks all that was imported


def pytest_unconfigure():
    shutil.rmtree(PREFECT_HOME, ignore_errors=True)


def need(found, what):
    if not found:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{what} is not installed")
    return found


@pytest.fixture(scope="session")
def oddflow_canon():
    return minimal_canon()


@pytest.fixture(autouse=True)
def _own_folders(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("PYTHONPATH", str(services.ROOT))


@pytest.fixture(autouse=True)
def _no_address_without_a_server(request, monkeypatch):
    """Or each ruling would wait for a Prefect that is not there."""
    if "prefect_server" not in request.fixturenames:
        monkeypatch.delenv("PREFECT_API_URL")


@pytest.fixture(scope="session")
def postgres():
    need(services.postgres_programs(), "PostgreSQL")
    with services.Postgres() as server:
        yield server


@pytest.fixture(scope="session")
def prefect_server():
    from prefect.events.worker import EventsWorker

    with services.prefect_server(PREFECT_HOME, PREFECT_PORT) as process:
        yield process
        EventsWorker.drain_all()


@pytest.fixture(scope="session")
def chromium():
    return need(
        shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome"), "Chromium"
    )


@pytest.fixture(scope="session")
def firefox():
    return need(shutil.which("firefox-esr") or shutil.which("firefox"), "Firefox")


@pytest.fixture(params=["sqlite", pytest.param("postgresql", marks=pytest.mark.slow)])
def url(request, oddflow_sandbox, monkeypatch):
    """An empty database of each kind, which is also the configured one."""
    if request.param == "postgresql":
        monkeypatch.setenv("ODDFLOW_DATABASE_URL", request.getfixturevalue("postgres").new_database())
    return os.environ["ODDFLOW_DATABASE_URL"]


@pytest.fixture
def gatekeeper(url):
    return Gatekeeper()


@pytest.fixture(scope="session")
def _port():
    from tests.support import dashboard, team

    port = team.Port()
    with dashboard.serving(port) as port.url:
        yield port


@pytest.fixture
def team(request, _port, monkeypatch):
    """A server on the configured ledger, with a project under the configured canon, and an agent's key in use."""
    from tests.support.team import Team

    for name in {"url", "project"}.intersection(request.fixturenames):
        request.getfixturevalue(name)
    team = Team(_port, monkeypatch)
    team.use(team.key("agent"))
    return team


def pytest_generate_tests(metafunc):
    if "either_gate" in metafunc.fixturenames and not metafunc.definition.get_closest_marker("on_a_ledger"):
        metafunc.parametrize("either_gate", ["local", pytest.param("remote", marks=pytest.mark.slow)], indirect=True)


@pytest.fixture
def either_gate(request, monkeypatch):
    """Runs a scenario on a ledger, and again through a server. The test itself may still read that server's ledger."""
    if getattr(request, "param", None) == "remote":
        projects = request.getfixturevalue("team").projects
        monkeypatch.setattr(Gatekeeper, "projects", projects)


@pytest.fixture
def sql():
    """Runs statements on the configured database, as an auditor or a tamperer would."""

    @contextmanager
    def connect():
        with sa.create_engine(database_url(None), poolclass=sa.NullPool).begin() as connection:
            yield connection

    def run(statement, **values):
        with connect() as connection:
            result = connection.execute(sa.text(statement), values)
            return [tuple(row) for row in result] if result.returns_rows else None

    run.connect = connect
    return run


@pytest.fixture
def cli(capsys):
    def run(*arguments):
        capsys.readouterr()
        code = main(list(map(str, arguments)))
        out, err = capsys.readouterr()
        return SimpleNamespace(code=code, out=out, err=err)

    return run


@pytest.fixture
def site():
    server = Site()
    yield server
    server.close()


@pytest.fixture
def project(tmp_path, monkeypatch):
    """The working folder is a project under the starter canon, with a broken function and a check as its proof."""
    with projects.runtime_folder() as folder:
        monkeypatch.setenv("XDG_RUNTIME_DIR", str(folder))
        yield projects.make_project(tmp_path / "project", monkeypatch)
