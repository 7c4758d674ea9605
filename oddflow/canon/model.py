"""Canon as data."""

from typing import Literal

from pydantic import BaseModel, ConfigDict, Field, computed_field

Kind = Literal["forward", "back", "escalation"]
ProofKind = Literal["required", "ruling", "links", "audit"]
GovernanceSource = Literal["knowledge_base", "minimal"]

TRANSITIONS_FILE = "transitions.md"
PREREQUISITES_FILE = "prerequisites.md"
ODDKIT_FOLDER = "odd/gate/"
MAX_FILE_BYTES = 1_000_000


class Frozen(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=True)


class Transition(Frozen):
    key: str
    from_modes: tuple[str, ...]
    to_mode: str
    kind: Kind
    prerequisites: tuple[str, ...]
    terms: tuple[str, ...]
    """Words that ask for it, such as "ship"."""
    claims: tuple[str, ...] = ()
    """Statements that amount to asking, such as "all tests pass", unless the agent then goes on working."""
    hints: tuple[str, ...] = ()
    """Words that ask for it if the message asks for nothing else, such as "want me to fix"."""
    waits: tuple[str, ...] = ()
    """Words by which the agent says that it waits for the captain. No request with them goes forward."""
    publishing: tuple[str, ...] = ()
    """Commands, by their first words, and tools, by name, that wait for its proofs, such as "git push"."""
    line: int

    @computed_field  # type: ignore[prop-decorator]
    @property
    def from_mode(self) -> str:
        """The mode that it is taken to leave when no workflow says which."""
        return self.from_modes[0]

    def is_offered_in(self, mode: str | None) -> bool:
        return mode is None or mode in self.from_modes


class Approvers(Frozen):
    """How many people of which group must rule."""

    count: int
    group: str


class Prerequisite(Frozen):
    id: str
    terms: tuple[str, ...]
    gap: str
    strict: bool
    none_is_an_answer: bool = False
    """Whether to say that there is none meets it. To say that nobody looked never does."""
    to_do_is_an_answer: bool = False
    """Whether it may be met on a list of things to do, as what is asked of the captain may."""
    nulls: tuple[str, ...] = ()
    """Denials that are an answer, such as "no house canon"."""
    lookalikes: tuple[str, ...] = ()
    """Phrases in which a term means something else, such as "log in"."""
    topics: tuple[str, ...] = ()
    """Words such as "test", which meet nothing in passing, but whose denial is worth reporting."""
    refuters: tuple[str, ...] = ()
    """Admissions that leave it unmet whatever else is said, such as "tests fail"."""
    menders: tuple[str, ...] = ()
    """Words that take back an earlier admission, such as "now pass"."""
    proof: ProofKind | None = None
    """With a proof and no terms, it asks for no words."""
    approvers: Approvers | None = None
    """Who gives the ruling. Without it, any one captain does."""
    line: int


class Allowance(Frozen):
    """What an agent may do in one mode."""

    tools: tuple[str, ...]
    """Kinds of tool, and tools by name."""
    writable: tuple[str, ...]
    """Paths that may be written whatever the tools, such as that of a plan."""
    guidance: str
    line: int


class Canon(Frozen):
    """Two parsed tables, the text they came from, and how far that text can be trusted."""

    start: str
    transitions: tuple[Transition, ...] = Field(repr=False)
    prerequisites: dict[str, Prerequisite] = Field(repr=False)
    borrowed: dict[str, Prerequisite] = Field(repr=False)
    """The shipped canon's definitions of the ids that a row needs and this canon does not define."""
    allowances: dict[str, Allowance] = Field(repr=False)
    """By mode. It is empty if canon has no table of modes."""
    lookalikes: tuple[str, ...] = Field(repr=False)
    """Phrases in which a detection term asks for nothing, such as "release notes"."""
    word_lists: dict[str, tuple[str, ...]] = Field(repr=False)
    """The words that a name in braces stands for in a term."""
    denials: tuple[str, ...] = Field(repr=False)
    """Words of denial beside the English ones, such as "nicht"."""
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
        layout = {"__all__": {"line", "gap", "guidance"}}
        tables = dict.fromkeys(("transitions", "prerequisites", "allowances"), layout)
        rules = {"start", "lookalikes", "word_lists", "denials", *tables}
        return self.model_dump(include=rules, exclude=tables) == other.model_dump(include=rules, exclude=tables)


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
