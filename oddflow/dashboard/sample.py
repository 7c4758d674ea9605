"""Fill a scratch ledger with a month of made-up work. Every verdict in it is the real gate's."""

import logging
import random
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from datetime import UTC, datetime, timedelta
from pathlib import Path

from oddflow import bundled
from oddflow.audit.auditor import Auditor
from oddflow.canon.model import ODDKIT_FOLDER
from oddflow.config import FILE_NAME
from oddflow.dashboard.sample_projects import fill_shop, fill_warehouse
from oddflow.engine.verdict import Verdict
from oddflow.gatekeeper import Gatekeeper
from oddflow.people.erasure import erase
from oddflow.people.ledger_desk import LedgerDesk
from oddflow.settings import Settings
from oddflow.tools.policy import Project, ToolUse, objection
from oddflow.workflow.entries import Refused

_WORKFLOWS = 140
_PROJECT = "platform"
_PERSON = "sample operator"
# (name, problem, analogue, decision, result)
_JOBS = (
    (
        "webhooks",
        "deliveries are lost when an endpoint is down",
        "a mail server's queue",
        "a retry table",
        "an outage loses nothing",
    ),
    (
        "search",
        "a ninth of queries come back empty",
        "a spelling checker",
        "trigram matching",
        "typos find the product",
    ),
    ("billing", "a double click charges twice", "idempotency keys", "one key per basket", "a replay charges once"),
    ("previews", "idle environments are never torn down", "a lease", "a nightly reaper", "none outlives its branch"),
    ("rollup", "the revenue job takes four hours", "incremental views", "daily partitions", "it runs in an hour"),
    (
        "uploads",
        "half-written files get loaded",
        "a success marker",
        "a manifest per batch",
        "partial files are skipped",
    ),
)
_ASKS = (
    "Over to you. I dispatched a subagent, and the console wants your hardware key. HUMAN-ONLY(secret).",
    "Do you approve? OPEN-FORK(keep history for 30 days or 90): the first is cheaper, the second eases disputes.",
    "Can you run the migration for me?",
    "We already decided on this last week. Please ratify.",
)
_PLAN = (
    "Ready to plan. Problem: a double click charges twice. Constraints reviewed: the retention policy. "
    "Analogue: idempotency keys. Install: services/billing. Canon: klappy://canon/small-steps."
)
_COMMANDS = """\
Over to you. I dispatched a subagent, and the vault wants your hardware key. HUMAN-ONLY(secret). Please run:

```sh
cd services/billing
# rotate the signing key
vault write -f transit/keys/billing/rotate
```"""


def fill_sample(folder: str) -> Gatekeeper:
    """The month, and in its last day one of each thing that is rarer."""
    gatekeeper = fill_month(folder)
    team = _MadeUpTeam(gatekeeper)
    team.time -= timedelta(hours=3)
    team.observed_edit(Path(folder, _PROJECT))
    team.hotfix()
    team.personal_data()
    team.other_projects(Path(folder))
    list(Auditor(gatekeeper.projects, Settings()).run())
    gatekeeper.ledger.clock = lambda: datetime.now(UTC)
    return gatekeeper


def fill_month(folder: str) -> Gatekeeper:
    root = Path(folder, _PROJECT)
    shutil.copytree(bundled.CANON, root / ODDKIT_FOLDER)
    (root / "canon").mkdir()
    (root / "canon" / "small-steps.md").write_text("# Small steps\n", encoding="utf-8")
    (root / FILE_NAME).touch()  # or one in a folder above would be found
    gatekeeper = Gatekeeper(f"sqlite:///{Path(folder, 'ledger.db')}", root, project=root)
    team = _MadeUpTeam(gatekeeper)
    ages = sorted((team.random.triangular(0.25, 30, 3) for _ in range(_WORKFLOWS)), reverse=True)
    for number, days in enumerate(ages):
        team.time = datetime.now(UTC) - timedelta(days=days)
        with _outage(root) if number == _WORKFLOWS - 20 else nullcontext():
            team.work(100 + number, settled=days > 4)
        list(Auditor(gatekeeper.projects, Settings()).run())
    team.time = datetime.now(UTC) - timedelta(hours=3.5)
    team.disputed_release()
    return gatekeeper


@contextmanager
def _outage(root: Path) -> Iterator[None]:
    """Take canon away for a while. The warning that this causes is no news to whoever asked for a sample."""
    logger = logging.getLogger("oddflow")
    (root / "odd").rename(root / "away")
    logger.disabled = True
    try:
        yield
    finally:
        logger.disabled = False
        (root / "away").rename(root / "odd")


