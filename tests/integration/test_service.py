"""What a key may do at the gate's server, and what it may not."""

import json
import shutil
import subprocess
from dataclasses import replace
from pathlib import Path

import httpx
import pytest
from fastapi.testclient import TestClient

from oddflow import Gatekeeper, InvalidRequest, LedgerError, NotAllowed
from oddflow.engine.proof import Code, Proof
from oddflow.errors import NotFound
from oddflow.gating.protocol import Asker, Request, Results
from oddflow.people import accounts, projects
from oddflow.workflow.attempts import Scope
from oddflow.workflow.entries import Action, Refusal, Refused
from tests.conftest import need
from tests.support import dashboard, people
from tests.support.canons import write_canon
from tests.support.pipeline import ORDERS, PAYMENTS, WORDS, use_canon

STAGE = f"{WORDS} Table: orders. Rollback: restore it. Ready to stage."


@pytest.fixture(autouse=True)
def _on_a_laptop(team, oddflow_sandbox, tmp_path):
    use_canon(oddflow_sandbox.canon)
    team.forget_the_ledger()
    yield
    assert not (tmp_path / ".oddflow" / "ledger.db").exists()


@pytest.fixture
def post(team):
    key = team.key("script")

    def post(**body):
        return httpx.post(f"{team.url}/api/requests", json=body, headers={"Authorization": f"Bearer {key}"})

    return post


def apply(workflow="w", subject=ORDERS, **options):
    return Gatekeeper().request(WORDS, workflow=workflow, to="apply", subject=subject, **options)


def test_a_verdict_says_who_asked_and_from_where(team, cli):
    subprocess.run("git init -qb fix && git remote add origin https://me:pw@git.test/shop.git", shell=True, check=True)
    assert cli("gate", STAGE, "--workflow", "w").code == 0
    [verdict] = team.ledger.verdicts()
    assert (verdict.project, verdict.asked_by, verdict.authenticated) == ("shop", "agent", True)
    assert (verdict.door, verdict.repository, verdict.branch) == ("command", "https://git.test/shop.git", "fix")
    assert "staging" in cli("status", "w").out


def test_no_canon_on_the_laptop_counts(tmp_path, cli):
    lax = write_canon(tmp_path / "canon")
    assert Gatekeeper(canon=lax).request("Submit it. The source is an interview.").outcome == "no_crossing"
    assert cli("check", STAGE).code == 0


def test_an_edit_of_canon_reaches_a_client_that_has_the_old_one(oddflow_sandbox):
    keeper = Gatekeeper()
    assert keeper.canon() == keeper.canon()
    write_canon(oddflow_sandbox.canon)
    assert keeper.canon().start == "drafting"


@pytest.mark.parametrize("command", [["history"], ["inbox"], ["verify"], ["people", "list"], ["audit", "run"]])
def test_a_command_on_the_ledger_opens_none(cli, command):
    done = cli(*command)
    assert (done.code, "needs the ledger itself" in done.err) == (2, True)


def test_an_agent_decides_nothing_and_a_captain_does_so_signed_in(team, cli):
    block = apply()
    decisions = [
        ("captain", "rule", block.id, "approve"),
        ("captain", "override", block.id, "--reason", "Now."),
        ("audit", "review", block.id, "uphold", "--reason", "Fine."),
        ("audit", "hold", block.id, "--reason", "No."),
        ("audit", "waive", 1, "--reason", "Fine."),
    ]
    keeper, captain = Gatekeeper(), team.key("Ann", "captain")
    assert all("Only a captain" in cli(*each, "--by", "Ann").err for each in decisions)
    team.use(captain)
    assert cli(*decisions[0]).code == 0
    [ruling] = team.ledger.entries(Action, action="ruling")
    assert (ruling.actor, ruling.authenticated_by) == ("Ann", "token")
    crossing = keeper.request(WORDS, workflow="w", to="apply", subject=ORDERS)
    assert cli("audit", "hold", crossing.id, "--reason", "Wrong table.").code == 0
    assert cli("audit", "waive", team.ledger.holds()[0].id, "--reason", "Mended.").code == 0


