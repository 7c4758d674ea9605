"""``oddflow canon``. These commands are about one canon, so none of them falls back to another."""

from collections import Counter
from functools import lru_cache
from pathlib import Path
from typing import Annotated

from cyclopts import App, Parameter

from oddflow.authoring import cases, diagram, proofs
from oddflow.authoring.lint import Problem
from oddflow.authoring.lint import lint as find_problems
from oddflow.authoring.replay import replayed
from oddflow.canon.model import Canon
from oddflow.canon.tiers import configured_canon
from oddflow.cli.filters import NO_FILTERS, Filters, parsed
from oddflow.cli.options import CanonLocation, DatabaseUrl, read_text
from oddflow.cli.output import say, table
from oddflow.config import read_config
from oddflow.engine.proof_results import describe
from oddflow.errors import CanonMalformed, InvalidRequest, LedgerError, NotFound
from oddflow.export import excerpt
from oddflow.workflow.asks import needs_of, who_is_needed

app = App(name="canon")
_MOST_CASE_BYTES = 50_000_000


@app.command
def lint(location: CanonLocation = None, /, *, canon: CanonLocation = None, database_url: DatabaseUrl = None) -> int:
    """Find undefined ids, malformed rows, and terms that cannot do what was meant. Exit 1 on an error."""
    try:
        rules, config = _chosen(location, canon), read_config()
        folder = f"{rules.location}/{rules.folder}" if rules.location else ""
        found = [*find_problems(rules), *proofs.unprovable(rules, config)]
        for name in rules.prerequisites:
            proof = describe(rules, name, config.proofs)
            if proof:
                say(f"Proof of {name}: {proof}.")
        if any(each.approvers for each in rules.prerequisites.values()):
            found += _check_approvers(rules, database_url)
        problems = [*(problem._replace(file=folder + problem.file) for problem in found), *proofs.unused(rules, config)]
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
    read = cases.read_cases(str(file), read_text(file, _MOST_CASE_BYTES))
    report = cases.run_cases(read, configured_canon(canon), read_config().proofs)
    say(*(f"{file}:{line}: {failure}" for line, failure in report.failures.items()))
    say(f"{report.cases - len(report.failures)} of {report.cases} cases hold.")
    if report.uncovered:
        say(f"No case covers: {', '.join(report.uncovered)}.")
    if report.not_run:
        example = f'"proofs": {{"{report.not_run[0]}": true}}'
        say(f"Proofs not run: {', '.join(report.not_run)}. A case can state a result, as in {example}.")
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

    rules, ledger, wanted = configured_canon(draft), Ledger(database_url, "read"), parsed(filters)
    stored = lru_cache(maxsize=16)(ledger.canon)
    total = ledger.stats(wanted).total.verdicts
    erased = 0
    flips, not_run = Counter[str](), Counter[str]()
    for verdict in track(ledger.verdicts(wanted), "Replaying", total, console=Console(stderr=True), transient=True):
        if verdict.erased_at:
            erased += 1
            continue
        found = replayed(verdict, stored(verdict.canon_digest), rules)
        not_run.update(found.after.not_run)
        if found.flipped:
            flips[change := f"{found.before.outcome} → {found.after.outcome}"] += 1
            say(f"Verdict {verdict.id}: {change}: {'; '.join(found.causes)}", f"  > {excerpt(verdict.request, 100)}")
    say(
        f"{flips.total()} of {total - erased} verdicts would flip.",
        *(f"  {number} {change}" for change, number in flips.items()),
        *([f"Erased, and so not replayed: {erased}."] if erased else []),
        *(
            f"The proof of {name} was not run for {number}, which have no result on record."
            for name, number in not_run.items()
        ),
    )


@app.command
def show(
    location: CanonLocation = None,
    /,
    *,
    canon: CanonLocation = None,
    mermaid: Annotated[bool, Parameter(help="As a Mermaid diagram.")] = False,
) -> None:
    """Print the modes, and what each crossing needs."""
    rules = _chosen(location, canon)
    if mermaid:
        say(diagram.mermaid(rules))
        return
    say(
        f"{rules.location or 'minimal'}, {rules.digest[:12]}",
        f"Modes: {', '.join(rules.modes)}. Start: {rules.start}.",
        "",
    )
    rows = [
        (row.key, " ".join(row.from_modes), row.to_mode, row.kind, " ".join(row.prerequisites) or "nothing")
        for row in rules.transitions
    ]
    table(("Transition", "From", "To", "Kind", "Needs"), rows)
    say("")
    configured = read_config().proofs
    needs = [(name, describe(rules, name, configured), each.gap) for name, each in rules.prerequisites.items()]
    if any(proof for _, proof, _ in needs):
        table(("Prerequisite", "Proof", "What it asks"), needs)
    else:
        table(("Prerequisite", "What to write"), [(name, gap) for name, _, gap in needs])


def _check_approvers(rules: Canon, database_url: str | None) -> list[Problem]:
    """Say who is needed. Lint must also work where there is no ledger, as in CI."""
    from oddflow.ledger.ledger import Ledger

    try:
        groups = Ledger(database_url, "read").groups(rules)
    except (LedgerError, NotFound) as error:
        say(f"No people are known. {error}")
        groups = {}
    for need in needs_of(rules.prerequisites, rules, groups):
        if need.approvers:
            say(f"Approvers of {need.prerequisite}: {who_is_needed(need, [])}.")
    return list(proofs.too_few_approvers(rules, groups))


def _chosen(location: str | None, option: str | None) -> Canon:
    if location and option:
        raise InvalidRequest("Name the canon once: as the argument, or with --canon.")
    return configured_canon(location or option)