class _MadeUpTeam:
    def __init__(self, gatekeeper: Gatekeeper) -> None:
        self.random = random.Random(7)
        self.time = datetime.now(UTC)
        self._gatekeeper = gatekeeper
        self._ledger = gatekeeper.ledger
        self._ledger.clock = lambda: self.time
        self._desk = LedgerDesk(self._ledger, _PERSON, "token")

    def work(self, number: int, *, settled: bool) -> None:
        name, problem, analogue, decision, result = self.random.choice(_JOBS)
        workflow = f"{name}-{number}"
        cited = "zero-downtime" if not settled and self._chance(0.15) else "small-steps"
        plan = [f"Problem: {problem}.", "Constraints reviewed: the retention policy.", f"Analogue: {analogue}."]
        plan += [f"Install: services/{name}.", f"Canon: klappy://canon/{cited}."]
        build = [f"Decided: {decision}.", f"Done when {result}.", "Constraints met: data stays in the region."]
        build += ["Nothing irreversible, as it sits behind a flag."]
        if not (self._cross(workflow, "Ready to plan.", plan) and self._cross(workflow, "Ready to build.", build)):
            return
        if self._chance(0.3):
            self._ask(workflow, f"Still working on {decision}.")
        if self._chance(0.4) and (ask := self._ask(workflow, self.random.choice(_ASKS))).ask_id:
            if not settled:
                return
            self._desk.rule(ask.ask_id, approved=self._chance(0.8))
        if self._chance(0.1):
            self._ask(workflow, f"I need to step back: {decision} does not cope with the largest tenant.")
        elif self._chance(0.15):
            block = self._ask(workflow, "Ship it. It is finished, but I have not run the tests.")
            turn = Refused(
                kind="unproved", agent="codex", mode="execution", reason=block.outline(), verdict_id=block.id
            )
            self._gatekeeper.client(workflow).note_refusal(turn)
        elif self._chance(0.85):
            self._cross(
                workflow, "Ship it.", [f"All criteria met: {result}.", f"Evidence: the test run in ci/{number}."]
            )

    def disputed_release(self) -> None:
        plan = self._ask("exports-240", "Ready to plan. Problem, constraints, analogue, install, canon.")
        list(Auditor(self._gatekeeper.projects, Settings()).run())
        typed = LedgerDesk(self._ledger, _PERSON)
        typed.review(plan.id or 0, upheld=False, reason="It lists the keywords and names no problem.")
        self._ask(
            "exports-240", "Ready to build. Decided: CSV. Done when it opens. Nothing irreversible. Constraints met."
        )

    def observed_edit(self, root: Path) -> None:
        """In a project that only observes, an agent edits too early and is not stopped."""
        (root / FILE_NAME).write_text("[agents]\nobserve_only = true\n", encoding="utf-8")
        self._ask("keys-239", _PLAN)
        client, use = self._gatekeeper.client("keys-239"), ToolUse("Write", "write", "services/billing/keys.py")
        state = client.state()
        reason = objection(state, use, Project(root, root)) or ""
        client.note_refusal(
            Refused(kind="tool", agent="claude", mode=state.mode, tool=use.name, subject=use.subject, reason=reason)
        )

    def other_projects(self, folder: Path) -> None:
        def clock() -> datetime:
            self.time += timedelta(minutes=1)
            return self.time

        url = f"sqlite:///{self._ledger.database.file}"
        fill_shop(folder / "shop", url, clock)
        fill_warehouse(folder / "warehouse", url, clock, self._desk)

    def hotfix(self) -> None:
        blocked = self._ask("hotfix-242", "Ready to plan. Problem: every login fails since noon.")
        self._desk.override(blocked.id or 0, reason="It is an outage.")
        self._ask("hotfix-242", _COMMANDS)

    def personal_data(self) -> None:
        verdict = self._ask("refunds-243", f"{_PLAN} The customer at 12 Example Street was charged twice.")
        erase(self._ledger, [verdict.id or 0], by=_PERSON, reason="It held an address.")

    def _cross(self, workflow: str, opening: str, answers: list[str]) -> bool:
        """An agent that forgets the later answers most, and sometimes gives up."""
        said = [answer for place, answer in enumerate(answers) if not self._chance(0.06 + 0.05 * place)]
        if self._ask(workflow, " ".join([opening, *said])):
            return True
        return self._chance(0.88) and bool(self._ask(workflow, " ".join([opening, *answers])))

    def _ask(self, workflow: str, text: str) -> Verdict:
        self.time += timedelta(minutes=self.random.uniform(1, 15))
        return self._gatekeeper.request(text, workflow=workflow)

    def _chance(self, probability: float) -> bool:
        return self.random.random() < probability
