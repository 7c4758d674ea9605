"""The geometry of the overview's chart and of the mode graph. The templates draw it as SVG."""

import math
from collections import Counter
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

from oddflow.canon.model import Canon, Transition, distances
from oddflow.ledger.stats import Stats, Tally

PERIODS = {"24h": 1, "7d": 7, "30d": 30, "90d": 90}


class Period(NamedTuple):
    """Whole UTC hours or days up to now, so that a bar and the rows behind it agree."""

    name: str
    starts: list[datetime]
    step: timedelta

    @classmethod
    def named(cls, name: str) -> "Period":
        last = datetime.now(UTC).replace(minute=0, second=0, microsecond=0)
        days = PERIODS[name]
        last, step, count = (last, timedelta(hours=1), 24) if days == 1 else (last.replace(hour=0), timedelta(1), days)
        return cls(name, [last - step * back for back in reversed(range(count))], step)

    @property
    def hourly(self) -> bool:
        return self.step < timedelta(days=1)

    @property
    def since(self) -> str:
        return self._spelt(self.starts[0])

    def bars(self, stats: Stats) -> list["Bar"]:
        return [
            Bar(
                label=f"{start:%H:%M}" if self.hourly else f"{start.day} {start:%b}",
                query={"since": self._spelt(start), "until": self._spelt(start + self.step if self.hourly else start)},
                tally=stats.over_time.get(f"{start:%Y-%m-%dT%H}" if self.hourly else f"{start:%Y-%m-%d}", Tally()),
            )
            for start in self.starts
        ]

    def _spelt(self, moment: datetime) -> str:
        return f"{moment:%Y-%m-%dT%H:%M}" if self.hourly else f"{moment:%Y-%m-%d}"


class Bar(NamedTuple):
    label: str
    query: dict[str, str]
    tally: Tally


def scale_top(bars: list[Bar]) -> int:
    """A round, even number at or above the tallest bar."""
    tallest = max(2, *(bar.tally.permitted + bar.tally.blocked for bar in bars))
    unit = 2 * 10 ** max(0, int(math.log10(tallest / 4))) if tallest >= 4 else 2
    return int(math.ceil(tallest / unit) * unit)


class Edge(NamedTuple):
    row: Transition
    path: str
    label_x: float
    label_y: float
    straight: bool


class Graph(NamedTuple):
    nodes: dict[str, int]
    """The middle of each mode's box. All stand in one row, at height 0."""
    edges: list[Edge]
    view_box: str


_STEP, _HALF_WIDTH, _HALF_HEIGHT, _LANE = 260, 76, 24, 46


def mode_graph(canon: Canon) -> Graph:
    """Neighbours are joined straight. Any other crossing has a lane of its own: above if onward, below if back."""
    distance = distances(canon.start, [(row.from_mode, row.to_mode) for row in canon.transitions])
    order = sorted(canon.modes, key=lambda mode: distance.get(mode, math.inf))
    nodes = {mode: place * _STEP for place, mode in enumerate(order)}
    edges, joined = [], set()
    lanes: Counter[int] = Counter()
    ports: Counter[tuple[str, int]] = Counter()
    for row in sorted(canon.transitions, key=lambda row: abs(nodes[row.to_mode] - nodes[row.from_mode])):
        start, end = nodes[row.from_mode], nodes[row.to_mode]
        if end - start == _STEP and start not in joined:
            joined.add(start)
            edges.append(Edge(row, f"M{start + _HALF_WIDTH} 0H{end - _HALF_WIDTH - 3}", (start + end) / 2, 0, True))
            continue
        side = -1 if end > start else 1
        lanes[side] += 1
        height, ends = side * (_HALF_HEIGHT + lanes[side] * _LANE), []
        for mode, x, inward in ((row.from_mode, start, -side), (row.to_mode, end, side)):
            ends.append(x + inward * (40 - 20 * (ports[mode, side] % 5)))  # so that outer lanes go round inner ones
            ports[mode, side] += 1
        path = f"M{ends[0]} {side * _HALF_HEIGHT}V{height}H{ends[1]}V{side * (_HALF_HEIGHT + 3)}"
        edges.append(Edge(row, path, (start + end) / 2, height, False))
    above, below = (_HALF_HEIGHT + lanes[side] * _LANE + 30 for side in (-1, 1))
    return Graph(
        nodes, edges, f"{-_HALF_WIDTH - 8} {-above} {(len(order) - 1) * _STEP + 2 * _HALF_WIDTH + 16} {above + below}"
    )
