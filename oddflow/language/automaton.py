"""Match many patterns at once, at a cost that depends on the text and hardly on the number of patterns.

The patterns form a graph of nodes. The automaton over it is built a step at a time, as texts call for its steps.
"""

from collections.abc import Callable, Sequence
from typing import Generic, TypeVar

from oddflow.language.text import Memo

T = TypeVar("T")
Keys = frozenset[str]
"""What a word of a text answers to."""

_MOST_STATES = 20_000


class Node:
    """A place within a pattern."""

    __slots__ = ("edges", "endings", "waits")

    def __init__(self, *waits: str) -> None:
        self.edges: list[tuple[Keys, Node]] = []
        self.waits = set(waits)
        """The keys of the words that may be passed over here."""
        self.endings: list[int] = []
        """The numbers of the patterns that end here."""


class _State:
    """All the places that a run of words can have led to."""

    __slots__ = ("endings", "is_kept", "nodes", "steps")

    def __init__(self, reached: frozenset[Node], waiting: frozenset[Node], *, is_kept: bool) -> None:
        self.is_kept = is_kept
        self.nodes = [node for node in reached | waiting if node.edges]
        self.endings = sorted({ending for node in reached for ending in node.endings})
        self.steps: dict[_Kind, _State | None] = {}


class _Kind:
    """Words with the same keys, which therefore take the same steps."""

    __slots__ = ("keys", "opens")

    def __init__(self, keys: Keys, opens: _State | None) -> None:
        self.keys, self.opens = keys, opens


_END_OF_TEXT = _Kind(frozenset(), None)


class Automaton(Generic[T]):
    def __init__(self, root: Node, values: Sequence[T], keys_of: Callable[[str], Keys], longest: int) -> None:
        """``values`` has one for each pattern. A match is shorter than ``longest``, so a search takes linear time."""
        self._root, self._values, self._keys_of, self._longest = root, values, keys_of, longest
        self._states: dict[tuple[frozenset[Node], frozenset[Node]], _State] = {}
        self._kinds: dict[Keys, _Kind] = {}
        self._kind_of = Memo(self._classify).__getitem__

    def find(self, forms: list[str]) -> list[tuple[int, int, T]]:
        """As (start, end, value), in order of start: from each start, the shortest match of each pattern."""
        found: list[tuple[int, int, T]] = []
        kinds, longest = [*map(self._kind_of, forms), _END_OF_TEXT], self._longest
        start = -1  # this loop is the engine's hottest, and enumerate or a method call would show in its time
        for kind in kinds:
            start += 1
            state = kind.opens
            if state is None:
                continue
            end = start + 1
            matched: tuple[int, ...] = ()
            while True:
                if state.endings:
                    for number in state.endings:
                        if number not in matched:
                            matched += (number,)
                            found.append((start, end, self._values[number]))
                try:
                    following = state.steps[kinds[end]]
                except KeyError:
                    following = self._learn(state, kinds[end])
                if following is None or end + 1 - start == longest:
                    break
                state, end = following, end + 1
        return found

    def _classify(self, form: str) -> _Kind:
        keys = self._keys_of(form)
        return self._kinds.get(keys) or self._kinds.setdefault(keys, _Kind(keys, self._step([self._root], keys)))

    def _learn(self, state: _State, kind: _Kind) -> _State | None:
        following = self._step(state.nodes, kind.keys)
        if following is None or following.is_kept:
            state.steps[kind] = following
        return following

    def _step(self, nodes: list[Node], keys: Keys) -> _State | None:
        reached = frozenset([to for node in nodes for slot, to in node.edges if not slot.isdisjoint(keys)])
        waiting = frozenset([node for node in nodes if not node.waits.isdisjoint(keys)])
        if not reached and not waiting:
            return None
        state = self._states.get((reached, waiting))
        if state is None:
            state = _State(reached, waiting, is_kept=len(self._states) < _MOST_STATES)
            if state.is_kept:
                self._states[reached, waiting] = state
        return state
