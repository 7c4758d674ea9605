"""Canon, indexed for judging."""

from functools import cached_property, lru_cache

from oddflow.canon.model import Canon, Prerequisite, Transition
from oddflow.engine.detection import Detector
from oddflow.engine.echo import Echoes
from oddflow.engine.evidence import Examiner
from oddflow.errors import InvalidRequest
from oddflow.language.scope import cue_finder


class Crossing:
    """One row, with its prerequisite ids resolved. An undefined id takes ``minimal``'s definition or is never met."""

    def __init__(self, row: Transition, canon: Canon, echoes: Echoes) -> None:
        defined = canon.borrowed | canon.prerequisites
        undefined = [name for name in row.prerequisites if name not in canon.prerequisites]
        self.row = row
        self.prerequisites = [defined.get(name) or _never_met(name) for name in row.prerequisites]
        self.borrows = any(name in defined for name in undefined)
        self.governance_errors = tuple(
            f"prerequisites.md does not define {name}, so "
            + ("minimal's serves." if name in defined else "it is unmet.")
            for name in undefined
        )
        self._word_lists, self._echoes = canon.word_lists, echoes

    @cached_property
    def examiner(self) -> Examiner:
        return Examiner(self.prerequisites, self._word_lists, self._echoes)


def _never_met(name: str) -> Prerequisite:
    gap = "No wording can meet this one: its id is undefined. Tell the owner of prerequisites.md."
    return Prerequisite(id=name, terms=(), gap=gap, strict=False, line=0)


class Rulebook:
    def __init__(self, canon: Canon) -> None:
        self.modes = canon.modes
        self.cues = cue_finder(canon.denials)
        echoes = Echoes(each.gap for each in (canon.borrowed | canon.prerequisites).values())
        self.detector = Detector(canon, echoes)
        self.crossings = [Crossing(row, canon, echoes) for row in canon.transitions]
        self._targets: dict[str, list[int]] = {mode: [] for mode in self.modes}
        for number, row in enumerate(canon.transitions):
            self._targets[row.to_mode].append(number)
        for number, row in enumerate(canon.transitions):
            self._targets.setdefault(row.key, [number])

    def knows(self, to: str) -> bool:
        return to in self._targets

    def number_of(self, key: str) -> int | None:
        return next((number for number, crossing in enumerate(self.crossings) if crossing.row.key == key), None)

    def rows_to(self, to: str) -> list[int]:
        """The rows that a mode or a transition key stands for."""
        if not self.knows(to):
            raise InvalidRequest(f"Canon has no mode or transition {to!r}. Its modes are {', '.join(self.modes)}.")
        return self._targets[to]


rulebook = lru_cache(maxsize=16)(Rulebook)
