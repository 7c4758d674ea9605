"""What the rows of the transitions table mean together: the start, each row's kind, and the modes that it leaves."""

from collections.abc import Sequence
from typing import NamedTuple

from oddflow.canon.model import Kind, distances

ODDKIT_START = "exploration"
_ODDKIT_ESCALATION = "captain-escalation"
# oddkit has no current mode, so its From column limits nothing. Read as a limit, it would trap a workflow.
_ODDKIT_EXITS = {"execution-to-exploration", "dispatch-to-captain-handoff", "settled-direction-ratification"}
_EVERY_MODE = {"any", "all", "*"}


class Arrow(NamedTuple):
    """A row as it is written."""

    key: str
    sources: tuple[str, ...]
    target: str
    kind: Kind | None


class Graph:
    def __init__(self, arrows: Sequence[Arrow], start: str | None) -> None:
        self._every_mode = _EVERY_MODE - {arrow.target for arrow in arrows}
        edges = [(source, arrow.target) for arrow in arrows for source in self._named(arrow)]
        self.start = start or _implied_start(edges) or arrows[0].target
        self._distance = distances(self.start, edges)
        escalations = {arrow.target for arrow in arrows if self.kind(arrow) == "escalation"}
        modes = (*self._distance, *(mode for edge in edges for mode in edge), *(arrow.target for arrow in arrows))
        self._working = [mode for mode in dict.fromkeys(modes) if mode not in escalations]

    def kind(self, arrow: Arrow) -> Kind:
        if arrow.kind:
            return arrow.kind
        if arrow.target == _ODDKIT_ESCALATION:
            return "escalation"
        goes_back = arrow.target in self._distance and all(self._is_past(s, arrow.target) for s in self._named(arrow))
        return "back" if goes_back else "forward"

    def sources(self, arrow: Arrow) -> tuple[str, ...]:
        """A way back from "any" mode starts only beyond its target, or it would be a way forward with no checks."""
        named, kind = self._named(arrow), self.kind(arrow)
        is_oddkits = arrow.key in _ODDKIT_EXITS and not arrow.kind and kind != "forward" and named == ["execution"]
        if len(named) == len(arrow.sources) and not is_oddkits:
            return arrow.sources
        others = [mode for mode in self._working if mode != arrow.target]
        return tuple(dict.fromkeys((*named, *(m for m in others if kind != "back" or self._is_past(m, arrow.target)))))

    def _named(self, arrow: Arrow) -> list[str]:
        return [source for source in arrow.sources if source not in self._every_mode]

    def _is_past(self, mode: str, other: str) -> bool:
        return self._distance.get(mode, -1) > self._distance.get(other, len(self._distance))


def _implied_start(edges: list[tuple[str, str]]) -> str | None:
    sources, targets = [source for source, _ in edges], {target for _, target in edges}
    if ODDKIT_START in sources:
        return ODDKIT_START
    return next((source for source in sources if source not in targets), next(iter(sources), None))
