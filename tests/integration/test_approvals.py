"""An approval is for one crossing with one subject, once, and comes from the right people."""

import json
from functools import partial

import pytest

from oddflow import Gatekeeper, InvalidRequest
from oddflow.audit.auditor import Auditor
from oddflow.ledger.verify import Verification
from oddflow.people import accounts
from oddflow.workflow.entries import Action
from tests.support import people
from tests.support.pipeline import ORDERS, PAYMENTS, TRANSITIONS, WORDS, use_canon

pytestmark = pytest.mark.usefixtures("either_gate")


@pytest.fixture
def keeper(url, oddflow_sandbox):
    use_canon(oddflow_sandbox.canon)
    keeper = Gatekeeper()
    yield keeper
    assert list(Verification(keeper.ledger.database)) == []


def apply(keeper, subject=ORDERS, text=WORDS, to="apply", workflow="w", **options):
    return keeper.request(text, workflow=workflow, to=to, subject=subject, **options)


def rule(keeper, block, approved=True, by="Ada", **options):
    return people.rule(keeper.ledger, block.ask_id, approved=approved, by=by, **options)


def go_back(keeper):
    assert keeper.request("Back.", workflow="w", to="investigation")


def open_asks(keeper):
    return [ask.id for ask in keeper.ledger.open_asks()]


def test_a_block_that_lacks_only_a_ruling_opens_one_ask_however_often_it_is_repeated(keeper):
    first, again = apply(keeper), apply(keeper, {"rows": 1200.0, "table": "orders"}, f"{WORDS} Please.")
    assert (first.outcome, first.ask_id, again.ask_id, open_asks(keeper)) == ("blocked", first.id, first.id, [first.id])
    assert f"ask {first.id}" in again.explain()
    assert keeper.standing("w").mode == "investigation"


@pytest.mark.parametrize("options", [{"text": "Apply it."}, {"proofs": {"cause": lambda: False}}, {"workflow": None}])
def test_nobody_is_asked_while_anything_else_is_missing(keeper, options):
    assert (apply(keeper, **options).ask_id, open_asks(keeper)) == (None, [])


def test_a_yes_serves_its_subject_once(keeper):
    block = apply(keeper)
    rule(keeper, block)
    other = apply(keeper, PAYMENTS)
    assert (bool(other), other.ask_id) == (False, other.id)
    assert not apply(keeper, None)
    assert not apply(keeper, workflow="another")
    permitted = apply(keeper)
    assert (permitted.proved, permitted.approved_in, permitted.ask_id) == (("approved",), block.id, None)
    go_back(keeper)
    again = apply(keeper)
    assert (bool(again), again.ask_id) == (False, again.id)
    with pytest.raises(InvalidRequest, match="has served"):
        rule(keeper, block, False)


def test_without_a_subject_a_yes_is_for_those_words(keeper):
    rule(keeper, apply(keeper, None))
    assert not apply(keeper, None, f"{WORDS} And drop payments.")
    assert not apply(keeper, None, context="And drop payments.")
    assert apply(keeper, None)


def test_a_yes_serves_no_other_crossing_and_no_function_stands_in_for_it(keeper):
    rule(keeper, apply(keeper))
    assert not apply(keeper, to="apply-twice")
    assert not apply(keeper, PAYMENTS, proofs={"approved": lambda: True})


def test_a_failed_proof_does_not_use_the_yes_up(keeper):
    rule(keeper, apply(keeper))
    assert not apply(keeper, proofs={"cause": lambda: False})
    assert apply(keeper)


def test_a_no_stands_until_that_same_ask_is_ruled_on_again(keeper):
    block = apply(keeper)
    rule(keeper, block, False)
    rule(keeper, keeper.request("May I count staging again?", workflow="w", to="ask"), by="Bo")
    again = apply(keeper)
    assert (again.ask_id, open_asks(keeper), "refused" in again.gaps["approved"]) == (block.id, [], True)
    rule(keeper, again, by="Bo")
    assert apply(keeper)


