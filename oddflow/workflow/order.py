"""Which modes lie before and beyond one another, going by canon's forward crossings."""

from collections.abc import Collection

from oddflow.canon.model import Canon, Transition, distances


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


def next_step(canon: Canon, mode: str, goals: Collection[str]) -> Transition | None:
    """The first crossing on the shortest way to one of these modes that does not lead through the captain."""
    rows = [row for row in canon.transitions if row.kind != "escalation"]
    edges = [(source, row.to_mode) for row in rows for source in row.from_modes]
    ways = [
        (steps, row)
        for row in rows
        if row.is_offered_in(mode)
        for goal, steps in distances(row.to_mode, edges).items()
        if goal in goals
    ]
    return min(ways, key=lambda way: way[0])[1] if ways else None


def goal(canon: Canon, mode: str) -> str | None:
    """The nearest mode that ends the work, or ``None`` if this is one or canon has none."""
    if canon.is_final(mode):
        return None
    steps = distances(mode, canon.edges)
    finals = filter(canon.is_final, canon.modes)
    return min(finals, key=lambda final: steps.get(final, len(canon.modes)), default=None)


def finishing(canon: Canon, mode: str) -> Transition | None:
    """The crossing by which the work ends from this mode, or by which it has ended."""
    end = goal(canon, mode) or mode
    rows = [row for row in canon.transitions if row.kind == "forward" and row.to_mode == end and canon.is_final(end)]
    return min(rows, key=lambda row: not row.is_offered_in(mode), default=None)


def has_reached_work(canon: Canon, mode: str) -> bool:
    """Whether files may be changed in this mode, or in one before it."""
    return may_change_files(canon, mode) or any(leads_to(canon, each, mode) for each in working_modes(canon))


def is_said_to_write(canon: Canon, mode: str) -> bool:
    """Whether canon's table of modes lets this one write."""
    allowed = canon.allowances.get(mode)
    return allowed is not None and "write" in map(str.lower, allowed.tools)


def may_change_files(canon: Canon, mode: str) -> bool:
    """Without a table of modes, every mode may."""
    return not canon.allowances or is_said_to_write(canon, mode)


def working_modes(canon: Canon) -> list[str]:
    """Those in which the work is done. Without a table of modes, those from which it can end."""
    if canon.allowances:
        return [mode for mode in canon.modes if is_said_to_write(canon, mode)]
    return [mode for row in canon.transitions if canon.is_final(row.to_mode) for mode in row.from_modes]
