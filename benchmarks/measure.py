"""Time things side by side, and print how they compare."""

import gc
import statistics
import time
from collections.abc import Callable

missed: list[str] = []


def side_by_side(*work: Callable[[], object], rounds: int) -> list[float]:
    """The median seconds of each. They take turns, so that all meet the same machine; the first round warms up."""
    times: list[list[float]] = [[] for _ in work]
    gc.collect()
    for _ in range(rounds + 1):
        for function, own in zip(work, times, strict=True):
            start = time.perf_counter()
            function()
            own.append(time.perf_counter() - start)
    return [statistics.median(own[1:]) for own in times]


def report(
    what: str, value: float, unit: str, *, most: float | None = None, least: float = 0, detail: str = ""
) -> None:
    met = least <= value <= (value if most is None else most)
    bar = f"at most {most:g}" if most is not None else f"at least {least:g}" if least else ""
    if not met:
        missed.append(what)
    print(f"{'  ' if met else '! '}{what:62}{value:9.2f} {unit:3} {bar:13} {detail}", flush=True)


def compare(what: str, ours: float, theirs: float, *, most: float | None = None) -> None:
    report(what, ours / theirs, "x", most=most, detail=f"{ours * 1e3:.3f} ms against {theirs * 1e3:.3f} ms")