def test_a_yes_can_be_taken_back_before_it_is_used(keeper):
    block = apply(keeper)
    rule(keeper, block)
    with pytest.raises(InvalidRequest, match="already ruled"):
        rule(keeper, block, by="Bo")
    rule(keeper, block, False, by="Bo")
    assert not apply(keeper)


def test_a_yes_to_the_agents_own_ask_meets_nothing(keeper):
    rule(keeper, keeper.request(WORDS, workflow="w", to="ask", subject=ORDERS))
    assert apply(keeper).missing == ("approved",)


def test_a_yes_is_for_one_prerequisite(keeper):
    twice = partial(apply, keeper, to="apply-twice")
    block = twice()
    assert rule(keeper, block).prerequisite == "approved"
    assert (twice().missing, twice().ask_id, open_asks(keeper)) == (("security_ok",), block.id, [block.id])
    assert rule(keeper, block).prerequisite == "security_ok"
    assert twice().proved == ("approved", "security_ok")


def test_subjects_that_differ_only_in_a_masked_value_are_different(keeper, sql):
    one, other = ({"db": {"password": secret}} for secret in ("hunter2Hunter2", "swordfish9X"))
    block = apply(keeper, one)
    rule(keeper, block)
    assert not apply(keeper, other)
    assert apply(keeper, one)
    assert "hunter2" not in str(sql("SELECT * FROM verdicts")).lower()


def test_an_override_lifts_a_plain_ruling_for_its_subject_and_withdraws_the_ask(keeper):
    block = apply(keeper)
    assert people.override(keeper.ledger, block.id, by="Ada", reason="An outage.").subject == ORDERS
    assert (open_asks(keeper), bool(apply(keeper, PAYMENTS)), bool(apply(keeper))) == ([], False, True)


@pytest.mark.on_a_ledger
def test_an_erased_ask_cannot_be_approved_and_its_subject_is_gone(keeper, cli):
    block = apply(keeper, {"customer": "Marguerite Okonkwo"})
    apply(keeper, {"customer": "Marguerite Okonkwo"}, "Cause: another.")
    assert "Okonkwo" in cli("history", "--search", "okonkwo", "--format", "csv").out
    assert cli("erase", block.id, "--by", "Ada", "--reason", "Asked.").code == 0
    assert "Okonkwo" not in cli("history", "--format", "jsonl").out
    assert "erased" in cli("captain", "rule", block.id, "approve", "--by", "Ada").err


@pytest.mark.parametrize(
    "subject", [[1], "orders", {1: 2}, {"a": {1, 2}}, {"a": float("nan")}, {"a": "x" * 20_000}, {"a": [0] * 10**6}]
)
def test_a_subject_that_is_no_small_json_object_is_refused(keeper, subject):
    with pytest.raises(InvalidRequest, match="subject"):
        apply(keeper, subject)


def test_a_proof_sees_the_request(keeper, cli, tmp_path, monkeypatch):
    seen = []
    apply(keeper, proofs={"cause": lambda claim: bool(seen.append(claim))})
    assert [(c.request, c.subject, c.workflow, c.to_mode) for c in seen] == [(WORDS, ORDERS, "w", "production")]
    script = 'cp \\"$ODDFLOW_REQUEST_FILE\\" seen.json'
    (tmp_path / "oddflow.toml").write_text(f'[proofs]\ncause.run = ["sh", "-c", "{script}"]')
    assert cli("gate", WORDS, "--workflow", "w", "--to", "apply", "--subject", json.dumps(PAYMENTS)).code == 1
    assert json.loads((tmp_path / "seen.json").read_text())["subject"] == PAYMENTS