def test_no_claim_of_a_client_stands_for_a_ruling(post):
    assert not apply(proofs={"approved": lambda: True})
    claimed = post(request=WORDS, workflow="x", to="apply", proofs={"approved": {"passed": True}})
    assert claimed.json()["outcome"] == "blocked"
    gate, asker = Gatekeeper().gate, Asker(workflow="y")
    request = Request(text=WORDS, to="apply", functions=("cause", "approved"))
    forged = tuple(Proof(name, kind, "x", "passed") for name in request.functions for kind in ("ruling", "function"))
    assert not gate.decide(asker, request, Results(place=gate.request(asker, request).place, proofs=forged))


def test_no_claim_of_a_retry_lifts_a_hold(team):
    def ask(attempt, text):
        return Gatekeeper().client("w", lineage=(Scope("flow", "run", attempt),)).request(Request(text=text))

    people.hold(team.ledger, ask(1, STAGE).id, by="Ann", reason="Wrong table.")
    assert not ask(2, STAGE)
    assert not ask(3, "All finished.")


def test_a_workflow_is_its_first_keys_until_the_operator_shares_it(team):
    block = apply()
    team.use(team.key("other"))
    client = Gatekeeper().client("w")
    for act in (
        apply,
        client.state,
        lambda: client.gate.last_verdict(client.asker),
        lambda: client.await_ruling(block, 1),
    ):
        with pytest.raises(NotAllowed, match="oddflow projects share shop w other"):
            act()
    standing = client.standing()
    assert (standing.mode, len(standing.open_asks)) == ("investigation", 1)
    assert not any(word in standing.model_dump_json() for word in ("loader", "orders"))
    projects.share(team.ledger, "shop", "w", ["other"], by="operator")
    assert apply().ask_id == block.id


def test_a_key_reaches_no_other_project(team, oddflow_sandbox):
    block = apply()
    projects.add(team.ledger, "blog", str(oddflow_sandbox.canon), by="operator")
    team.use(team.key("other", project="blog"))
    assert Gatekeeper().standing("w").is_new
    with pytest.raises(NotFound):
        Gatekeeper().gate.ruling(Asker(workflow="w"), block.id)


def test_without_a_workflow_no_key_is_given_anothers_verdict(team):
    first = Gatekeeper().request(STAGE, key="k")
    team.use(team.key("other"))
    assert Gatekeeper().request(STAGE, key="k").id != first.id


def test_removing_a_key_ends_it_at_once(team, cli):
    keeper = Gatekeeper()
    keeper.request(STAGE)
    assert cli("people", "remove", "agent", "--database-url", f"sqlite:///{team.ledger.database.file}").code == 0
    with pytest.raises(NotAllowed, match="removed"):
        keeper.request(STAGE)


def test_a_proof_can_count_only_from_certain_keys(team):
    def stage(workflow, subject, passes=True):
        return Gatekeeper().request(STAGE, workflow=workflow, subject=subject, proofs={"rollback": lambda: passes})

    laptop, ci = team.key("laptop"), team.key("ci")
    projects.trust(team.ledger, "shop", "rollback", ["ci"], by="operator")
    team.use(laptop)
    assert "counts only from ci" in stage("w", ORDERS).explain()
    team.use(ci)
    assert stage("job", ORDERS).proofs[0].reported_by == "ci"
    assert not stage("job 2", PAYMENTS, passes=False)
    team.use(laptop)
    assert not stage("w", PAYMENTS)
    assert stage("w", ORDERS).proved == ("rollback",)
    accounts.remove(team.ledger, "ci")
    team.key("ci")
    assert not stage("another", ORDERS)


@pytest.mark.parametrize("fact", [{"seconds": float("nan")}, {"commit": "\ud800"}])
def test_no_result_is_recorded_that_could_not_be_read_again(team, fact):
    gate, request = Gatekeeper().gate, Request(text=STAGE, functions=("cause",))
    results = Results(
        place=gate.request(Asker(), request).place, proofs=(Proof("cause", "function", "f", "passed", **fact),)
    )
    with pytest.raises(InvalidRequest):
        gate.decide(Asker(), request, results)
    assert list(team.ledger.verdicts()) == []


def test_a_key_without_an_address_gets_no_ledger_of_its_own(monkeypatch, cli):
    monkeypatch.delenv("ODDFLOW_API_URL")
    assert "ODDFLOW_API_URL is not" in cli("gate", STAGE).err


