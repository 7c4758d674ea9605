"""The one way in for agents' doors. Every message is plain data, so a gate may be in this process or behind HTTP."""

from dataclasses import dataclass, field
from typing import Any, Protocol

from oddflow.engine.proof import Code, Proof
from oddflow.engine.verdict import Verdict
from oddflow.workflow.asks import Ruling
from oddflow.workflow.attempts import Lineage
from oddflow.workflow.entries import Refused
from oddflow.workflow.standing import Standing
from oddflow.workflow.state import WorkflowState


@dataclass(frozen=True, kw_only=True)
class Asker:
    """Whose mode is at stake, and where the call comes from."""

    workflow: str | None = None
    lineage: Lineage = ()
    door: str = "python"
    client: str | None = None
    repository: str | None = None
    branch: str | None = None


@dataclass(frozen=True, kw_only=True, eq=False)
class Request:
    """An agent's words, as it gave them, and what its side can prove."""

    text: str
    context: str | None = None
    to: str | None = None
    subject: dict[str, Any] | None = None
    key: str | None = None
    proofs_only: bool = False
    """Run the proofs of the crossing in ``to``, and make no crossing."""
    is_question: bool = False
    """If it opens an ask, the person's next words answer that."""
    confirms: bool = False
    """Even if no proof is due, the caller wants to look once more before a crossing is made."""

    configured: dict[str, str] | None = None
    """What ``oddflow.toml`` names for each prerequisite, or ``None`` if there is no such file."""
    functions: tuple[str, ...] = ()
    """The prerequisites for which the caller has a function."""
    of_code: tuple[str, ...] = ()
    """Those whose proof runs the project's tests."""
    code: Code | None = None
    began: Code | None = None
    """Where the work began, if the caller has watched the folder."""


@dataclass(frozen=True, kw_only=True)
class Due:
    """Nothing but proofs stands in the way of a crossing. Nothing has been recorded."""

    verdict: Verdict
    """What the words alone come to."""
    place: str
    """Names this crossing from this stay in the mode. Results count nowhere else."""
    proofs: dict[str, tuple[Proof, ...]] = field(default_factory=dict)
    """The prerequisites that the caller is to prove, each with what was shown of the same code before."""
    began: Code | None = None


@dataclass(frozen=True, kw_only=True)
class Results:
    place: str
    proofs: tuple[Proof, ...] = ()
    began: Code | None = None
    """What the tests were compared with, if the gate knew of nothing."""


@dataclass(frozen=True, kw_only=True)
class Relatives:
    """The workflows that bear on a caller who may have none of its own yet."""

    joined: str | None = None
    """The one that its runs have gated."""
    sharing: tuple[str, ...] = ()
    """The enclosing flow runs that have gated that one."""
    left_behind: tuple[str, ...] = ()
    """Those that it may have to take over, since they are held or await a ruling."""


class Gate(Protocol):
    """Nothing here lets an agent rule, override, waive or choose its canon."""

    is_remote: bool

    @property
    def files(self) -> tuple[str, ...]:
        """The files and folders of this machine on which the gate rests, and which no agent may change."""

    def request(self, asker: Asker, request: Request) -> Verdict | Due:
        """A verdict that is durably on record, unless the caller has proofs to run first."""

    def decide(self, asker: Asker, request: Request, results: Results) -> Verdict:
        """The verdict on a request for which proofs were due."""

    def would_permit(self, asker: Asker, request: Request) -> bool:
        """Whether nothing but a proof could block a request. Nothing is recorded."""

    def state(self, asker: Asker) -> WorkflowState:
        """To put to the rules. If the caller's flow has begun again, that is recorded first."""

    def standing(self, asker: Asker, configured: dict[str, str]) -> Standing: ...

    def last_verdict(self, asker: Asker) -> Verdict | None:
        """The workflow's newest, if it has any."""

    def ruling(self, asker: Asker, ask_id: int) -> Ruling | None:
        """The ruling that has closed one of the workflow's asks, if any has."""

    def note_refusal(self, asker: Asker, refused: Refused) -> None: ...

    def note_reply(self, asker: Asker) -> None:
        """The person has spoken, which answers the agent's closing questions, and approves nothing."""

    def begin_next_task(self, asker: Asker) -> None:
        """Take a finished workflow back to where more work begins. Its holds stay."""

    def relatives(self, asker: Asker, *, sole: bool = False, prefix: str | None = None) -> Relatives:
        """By the caller's runs or, with ``prefix``, by their names.

        With ``sole``, the one named workflow that the calling run has gated counts as joined.
        """