def test_an_earlier_block_is_no_way_round_approvers_that_came_since(keeper, oddflow_sandbox):
    block = apply(keeper)
    stricter = TRANSITIONS.replace("cause, approved", "cause, owners_agree")
    (oddflow_sandbox.canon / "transitions.md").write_text(stricter)
    with pytest.raises(InvalidRequest, match="owners_agree now needs approvers"):
        people.override(keeper.ledger, block.id, by="Ada", reason="Now.")


class TestApprovers:
    @pytest.fixture
    def tokens(self, keeper, monkeypatch):
        monkeypatch.setenv("LOGNAME", "Asker")
        groups = {"Ann": ["owners"], "Bo": ["Owners"], "asker": ["owners"], "Cy": []}
        tokens = {name: accounts.add(keeper.ledger, name, "captain", groups=each) for name, each in groups.items()}
        if keeper.gate.is_remote:
            key = accounts.add(keeper.ledger, "laptop", "agent", project="shop", owner="asker")
            monkeypatch.setenv("ODDFLOW_API_KEY", key)
        return tokens | {"Vi": accounts.add(keeper.ledger, "Vi", "viewer", groups=["owners"])}

    @pytest.fixture
    def release(self, tokens):
        return partial(apply, Gatekeeper(), to="release")

    @pytest.fixture
    def signed_in(self, tokens, cli, monkeypatch):
        def decide(name, block, decision="approve"):
            with monkeypatch.context() as patch:
                patch.setenv("ODDFLOW_API_KEY", tokens[name])
                return cli("captain", "rule", block.ask_id, decision)

        return decide

    def test_it_takes_so_many_different_signed_in_members(self, release, signed_in, cli):
        block = release()
        assert "2 of owners (Ann, Bo)" in block.explain()
        assert [signed_in(name, block).code for name in ("Cy", "Vi", "asker", "Ann", "Ann")] == [2, 2, 2, 0, 2]
        assert not release()
        assert all("1 more of owners (Bo)" in cli(*command).out for command in (["inbox"], ["status", "w"]))
        assert signed_in("Bo", block).code == 0
        assert "Ann and Bo approved" in release().proofs[0].output

    @pytest.mark.on_a_ledger
    def test_a_typed_name_is_no_member(self, release, cli):
        assert "typed name" in cli("captain", "rule", release().id, "approve", "--by", "Ann").err

    def test_a_no_sets_aside_the_yeses_before_it(self, keeper, release, signed_in):
        block = release()
        for name, decision in (("Ann", "approve"), ("Cy", "refuse"), ("Bo", "approve")):
            assert signed_in(name, block, decision).code == 0
        assert (bool(release()), open_asks(keeper)) == (False, [block.id])
        signed_in("Ann", block)
        assert release()

    def test_the_yes_of_someone_who_has_left_the_group_lapses(self, release, signed_in, cli):
        block = release()
        assert [signed_in(name, block).code for name in ("Ann", "Bo")] == [0, 0]
        assert cli("people", "regroup", "Bo").code == 0
        again = release()
        assert (again.ask_id, "too few people" in again.explain()) == (again.id, True)

    @pytest.mark.parametrize("text", [WORDS, "Release it."])
    def test_no_override_replaces_them(self, release, tokens, cli, monkeypatch, text):
        block = release(text=text)
        monkeypatch.setenv("ODDFLOW_API_KEY", tokens["Ann"])
        assert "approvers" in cli("captain", "override", block.id, "--reason", "Now.").err
        assert "Blocks that can be overridden: 0." in cli("inbox").out

    @pytest.mark.on_a_ledger
    @pytest.mark.parametrize("name", ["Vi", "Nobody"])
    def test_once_there_are_people_a_typed_name_must_be_a_captains(self, keeper, tokens, cli, name):
        block = apply(keeper)
        assert "Only a captain" in cli("captain", "rule", block.id, "approve", "--by", name).err
        assert "Only a captain" in cli("captain", "override", block.id, "--by", name, "--reason", "Now.").err
        assert cli("captain", "rule", block.id, "approve", "--by", "cy").out.startswith("Cy approved")

    def test_changes_to_people_are_on_the_record(self, keeper, tokens, cli):
        assert cli("people", "add", "Cy", "--role", "captain", "--group", "security", "--by", "Ops").code == 0
        assert cli("people", "remove", "Cy", "--by", "Ops").code == 0
        assert [(each.actor, each.reason) for each in keeper.ledger.entries(Action, limit=2)] == [
            ("Ops", "Removed Cy, who was captain."),
            ("Ops", "Changed the groups of Cy from none to security."),
        ]


