"""What a test proof tells the agent and the person."""

from collections.abc import Iterable, Iterator, Sequence

from oddflow.engine.suite_report import SuiteReport
from oddflow.proofs.suite.run import count_of

_ROOM_FOR_NAMES = 900
_ROOM_IN_ALL = 3_700


def within(lines: Iterable[str], room: int) -> str:
    """As many lines as fit."""
    kept: list[str] = []
    for line in lines:
        room -= len(line[:300]) + 1
        if room < 0:
            return "\n".join([*kept, "…"])
        kept.append(line[:300])
    return "\n".join(kept)


def listed(heading: str, names: Sequence[str]) -> str:
    if not names:
        return ""
    return within([heading, *(f"  {name}" for name in names)], _ROOM_FOR_NAMES)


def tests_changed(heading: str, report: SuiteReport, output: str) -> str:
    """The tests, how they were changed, and in what room is left, how their run ended."""
    parts = [listed(f"{heading}:", report.changed) or f"{heading}."]
    if report.diff:
        room = _ROOM_IN_ALL - _ROOM_FOR_NAMES - 700
        parts.append(within(["How the tests were changed:", *report.diff.splitlines()], room))
    advice = "Mend the code so that they pass as they were."
    room = _ROOM_IN_ALL - len("".join(parts)) - len(advice)
    ending = within(reversed(output.strip().splitlines()), min(room, 1_200)).splitlines()[::-1]
    if ending:
        parts.append("\n".join(["Their run ended:", *ending]))
    return "\n\n".join([*parts, advice])


def remarks(report: SuiteReport) -> Iterator[str]:
    """What a reader of the runner's own output would not know."""
    if report.known:
        yield f"Still failing, as oddflow.toml allows: {_few(report.known)}."
    if report.flaky:
        yield f"Flaky, having failed on this same code before: {_few(report.flaky)}."
    if not report.compared:
        yield "The tests could not be compared with earlier ones: git has no earlier state of this folder."
    elif report.test_files:
        yield f"The earlier tests pass too. Added or changed since: {_few(report.test_files)}."


def code_changed(paths: Sequence[str]) -> str:
    advice = (
        "Ask again once nothing else is changing them. "
        "If the tests themselves write such a file, have git ignore it and no longer track it."
    )
    return f"{listed('These files changed while the tests ran:', paths)}\n{advice}"


def _few(names: Sequence[str]) -> str:
    shown = ", ".join(name[:120] for name in names[:3])
    if len(names) > 3:
        return f"{shown} and {count_of(len(names) - 3, 'other')}"
    return shown
