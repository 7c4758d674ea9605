"""Erase texts, in a person's name and for a reason."""

from collections.abc import Callable, Iterable, Sequence
from datetime import UTC, datetime

from oddflow.engine.request import clean_name, clean_text
from oddflow.errors import InvalidRequest, LedgerError, NotFound
from oddflow.ledger import erasure
from oddflow.ledger.erasure import Choice, Erased
from oddflow.ledger.filters import read_moment
from oddflow.ledger.ledger import Ledger


def erase(
    ledger: Ledger,
    ids: Sequence[int] = (),
    *,
    workflow: str | None = None,
    older_than: str | None = None,
    by: str,
    reason: str,
    track: Callable[[list[str | None]], Iterable[str | None]] = iter,
) -> Erased:
    """Erase these verdicts, or all of a workflow, or all older than an age, or those of a workflow that are.

    Each workflow is erased whole or not at all, so an erasure that was cut short is finished by asking again.
    ``track`` is given the workflows, and can show the progress through them.
    """
    by, reason = clean_name("name", by), clean_text("reason", reason)
    choice = _choice(ledger, ids, workflow, older_than)
    workflows = erasure.workflows_in(ledger, choice)
    done = {name: erasure.erase(ledger, name, choice, by=by, reason=reason) for name in track(workflows)}
    erasure.scrub(ledger)
    if damaged := [name or "(none)" for name, erased in done.items() if erased is None]:
        raise LedgerError(
            f"Nothing was erased in these workflows, since it would hide that their record is damaged: "
            f"{', '.join(damaged[:10])}. 'oddflow verify' says how. Any other workflow was erased as asked."
        )
    return Erased(*map(sum, zip(*filter(None, done.values()), strict=True)))


def _choice(ledger: Ledger, ids: Sequence[int], workflow: str | None, older_than: str | None) -> Choice:
    if bool(ids) == (workflow is not None or older_than is not None):
        raise InvalidRequest("Name the verdicts by their ids, or else give --workflow, --older-than or both.")
    if unknown := erasure.unknown(ledger, ids):
        raise NotFound(f"The ledger has no verdict {unknown[0]}. Nothing was erased.")
    if workflow is not None:
        name, workflow = clean_name("workflow", workflow), workflow.strip()
        if not erasure.workflows_in(ledger, Choice(workflow=workflow)):
            raise InvalidRequest(f"The ledger has no workflow {name!r}. Nothing was erased.")
    return Choice(tuple(ids), workflow, None if older_than is None else _cutoff(older_than))


def _cutoff(age: str) -> datetime:
    """Stricter than a filter, since a slip would erase everything: six months written as 6m, or 2062 for 2026."""
    try:
        moment = read_moment(age)
    except ValueError:
        fault = "it cannot be read"
    else:
        if age.strip().lower().endswith("m"):
            fault = "m could be minutes or months"
        elif moment > datetime.now(UTC):
            fault = "it lies in the future"
        else:
            return moment
    raise InvalidRequest(f"Bad age {age!r:.40}: {fault}. Write 12h, 90d, 52w, or a date or ISO 8601 time that is past.")