class TestCarriedAnswers:
    CAUSE, REST = "Cause: the loader did not run.", "Table: orders. Rollback: restore last night's snapshot."

    @pytest.mark.parametrize("to", ["stage", None])
    def test_the_next_message_may_answer_only_the_gaps(self, keeper, to):
        block = apply(keeper, text=self.CAUSE, to="stage")
        permitted = apply(keeper, text=self.REST, to=to)
        assert (permitted.mode, permitted.carried, permitted.follows) == ("staging", {"cause": block.id}, block.id)
        assert [audit.outcome for _, audit in Auditor(keeper.projects).run()] == ["unjudged"]

    def test_answers_add_up_over_several_messages(self, keeper):
        first, second = (apply(keeper, text=text, to="stage") for text in (self.CAUSE, "Table: orders."))
        assert apply(keeper, text="Rollback: the snapshot.", to="stage").carried == {
            "cause": first.id,
            "table": second.id,
        }

    @pytest.mark.parametrize("to", ["stage", None])
    def test_a_denial_takes_an_answer_back(self, keeper, to):
        apply(keeper, text=self.CAUSE, to="stage")
        apply(keeper, text="I do not know the cause after all.", to=to)
        assert apply(keeper, text=self.REST, to="stage").missing == ("cause",)

    def test_a_new_subject_starts_afresh(self, keeper):
        apply(keeper, text=self.CAUSE, to="stage")
        assert apply(keeper, PAYMENTS, self.REST, "stage").missing == ("cause",)

    def test_a_change_of_mode_starts_afresh(self, keeper):
        apply(keeper, text=self.CAUSE, to="stage")
        rule(keeper, keeper.request("May I?", workflow="w", to="ask"))
        assert apply(keeper, text=self.REST, to="stage").missing == ("cause",)

    def test_a_later_remark_that_asks_for_nothing_crosses_nowhere(self, keeper):
        apply(keeper, text=self.CAUSE, to="stage")
        assert [apply(keeper, text=text, to=None).outcome for text in ("Looking.", self.REST)] == ["no_crossing"] * 2


class TestLint:
    def test_it_says_who_is_needed_and_warns_if_too_few_exist(self, keeper, cli):
        accounts.add(keeper.ledger, "Ann", "captain", groups=["owners"])
        accounts.add(keeper.ledger, "Vi", "viewer", groups=["owners"])
        linted = cli("canon", "lint")
        assert linted.code == 0
        assert "warning: owners_agree needs 2 of owners, but too few people can give it (Ann)" in linted.out
        accounts.add(keeper.ledger, "Bo", "captain", groups=["owners"])
        assert "Approvers of owners_agree: 2 of owners (Ann, Bo)." in cli("canon", "lint").out
        assert "too few" not in cli("canon", "lint").out

    def test_it_makes_no_ledger_and_a_ruling_needs_no_escalation(self, oddflow_sandbox, cli, tmp_path):
        use_canon(oddflow_sandbox.canon)
        (oddflow_sandbox.canon / "transitions.md").write_text(TRANSITIONS.rpartition("| ask |")[0])
        linted = cli("canon", "lint", "--database-url", f"sqlite:///{tmp_path}/none/ledger.db")
        assert (linted.code, "too few people" in linted.out, (tmp_path / "none").exists()) == (0, True, False)