class TestAnOwnersYes:
    @pytest.fixture
    def release(self, team):
        for name in ("Ann", "Bo", "Dan"):
            team.key(name, "captain", groups=["owners"])
        keys = {"dans": team.key("dans", owner="Dan"), "other": team.key("other")}
        projects.share(team.ledger, "shop", "w", list(keys), by="operator")

        def release(name):
            team.use(keys[name])
            return Gatekeeper().request(WORDS, workflow="w", to="release")

        return release

    def test_counts_for_nothing_even_once_the_key_is_removed(self, team, release):
        block = release("dans")
        accounts.remove(team.ledger, "dans")
        with pytest.raises(InvalidRequest):
            people.rule(team.ledger, block.id, approved=True, by="Dan", authenticated_by="token")

    def test_does_not_serve_their_key_if_another_asked(self, team, release):
        block = release("other")
        for name in ("Ann", "Dan"):
            people.rule(team.ledger, block.id, approved=True, by=name, authenticated_by="token")
        assert not release("dans")


def test_a_new_key_of_the_same_person_sheds_no_hold(team):
    for name in ("Ann", "Bo"):
        team.key(name, "captain")
    team.use(team.key("old", owner="Ann"))
    people.hold(team.ledger, Gatekeeper().request(STAGE, workflow="shop/1").id, by="Bo", reason="Wrong table.")
    left = {}
    for owner in ("Ann", "Bo"):
        team.use(team.key(f"{owner}'s new", owner=owner))
        left[owner] = Gatekeeper().gate.relatives(Asker(), prefix="shop/").left_behind
    assert left == {"Ann": ("shop/1",), "Bo": ()}


def test_a_captain_names_one_of_several_projects_and_a_key_has_no_choice(team, oddflow_sandbox, monkeypatch, cli):
    Gatekeeper().request(STAGE, workflow="w")
    projects.add(team.ledger, "blog", str(oddflow_sandbox.canon), by="operator")
    monkeypatch.setenv("ODDFLOW_PROJECT", "blog")
    assert "is for the project shop" in cli("status", "w").err
    team.use(team.key("Ann", "captain"))
    assert Gatekeeper().standing("w").is_new
    monkeypatch.setenv("ODDFLOW_PROJECT", "Shop")
    assert Gatekeeper().standing("w").mode == "staging"
    monkeypatch.delenv("ODDFLOW_PROJECT")
    assert "blog, shop" in cli("status", "w").err


def test_a_refusal_puts_a_workflow_in_no_mode_of_the_keys_choosing(team):
    Gatekeeper().client("w").note_refusal(Refused(kind="tool", agent="a", mode="done", tool="t", reason="r"))
    assert [each.mode for each in team.ledger.entries(Refusal)] == ["investigation"]


def test_one_call_from_any_language(post):
    first = post(request=STAGE, workflow="w", key="k", proofs={"Cause": {"passed": True, "ran": "check.sh"}}).json()
    assert (first["outcome"], first["proved"], first["door"]) == ("permitted", ["cause"], "http")
    assert first["proofs"][0]["reported_by"] == "script"
    assert post(request=STAGE, workflow="w", key="k").json() == first
    assert post(request=STAGE, proofs={"cause": {"passed": False}}).json()["missing"] == ["cause"]


def test_it_can_be_called_from_node(team):
    program = """
        const response = await fetch(`${process.env.ODDFLOW_API_URL}/api/requests`, {
          method: "POST",
          headers: { authorization: `Bearer ${process.env.ODDFLOW_API_KEY}`, "content-type": "application/json" },
          body: JSON.stringify({ request: process.argv[1] + " \\ud83d", workflow: "Écrit", subject: { rows: 1 } }),
        });
        console.log(await response.text());"""
    node = need(shutil.which("node"), "Node")
    verdict = json.loads(subprocess.check_output([node, "--input-type=module", "-e", program, STAGE]))
    assert (verdict["outcome"], verdict["workflow"], verdict["subject"]) == ("permitted", "Écrit", {"rows": 1})


