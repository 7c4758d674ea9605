"""``oddflow canon``. These commands are about one canon, so none of them falls back to another."""

from collections import Counter
from functools import lru_cache
from pathlib import Path
from typing import Annotated

from cyclopts import App, Parameter

from oddflow.authoring import cases, diagram
from oddflow.authoring.lint import Problem
from oddflow.authoring.lint import lint as find_problems
from oddflow.authoring.replay import flip
from oddflow.canon.tiers import configured_canon
from oddflow.cli.options import NO_FILTERS, CanonLocation, DatabaseUrl, Filters, read_text
from oddflow.cli.output import say, table
from oddflow.errors import CanonMalformed
from oddflow.export import excerpt

app = App(name="canon")
_MOST_CASE_BYTES = 50_000_000


@app.command
def lint(location: CanonLocation = None, /) -> int:
    """Find undefined ids, malformed rows, and terms that cannot do what was meant. Exit 1 on an error."""
    try:
        canon = configured_canon(location)
        folder = f"{canon.location}/{canon.folder}" if canon.location else ""
        problems = [problem._replace(file=folder + problem.file) for problem in find_problems(canon)]
    except CanonMalformed as error:
        problems = [Problem(error.file, error.line, "error", error.cause)]
    errors = sum(problem.level == "error" for problem in problems)
    say(
        *map(str, problems), f"Errors: {errors}. Warnings: {len(problems) - errors}." if problems else "Canon is sound."
    )
    return 1 if errors else 0


@app.command(name="test")
def run_cases(file: Path, /, *, canon: CanonLocation = None) -> int:
    """Run a file of cases, one JSON object a line, and name the rows that none covers. Exit 1 if a case fails."""
    report = cases.run_cases(cases.read_cases(str(file), read_text(file, _MOST_CASE_BYTES)), configured_canon(canon))
    say(*(f"{file}:{line}: {failure}" for line, failure in report.failures.items()))
    say(f"{report.cases - len(report.failures)} of {report.cases} cases hold.")
    if report.uncovered:
        say(f"No case covers: {', '.join(report.uncovered)}.")
    return 1 if report.failures else 0


@app.command
def replay(draft: str, /, *, filters: Filters = NO_FILTERS, database_url: DatabaseUrl = None) -> None:
    """Judge recorded requests under a draft, each from the mode it was made in, and show which verdicts would flip.

    Args:
        draft: The draft's folder or URL.
    """
    from rich.console import Console
    from rich.progress import track

    from oddflow.ledger.ledger import Ledger

    rules, ledger, wanted = configured_canon(draft), Ledger(database_url), filters.parsed()
    stored = lru_cache(maxsize=16)(ledger.canon)
    total = ledger.stats(wanted).total.verdicts
    flips: Counter[str] = Counter()
    for verdict in track(ledger.verdicts(wanted), "Replaying", total, console=Console(stderr=True), transient=True):
        if found := flip(verdict, stored(verdict.canon_digest), rules):
            flips[change := f"{found.before.outcome} → {found.after.outcome}"] += 1
            say(f"Verdict {verdict.id}: {change}: {'; '.join(found.causes)}", f"  > {excerpt(verdict.request, 100)}")
    say(
        f"{flips.total()} of {total} verdicts would flip.",
        *(f"  {number} {change}" for change, number in flips.items()),
    )


@app.command
def show(
    location: CanonLocation = None, /, *, mermaid: Annotated[bool, Parameter(help="As a Mermaid diagram.")] = False
) -> None:
    """Print the modes, and what each crossing needs."""
    canon = configured_canon(location)
    if mermaid:
        say(diagram.mermaid(canon))
        return
    say(
        f"{canon.location or 'minimal'}, {canon.digest[:12]}",
        f"Modes: {', '.join(canon.modes)}. Start: {canon.start}.",
        "",
    )
    rows = [
        (row.key, " ".join(row.from_modes), row.to_mode, row.kind, " ".join(row.prerequisites) or "nothing")
        for row in canon.transitions
    ]
    table(("Transition", "From", "To", "Kind", "Needs"), rows)
    say("")
    table(("Prerequisite", "What to write"), [(each.id, each.gap) for each in canon.prerequisites.values()])
