"""The geometry of the mode graph. The canon page draws it as SVG."""

import math
from collections import defaultdict
from typing import NamedTuple

from oddflow.canon.model import Canon, Transition, distances

_STEP, _HALF_WIDTH, _HALF_HEIGHT, _LANE = 260, 76, 24, 52
_ARROW_TIP = 3


class Edge(NamedTuple):
    row: Transition
    path: str
    """It ends in the arrow's head."""
    label: tuple[float, float]
    branches: tuple[tuple[float, float, float], ...] = ()
    """Where each mode that the row leaves joins its lane: x, and y at the mode and at the lane."""


class Drawing(NamedTuple):
    nodes: dict[str, int]
    """The middle of each mode's box. All stand in one row, at height 0."""
    edges: list[Edge]
    view_box: str


def mode_graph(canon: Canon) -> Drawing:
    """Neighbours are joined straight. Another row has one lane, however many modes it leaves. Ways back go below."""
    onward = [(source, row.to_mode) for row in canon.transitions if row.kind == "forward" for source in row.from_modes]
    distance = distances(canon.start, onward)
    order = sorted(canon.modes, key=lambda mode: distance.get(mode, math.inf))
    nodes = {mode: place * _STEP for place, mode in enumerate(order)}
    straight: dict[int, Edge] = {}
    lanes: dict[int, list[Transition]] = {-1: [], 1: []}
    for row in sorted(
        canon.transitions, key=lambda row: max(abs(nodes[row.to_mode] - nodes[m]) for m in row.from_modes)
    ):
        start, end = nodes[row.from_mode], nodes[row.to_mode]
        if len(row.from_modes) == 1 and end - start == _STEP and start not in straight:
            path = f"M{start + _HALF_WIDTH} 0H{end - _HALF_WIDTH - _ARROW_TIP}"
            straight[start] = Edge(row, path, ((start + end) / 2, 0))
        else:
            lanes[1 if end <= start else -1].append(row)
    edges = [*straight.values(), *(edge for side, rows in lanes.items() for edge in _in_lanes(rows, nodes, side))]
    above, below = (_HALF_HEIGHT + len(lanes[side]) * _LANE + 30 for side in (-1, 1))
    width = (len(order) - 1) * _STEP + 2 * _HALF_WIDTH + 16
    return Drawing(nodes, edges, f"{-_HALF_WIDTH - 8} {-above} {width} {above + below}")


def _in_lanes(rows: list[Transition], nodes: dict[str, int], side: int) -> list[Edge]:
    """Each row has ports of its own on the boxes. An outer lane's lie further out, so that it goes round the inner."""
    ports: defaultdict[str, int] = defaultdict(int)
    spacing = min(20, 80 / max(1, len(rows) - 1))

    def port(mode: str, inward: int) -> float:
        ports[mode] += 1
        return nodes[mode] + inward * (40 - spacing * (ports[mode] - 1))

    edges = []
    for lane, row in enumerate(rows, 1):
        rim, height = side * _HALF_HEIGHT, side * (_HALF_HEIGHT + lane * _LANE)
        starts = [port(mode, -side) for mode in row.from_modes]
        end = port(row.to_mode, side)
        path = f"M{min(*starts, end)} {height}H{max(*starts, end)}M{end} {height}V{rim + side * _ARROW_TIP}"
        nearest = min(starts, key=lambda start: abs(start - end))
        edges.append(Edge(row, path, ((nearest + end) / 2, height), tuple((x, rim, height) for x in starts)))
    return edges