@pytest.mark.parametrize(
    ("body", "status", "cause"),
    [
        (b"request=1", 400, "not JSON"),
        (b"[" * 100_000, 400, "nested"),
        (b"[]", 400, "JSON object"),
        (b"{}", 400, "must be given"),
        (b'{"request": ""}', 400, "empty"),
        (b'{"request": "a", "canon": "/tmp"}', 400, "'canon'"),
        (b'{"request": "a", "\\ud800": 1}', 400, "Bad value"),
        (b'{"request": "a", "subject": {"a": NaN}}', 400, "subject"),
        (b'{"request": "a", "proofs": {"cause": {"passed": "no"}}}', 400, "proofs.cause.passed"),
        (b'{"request": "%s"}' % (b"a" * 1_100_000), 400, "limit"),
        (iter([b" " * 1_000_000] * 17), 413, "16 MB"),
    ],
    ids=lambda value: str(value)[:24] if not hasattr(value, "__next__") else "chunks",
)
def test_a_bad_body_is_refused_with_its_cause(team, body, status, cause):
    response = httpx.post(
        f"{team.url}/api/requests", content=body, headers={"Authorization": f"Bearer {team.key('a')}"}
    )
    assert (response.status_code, cause in response.json()["detail"]) == (status, True)
    assert list(team.ledger.verdicts()) == []


@pytest.mark.parametrize(
    "facts",
    [
        {"code": Code("/", "\0")},
        {"code": Code("\ud800", "a" * 40)},
        {"code": Code("/", "a" * 40, taken_at=float("inf"))},
        {"configured": {"a": "b" * 200_000}},
    ],
)
def test_malformed_facts_are_refused(facts):
    with pytest.raises(InvalidRequest, match=r"malformed|Bad value"):
        Gatekeeper().gate.request(Asker(), replace(Request(text=STAGE), **facts))


def test_each_key_has_a_rate(team, post, monkeypatch):
    monkeypatch.setenv("ODDFLOW_API_RATE", "2")
    team.restart()
    answers = [post(request=STAGE) for _ in range(3)]
    assert [each.status_code for each in answers] == [200, 200, 429]
    assert int(answers[-1].headers["retry-after"]) <= 60
    assert Gatekeeper().request(STAGE)


def test_a_broken_ledger_permits_nothing_and_is_not_named(team, monkeypatch):
    monkeypatch.setattr("oddflow.remote.server._TO_KEEP_TRYING", 0)
    file = Path(team.ledger.database.file)
    for each in file.parent.glob("ledger.db*"):
        each.unlink()
    file.write_text("No database." * 100)
    with pytest.raises(LedgerError, match="cannot use its ledger") as raised:
        Gatekeeper().request(STAGE)
    assert str(file) not in str(raised.value)


class TestInTheDashboard:
    @pytest.fixture
    def keeper(self, team, oddflow_sandbox):
        return Gatekeeper(oddflow_sandbox.database_url, oddflow_sandbox.canon)

    def test_a_key_asks_and_reads_nothing(self, team, keeper):
        agent = dashboard.visitor(keeper, team.key("a"))
        agent.base_url = "http://127.0.0.1"
        assert agent.post("/api/requests", json={"request": STAGE}).json()["outcome"] == "permitted"
        pages = ("/", "/api/verdicts", "/api/verdicts/1", "/api/inbox", "/metrics")
        assert {agent.get(page).status_code for page in pages} == {403}
        assert agent.get("/api/openapi.json").status_code == 200

    def test_only_a_key_or_a_captains_token_asks(self, team, keeper):
        tokens = (None, dashboard.TOKEN, team.key("Vi", "viewer"), team.key("Ann", "captain"))
        asked = [
            dashboard.visitor(keeper, each).post("https://gate.test/api/requests", json={"request": STAGE})
            for each in tokens
        ]
        assert [each.status_code for each in asked] == [401, 401, 403, 200]

    @pytest.mark.parametrize(("proxy_says", "status"), [({}, 403), ({"X-Forwarded-Proto": "https"}, 200)])
    def test_a_key_over_plain_http_is_refused(self, team, proxy_says, status):
        client = TestClient(team.port.app, "http://gate.test", client=("192.0.2.1", 1))
        headers = {"Authorization": f"Bearer {team.key('a')}", **proxy_says}
        assert client.post("/api/requests", json={"request": STAGE}, headers=headers).status_code == status

    def test_the_call_is_described(self, keeper):
        described = dashboard.visitor(keeper).get("/api/openapi.json").json()
        call = described["paths"]["/api/requests"]["post"]
        assert call["responses"]["200"]["content"]["application/json"]["schema"]["$ref"].endswith("/Verdict")
        assert described["components"]["schemas"]["Asked"]["required"] == ["request"]
