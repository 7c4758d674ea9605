"""Which modes lie before and beyond one another, going by canon's forward crossings."""

from oddflow.canon.model import Canon, distances


def leads_to(canon: Canon, mode: str, other: str) -> bool:
    """Whether ``other`` is that mode or lies beyond it."""
    forward = [(source, row.to_mode) for row in canon.transitions if row.kind == "forward" for source in row.from_modes]
    return other in distances(mode, forward)


def is_no_further(canon: Canon, mode: str, other: str) -> bool:
    """Whether a mode is ``other`` or lies before it. In a circle, the one nearer to the start comes first."""
    if mode != other and leads_to(canon, mode, other) and leads_to(canon, other, mode):
        steps = distances(canon.start, canon.edges)
        return steps.get(mode, 0) < steps.get(other, 0)
    return leads_to(canon, mode, other)
