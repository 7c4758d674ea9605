"""Erase texts, in a person's name and for a reason."""

from collections.abc import Callable, Iterable, Sequence
from datetime import UTC, datetime

from oddflow.engine.request import clean_name, clean_text
from oddflow.errors import InvalidRequest, LedgerError, NotFound
from oddflow.ledger import erasure
from oddflow.ledger.erasure import Choice, Erased
from oddflow.ledger.filters import read_moment
from oddflow.ledger.ledger import Ledger
from oddflow.workflow.row import WorkflowKey


def erase(
    ledger: Ledger,
    ids: Sequence[int] = (),
    *,
    refusals: Sequence[int] = (),
    actions: Sequence[int] = (),
    workflow: str | None = None,
    older_than: str | None = None,
    project: str | None = None,
    by: str,
    reason: str,
    track: Callable[[list[WorkflowKey]], Iterable[WorkflowKey]] = iter,
) -> Erased:
    """Erase these entries, or all of a workflow, or all older than an age, or those of a workflow that are.

    Each workflow is erased whole or not at all, so an erasure that was cut short is finished by asking again.
    ``track`` is given the workflows, and can show the progress through them.
    """
    by, reason = clean_name("name", by), clean_text("reason", reason)
    named = {"verdicts": ids, "refusals": refusals, "actions": actions}
    choice = _choice(ledger, {table: chosen for table, chosen in named.items() if chosen}, workflow, older_than)
    if project is not None:
        choice = choice._replace(project=ledger.known_project(project).name)
    workflows = erasure.workflows_in(ledger, choice)
    sharing_the_name = sorted({key.project for key in workflows})
    if workflow is not None and len(sharing_the_name) > 1:
        names = " and ".join(sharing_the_name)
        raise InvalidRequest(f"The projects {names} each have a workflow of that name. Choose one with --project.")
    erased, damaged = Erased(), []
    try:
        with ledger.database.keeping_writers_waiting():
            for key in track(workflows):
                done = erasure.erase(ledger, key, choice, by=by, reason=reason)
                if done is None:
                    damaged.append(key.name or "(none)")
                else:
                    erased.add(done)
    except LedgerError as error:
        raise LedgerError(f"{_so_far(erased)} {error}. Mend that, and run the same command again.") from None
    try:
        erasure.scrub(ledger)
    except LedgerError as error:
        raise LedgerError(
            f"{erased.sentence}\nNobody is shown those texts now, but their bytes are still in the database's files. "
            f"{error}. Mend that, and run the same command again."
        ) from None
    if damaged:
        raise LedgerError(
            f"Nothing was erased in these workflows, since it would hide that their record is damaged: "
            f"{', '.join(damaged[:10])}. 'oddflow verify' says how. Any other workflow was erased as asked."
        )
    return erased


def _so_far(erased: Erased) -> str:
    if erased == Erased():
        return "Nothing was erased."
    return f"{erased.sentence}\nThe rest was not erased, and all the bytes are still in the database's files."


def _choice(ledger: Ledger, ids: dict[str, Sequence[int]], workflow: str | None, older_than: str | None) -> Choice:
    if bool(ids) == (workflow is not None or older_than is not None):
        raise InvalidRequest("Name verdicts, refusals or actions by id, or else give --workflow, --older-than or both.")
    choice = Choice(ids)
    unknown = erasure.unknown(ledger, choice)
    if unknown:
        raise NotFound(f"The ledger has no {unknown[0]}. Nothing was erased.")
    if workflow is not None:
        name = clean_name("workflow", workflow)
        choice = choice._replace(workflow=workflow.strip())
        if not erasure.workflows_in(ledger, choice):
            raise InvalidRequest(f"The ledger has no workflow {name!r}. Nothing was erased.")
    if older_than is not None:
        choice = choice._replace(before=_cutoff(older_than))
    return choice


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
