"""``history``, ``actions``, ``export``, ``show``, ``stats`` and ``status``."""

import textwrap
from collections.abc import Callable
from functools import partial
from json import dumps

from oddflow.cli.filters import NO_FILTERS, Filters, Since, Until, parsed
from oddflow.cli.options import CanonLocation, DatabaseUrl, Format, Json, Limit
from oddflow.cli.output import explanation, listing, say, say_json, table, when
from oddflow.engine.subject import as_text
from oddflow.engine.verdict import Verdict
from oddflow.export import VERDICT_COLUMNS, excerpt, shortfalls, title_of
from oddflow.gatekeeper import Gatekeeper
from oddflow.ledger.filters import Filter
from oddflow.ledger.ledger import Ledger
from oddflow.report.lookups import Lookups
from oddflow.workflow.entries import Action, ActionKind, Audit, Entry, Finding


def history(
    *, filters: Filters = NO_FILTERS, format: Format = "table", limit: Limit = None, database_url: DatabaseUrl = None
) -> None:
    """List or export verdicts, the newest first."""
    ledger = Ledger(database_url, "read")
    name = workflow_namer(ledger)

    def row(verdict: Verdict) -> tuple[object, ...]:
        crossing = (verdict.status, verdict.transition or "unknown", shortfalls(verdict), " ".join(verdict.proved))
        return verdict.id, when(verdict.recorded_at), name(verdict), *crossing, excerpt(title_of(verdict))

    listing(
        ledger.verdicts(parsed(filters)),
        format,
        limit,
        columns=VERDICT_COLUMNS,
        headers=("Id", "Time (UTC)", "Workflow", "Status", "Transition", "Missing", "Proved", "Request"),
        row=row,
        empty="No verdicts yet. Try 'oddflow demo'." if filters == NO_FILTERS else "No verdict matches.",
    )
    if filters.search and format == "table":
        say("Requests, contexts, subjects, commits and trees were searched. 'oddflow find' also reads all other texts.")


def workflow_namer(ledger: Ledger) -> Callable[[Verdict | Entry], str]:
    """Gives an entry's workflow, with its project if the ledger has several."""
    if len(ledger.projects()) < 2:
        return lambda entry: entry.workflow or ""
    return lambda entry: f"{entry.workflow or ''} ({entry.project})".lstrip() if entry.project else ""


def export(*, database_url: DatabaseUrl = None) -> None:
    """Print every entry as it is stored, in JSON lines, so that the hashes can be checked without oddflow."""
    for table_name, row in Ledger(database_url, "read").rows():
        print(dumps({"table": table_name, "row": row}, default=repr))


def actions(
    *,
    action: ActionKind | None = None,
    workflow: str | None = None,
    project: str | None = None,
    since: Since = None,
    until: Until = None,
    format: Format = "table",
    limit: Limit = None,
    database_url: DatabaseUrl = None,
) -> None:
    """List or export what was done to workflows other than by a request, the newest first.

    Args:
        action: Only those of this kind.
        workflow: Only those of this workflow.
        project: Only those of this project.
    """
    ledger = Ledger(database_url, "read")
    wanted = Filter.parse(project=project, workflow=workflow, since=since, until=until)
    listing(
        ledger.all_entries(Action, wanted, action=action),
        format,
        limit,
        columns=list(Action.model_fields),
        headers=("Id", "Time (UTC)", "Workflow", "By", "Signed in", "Action", "Reason"),
        row=partial(_action_row, workflow_namer(ledger)),
        empty="No action matches.",
    )


def _action_row(name: Callable[[Action], str], action: Action) -> tuple[object, ...]:
    who = action.actor, f"by {action.authenticated_by}" if action.authenticated_by else "no"
    return action.id, when(action.recorded_at), name(action), *who, action.deed, excerpt(action.reason, 120)


def show(id: int, /, *, database_url: DatabaseUrl = None, json: Json = False) -> None:
    """Explain one verdict, with its audits and what people did about it."""
    ledger = Ledger(database_url, "read")
    verdict = ledger.verdict(id)
    audits, findings = ledger.entries(Audit, verdict_id=id), ledger.entries(Finding, verdict_id=id)
    actions = ledger.entries(Action, verdict_id=id)
    if json:
        say_json(verdict)
        return
    say(f"{when(verdict.recorded_at)} UTC" + (f", flow run {verdict.flow_run_id}" if verdict.flow_run_id else ""))
    if len(ledger.projects()) > 1:
        say(f"Project: {verdict.project}")
    if verdict.asked_by:
        origin = filter(None, (verdict.door, verdict.client, verdict.repository, verdict.branch))
        say(f"Asked by {'the key' if verdict.authenticated else 'the user'} {verdict.asked_by} ({', '.join(origin)})")
    subject = verdict.subject and as_text(verdict.subject)
    for label, text in (("Request", verdict.request), ("Context", verdict.context), ("Subject", subject)):
        if text:
            say(f"{label}:", textwrap.indent(text, "  > ", lambda line: True))
    lookups = Lookups(ledger)
    as_it_stands = verdict.model_copy(update={"reasons": tuple(lookups.reasons(verdict))})
    say("", *explanation(as_it_stands), *filter(None, [verdict.warning]))
    override = lookups.override_behind(verdict)
    if override:
        say(_signed(override, excerpt(override.sentence, 500)))
    for audit in reversed(audits):
        line = f"Audit by {audit.auditor}: {audit.outcome}. {excerpt(audit.note, 500)}"
        say(_signed(audit, line) if audit.judged_by == "person" else line)
    say(*(f"Finding {each.id} ({each.severity}, {each.found_by}): {excerpt(each.evidence, 500)}" for each in findings))
    say(*(_signed(action, excerpt(action.sentence, 500)) for action in reversed(actions)))
    if verdict.ask_id == id and ledger.ask(id).closing is None:
        say(*(f"Still needed for {who}." for who in ledger.ask(id).still_needed()))


def _signed(entry: Action | Audit, line: str) -> str:
    """The mark comes first, where no name can imitate it."""
    return f"[{'signed in' if entry.authenticated_by else 'typed name'}] {line}"


def stats(*, filters: Filters = NO_FILTERS, database_url: DatabaseUrl = None, json: Json = False) -> None:
    """Block rates and the most-missed prerequisites."""
    wanted = parsed(filters)
    counted = Ledger(database_url, "read").stats(wanted)
    if json:
        say_json(counted)
        return
    total = counted.total
    say(f"Permitted: {total.permitted}. Blocked: {total.blocked}. No crossing: {total.no_crossing}.")
    say(f"Block rate: {total.block_rate:.0%}. Under minimal: {counted.minimal}. Degraded: {counted.degraded}.", "")
    rates = [
        (key, tally.permitted, tally.blocked, f"{tally.block_rate:.0%}") for key, tally in counted.transitions.items()
    ]
    table(("Transition", "Permitted", "Blocked", "Block rate"), rates)
    say("")
    table(("Prerequisite", "Missed"), counted.missing.items())


def status(
    workflow: str, /, *, canon: CanonLocation = None, database_url: DatabaseUrl = None, json: Json = False
) -> None:
    """A workflow's mode, and what each next crossing needs."""
    standing = Gatekeeper(database_url, canon, access="read").standing(workflow)
    if json:
        say_json(standing)
    else:
        say(standing.explain())
