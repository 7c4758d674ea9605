"""The PostgreSQL privileges that the manual asks for are enough, and no more than that."""

import subprocess
import sys
import uuid
from functools import partial

import psycopg
import pytest

from oddflow import Gatekeeper
from tests.support import people as captain
from tests.support.people import review, waive
from tests.support.services import ROOT
from tests.support.texts import BUILD, HANDOFF, PLAN

READ = ("SELECT ON ALL TABLES IN SCHEMA public",)
WRITE = (
    *READ,
    "INSERT ON ALL TABLES IN SCHEMA public",
    "UPDATE ON workflows",
    "USAGE ON ALL SEQUENCES IN SCHEMA public",
)
ERASE = (*WRITE, "UPDATE ON verdicts, actions, audits, findings, refusals, verdict_words")


@pytest.fixture
def role(postgres, cli):
    """Gives the URL by which a new role with some privileges reaches the one ledger."""
    url = postgres.new_database()
    assert cli("db", "upgrade", "--database-url", url).code == 0

    def create(privileges):
        name = f"role_{uuid.uuid4().hex}"
        with psycopg.connect(url) as owner:
            owner.execute(f"CREATE ROLE {name} LOGIN")
            for privilege in privileges:
                owner.execute(f"GRANT {privilege} TO {name}")
        return url.replace("//oddflow@", f"//{name}@")

    return create


def test_the_gates_role_writes_every_entry_but_cannot_drop_the_triggers(role, cli):
    url = role(WRITE)
    gatekeeper = Gatekeeper(url)
    *_, ask = (gatekeeper.request(text, workflow="w") for text in (PLAN, BUILD, HANDOFF))
    captain.rule(gatekeeper.ledger, ask.id, approved=True, by="Ann")
    review(gatekeeper.ledger, ask.id, upheld=False, by="Ann", reason="No subagent ran.")
    waive(gatekeeper.ledger, 1, by="Ann", reason="One did.")
    assert cli("verify", "--database-url", url).out.startswith("Intact: 7 entries")
    with psycopg.connect(url) as connection, pytest.raises(psycopg.errors.InsufficientPrivilege):
        connection.execute("DROP FUNCTION oddflow_refuse CASCADE")


def test_the_gates_role_cannot_erase_and_one_that_is_granted_it_can(role, cli):
    url, erase = role(WRITE), ("erase", 1, "--by", "Ann", "--reason", "Asked.", "--database-url")
    verdict = Gatekeeper(url).request(PLAN, workflow="w")
    assert "permission denied" in cli(*erase, url).err
    assert list(Gatekeeper(url).ledger.verdicts()) == [verdict]
    assert cli(*erase, role(ERASE)).out.startswith("Verdicts erased: 1.")


def test_an_auditor_needs_only_select(role, cli):
    Gatekeeper(role(WRITE)).request(PLAN, workflow="w")
    reading = ("--database-url", role(READ))
    for command in (["history"], ["show", "1"], ["stats"], ["status", "w"], ["verify"], ["inbox"]):
        assert cli(*command, *reading).code == 0
    refused = cli("gate", PLAN, *reading)
    assert (refused.code, "permission denied" in refused.err) == (2, True)


def test_the_table_of_refusals_needs_no_new_grants(postgres, monkeypatch):
    monkeypatch.setenv("ODDFLOW_DATABASE_URL", url := postgres.new_database())
    migrate = partial(subprocess.run, cwd=ROOT, check=True, capture_output=True)
    name = f"role_{uuid.uuid4().hex}"
    migrate([sys.executable, "-m", "alembic", "upgrade", "0001"])
    with psycopg.connect(url, autocommit=True) as owner:
        owner.execute(f"CREATE ROLE {name}")
        for privilege in WRITE:
            owner.execute(f"GRANT {privilege} TO {name}")
        migrate([sys.executable, "-m", "alembic", "upgrade", "head"])
        granted = [f"has_table_privilege('{name}', 'refusals', '{right}')" for right in ("SELECT", "INSERT", "UPDATE")]
        granted.append(f"has_sequence_privilege('{name}', 'refusals_id_seq', 'USAGE')")
        assert owner.execute(f"SELECT {', '.join(granted)}").fetchone() == (True, True, False, True)
