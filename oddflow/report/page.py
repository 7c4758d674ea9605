"""Gather a period's facts, and write the page."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import UTC, datetime
from difflib import unified_diff
from itertools import groupby, islice
from pathlib import Path
from typing import Any, NamedTuple

from jinja2 import Template

from oddflow.canon.model import Canon
from oddflow.errors import CanonError, LedgerError, NotFound
from oddflow.export import shortfalls
from oddflow.files import replacing
from oddflow.ledger.chain import MALFORMED
from oddflow.ledger.filters import Filter
from oddflow.ledger.ledger import Ledger
from oddflow.ledger.period import CanonInForce, Period
from oddflow.report.lookups import Lookups
from oddflow.report.templates import environment
from oddflow.workflow.entries import Action

LISTED = 100
"""Of a list that machines fill. Whatever people did is listed in full."""


class Erasure(NamedTuple):
    """The entries of one person's erasure, which has one for each verdict."""

    first: Action
    verdict_ids: list[int]


class CanonChange(NamedTuple):
    canon: CanonInForce
    changes: list[str]
    """Lines of its text, each beginning with + or -."""
    rules: Canon | None


def write_report(ledger: Ledger, file: Path, wanted: Filter, against: Path | None = None) -> bool:
    """Returns whether the ledger is intact. The report is written either way, if its rows can still be read."""
    with replacing(file) as draft, ledger.period(wanted) as period:
        verified = period.verify(against, limit=LISTED)
        about = {"location": ledger.database.location, "now": datetime.now(UTC), "wanted": wanted, "against": against}
        try:
            draft.writelines(
                _template().generate(**about, **verified._asdict(), **_facts(period, wanted), listed=LISTED)
            )
        except MALFORMED:
            if not verified.damage:
                raise
            first = verified.damage[0]
            raise LedgerError(f"The ledger is too damaged to report on: {first}. Run 'oddflow verify'.") from None
    return not verified.damage


def _facts(period: Period, wanted: Filter) -> dict[str, Any]:
    decisions, erasures = _decisions(period.decisions())
    grounds, backlog = period.grounds(), period.backlog(wanted.project, wanted.workflow)
    told = period.workflows() if wanted.project or wanted.workflow else []
    return {
        "stories": ((key, period.timeline(key)) for key in told),
        "lookups": Lookups(period),
        "has_projects": len(period.projects()) > 1,
        "stats": period.stats(wanted),
        "grounds": grounds,
        "crossings": sum(grounds.by_transition.values(), Counter()),
        "decisions": decisions,
        "erasures": erasures,
        "audits": period.audit_outcomes(),
        "refusals": period.refusal_kinds(),
        "backlog": backlog,
        "holds": period.open_findings("hold"),
        "flags": period.open_findings("flag", LISTED),
        "canons": [_revision(period, canon) for canon in period.canons_in_force()],
        "degraded": period.page(wanted.model_copy(update={"degraded": True}), limit=LISTED),
    }


def _decisions(actions: Iterable[Action]) -> tuple[dict[str, list[Action]], list[Erasure]]:
    decisions: defaultdict[str, list[Action]] = defaultdict(list)
    erasures: dict[object, Erasure] = {}
    for action in actions:
        if action.action == "erasure":
            erasure = erasures.setdefault((action.recorded_at.date(), action.actor, action.reason), Erasure(action, []))
            erasure.verdict_ids.extend([action.verdict_id] if action.verdict_id else [])
        else:
            decisions[action.action].append(action)
    return decisions, list(erasures.values())


def _revision(period: Period, canon: CanonInForce) -> CanonChange:
    changes, rules = [], None
    if canon.predecessor:
        before, after = (period.canon_text(digest).splitlines() for digest in (canon.predecessor, canon.digest))
        changes = [
            line for line in islice(unified_diff(before, after, n=0), 2, None) if line[0] != "@" and line[1:].strip()
        ]
    with suppress(CanonError, NotFound):  # which the verification tells of
        rules = period.canon(canon.digest)
    return CanonChange(canon, changes, rules)


def _ranges(ids: Iterable[int]) -> Iterator[str]:
    for _, run in groupby(enumerate(sorted(set(ids))), key=lambda pair: pair[1] - pair[0]):
        first, *rest = (id for _, id in run)
        yield f"{first}–{rest[-1]}" if rest else str(first)


def _template() -> Template:
    templates = environment()
    templates.filters |= {
        "when": lambda moment: f"{moment.astimezone(UTC):%Y-%m-%d %H:%M}",
        "ranges": _ranges,
        "shortfalls": shortfalls,
    }
    return templates.get_template("report.html")
