"""Canon as data."""

from typing import Literal

from pydantic import BaseModel, ConfigDict, Field, computed_field

Kind = Literal["forward", "back", "escalation"]
ProofKind = Literal["required", "ruling", "links", "audit"]
GovernanceSource = Literal["knowledge_base", "minimal"]

TRANSITIONS_FILE = "transitions.md"
PREREQUISITES_FILE = "prerequisites.md"


class Frozen(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=True)


class Transition(Frozen):
    key: str
    from_modes: tuple[str, ...]
    to_mode: str
    kind: Kind
    prerequisites: tuple[str, ...]
    terms: tuple[str, ...]
    line: int

    @computed_field  # type: ignore[prop-decorator]
    @property
    def from_mode(self) -> str:
        """The mode that it is taken to leave when no workflow says which."""
        return self.from_modes[0]

    def is_offered_in(self, mode: str | None) -> bool:
        return mode is None or mode in self.from_modes


class Prerequisite(Frozen):
    id: str
    terms: tuple[str, ...]
    gap: str
    strict: bool
    nulls: tuple[str, ...]
    """Denials that are an answer, such as "no house canon"."""
    lookalikes: tuple[str, ...]
    """Phrases in which a term means something else, such as "log in"."""
    proof: ProofKind | None = None
    """With a proof and no terms, it asks for no words."""
    line: int


class Canon(Frozen):
    """Two parsed tables, the text they came from, and how far that text can be trusted."""

    start: str
    transitions: tuple[Transition, ...] = Field(repr=False)
    prerequisites: dict[str, Prerequisite] = Field(repr=False)
    lookalikes: tuple[str, ...] = Field(repr=False)
    """Phrases in which a detection term asks for nothing, such as "release notes"."""
    transitions_text: str = Field(repr=False)
    prerequisites_text: str = Field(repr=False)
    digest: str
    governance_source: GovernanceSource = "knowledge_base"
    location: str | None = None
    """The configured location, without credentials."""
    folder: str = ""
    """Where under the location the two files are."""
    stale: bool = False
    warning: str | None = None
    """Why the configured canon is not the one serving."""

    def __hash__(self) -> int:
        return hash(self.digest)

    @property
    def modes(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys((self.start, *(mode for edge in self.edges for mode in edge))))

    @property
    def edges(self) -> list[tuple[str, str]]:
        return [(source, row.to_mode) for row in self.transitions for source in row.from_modes]

    def leaving(self, mode: str | None) -> tuple[Transition, ...]:
        return tuple(row for row in self.transitions if row.is_offered_in(mode))

    def is_escalation(self, mode: str) -> bool:
        """Whether a workflow in this mode waits for the captain."""
        return any(row.kind == "escalation" and row.to_mode == mode for row in self.transitions)

    def is_final(self, mode: str) -> bool:
        """Whether this mode ends the work: a crossing leads forward into it, and none forward out of it."""
        forward = [row for row in self.transitions if row.kind == "forward"]
        return any(row.to_mode == mode for row in forward) and not any(mode in row.from_modes for row in forward)

    def has_rules_of(self, other: "Canon") -> bool:
        """Whether both judge alike, however their prose and layout differ."""
        layout = {"__all__": {"line", "gap"}}
        rules = {"start", "transitions", "prerequisites", "lookalikes"}
        mine, theirs = (
            canon.model_dump(include=rules, exclude={"transitions": layout, "prerequisites": layout})
            for canon in (self, other)
        )
        return mine == theirs


def distances(start: str, edges: list[tuple[str, str]]) -> dict[str, int]:
    """The fewest crossings from ``start`` to each mode that can be reached."""
    found = {start: 0}
    queue = [start]
    for mode in queue:
        for source, target in edges:
            if source == mode and target not in found:
                found[target] = found[mode] + 1
                queue.append(target)
    return found


def state_name(mode: str) -> str:
    """The name under which Prefect shows a mode: ``captain-escalation`` is ``CaptainEscalation``."""
    return "".join(filter(str.isalnum, mode.title()))
