"""A pytest fixture that keeps your tests away from your real ledger.

Put ``pytest_plugins = ["oddflow.testing"]`` in the top ``conftest.py``. Every test then gets a ledger and a copy of
canon of its own, and one that wants to look at them asks for ``oddflow_sandbox``.
"""

from dataclasses import dataclass
from pathlib import Path

import pytest

from oddflow.canon.model import PREREQUISITES_FILE, TRANSITIONS_FILE, Canon
from oddflow.canon.tiers import configured_canon
from oddflow.config import FILE_NAME, find_config
from oddflow.engine.verdict import Verdict
from oddflow.gatekeeper import Gatekeeper
from oddflow.settings import VARIABLES


@dataclass(frozen=True)
class Sandbox:
    database_url: str
    canon: Path
    """A folder with the two tables. An edit takes effect at the next request."""
    gatekeeper: Gatekeeper

    @property
    def verdicts(self) -> list[Verdict]:
        """All that were recorded, the oldest first."""
        return list(self.gatekeeper.ledger.verdicts())[::-1]

    def mode(self, workflow: str) -> str | None:
        return self.gatekeeper.standing(workflow).mode


@pytest.fixture(scope="session")
def oddflow_canon() -> Canon:
    """The canon that each sandbox copies: your configured one, read once. Override this fixture for another."""
    return configured_canon()


@pytest.fixture(autouse=True)
def oddflow_sandbox(
    oddflow_canon: Canon, tmp_path_factory: pytest.TempPathFactory, monkeypatch: pytest.MonkeyPatch
) -> Sandbox:
    """Points the gate, in this process and its children, at a fresh ledger. No ``ODDFLOW_*`` setting gets through."""
    root = tmp_path_factory.mktemp("oddflow")
    canon, database_url = root / "canon", f"sqlite:///{root / 'ledger.db'}"
    canon.mkdir()
    (canon / TRANSITIONS_FILE).write_text(oddflow_canon.transitions_text, encoding="utf-8")
    (canon / PREREQUISITES_FILE).write_text(oddflow_canon.prerequisites_text, encoding="utf-8")
    for variable in VARIABLES.values():
        monkeypatch.delenv(variable, raising=False)
    monkeypatch.setenv(VARIABLES["database_url"], database_url)
    monkeypatch.setenv(VARIABLES["canon"], str(canon))
    if find_config():  # the project's proofs may run these very tests
        (root / FILE_NAME).touch()
        monkeypatch.setenv(VARIABLES["config"], str(root / FILE_NAME))
    return Sandbox(database_url, canon, Gatekeeper())
