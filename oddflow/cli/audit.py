"""``oddflow audit``."""

from collections import Counter
from typing import Annotated, Literal

from cyclopts import App, Parameter

from oddflow.cli.desk import desk, spread_news
from oddflow.cli.inbox import FINDING_HEADERS, finding_row
from oddflow.cli.options import CanonLocation, DatabaseUrl, Format, Limit, Reason, Signature
from oddflow.cli.output import complain, listing, say, when
from oddflow.engine.request import clean_name
from oddflow.errors import AuditPending
from oddflow.export import excerpt
from oddflow.gating.connection import local_gate
from oddflow.ledger.ledger import Ledger
from oddflow.workflow.entries import Audit, Finding

app = App(name="audit")
_Workflow = Annotated[str | None, Parameter(help="Only those of this workflow.")]
_Prerequisite = Annotated[str | None, Parameter(help="The one that is not really met.")]


@app.command
def run(*, canon: CanonLocation = None, database_url: DatabaseUrl = None) -> None:
    """Audit every permitted crossing that is still pending. It needs no Prefect server."""
    from oddflow.audit.auditor import Auditor

    outcomes: Counter[str] = Counter()
    for id, result in Auditor(local_gate(database_url, canon).projects).run(at_once=True):
        if isinstance(result, AuditPending):
            complain(f"verdict {id} stays pending: {result}")
        outcomes["still pending" if isinstance(result, AuditPending) else result.outcome] += 1
    say(
        ", ".join(f"{number} {outcome}" for outcome, number in outcomes.items()) + "."
        if outcomes
        else "Nothing is pending."
    )
    if outcomes["unjudged"]:
        say("Unjudged: the checks found nothing, and no model or person looked.")
    if outcomes["flagged"] or outcomes["faulted"]:
        say("See 'oddflow inbox'.")


@app.command(name="list")
def list_audits(
    *, workflow: _Workflow = None, format: Format = "table", limit: Limit = None, database_url: DatabaseUrl = None
) -> None:
    """List audits, the newest first."""
    name = workflow and clean_name("workflow", workflow)
    listing(
        Ledger(database_url, "read").all_entries(Audit, workflow=name),
        format,
        limit,
        columns=list(Audit.model_fields),
        headers=("Verdict", "Time (UTC)", "Workflow", "Outcome", "Auditor", "Note"),
        row=lambda a: (a.verdict_id, when(a.recorded_at), a.workflow, a.outcome, a.auditor, excerpt(a.note, 100)),
        empty="No audits. 'oddflow audit run' does those that are pending.",
    )


@app.command
def findings(
    *, workflow: _Workflow = None, format: Format = "table", limit: Limit = None, database_url: DatabaseUrl = None
) -> None:
    """List findings of every severity, the newest first."""
    name = workflow and clean_name("workflow", workflow)
    listing(
        Ledger(database_url, "read").all_entries(Finding, workflow=name),
        format,
        limit,
        columns=list(Finding.model_fields),
        headers=FINDING_HEADERS,
        row=finding_row,
        empty="No findings.",
    )


@app.command
def review(
    verdict: int,
    decision: Literal["uphold", "hold"],
    /,
    *,
    by: Signature = None,
    reason: Reason,
    prerequisite: _Prerequisite = None,
    database_url: DatabaseUrl = None,
) -> None:
    """Judge a permitted crossing, once: uphold it, or record a finding that holds its workflow."""
    upheld = decision == "uphold"
    desk(by, database_url).review(verdict, upheld=upheld, reason=reason, prerequisite=prerequisite)
    say(f"Verdict {verdict} is upheld." if upheld else f"A finding on verdict {verdict} holds its workflow.")
    spread_news(database_url)


@app.command
def hold(
    verdict: int,
    /,
    *,
    by: Signature = None,
    reason: Reason,
    prerequisite: _Prerequisite = None,
    database_url: DatabaseUrl = None,
) -> None:
    """Hold the workflow of a permitted crossing, even one that has been reviewed."""
    desk(by, database_url).hold(verdict, reason=reason, prerequisite=prerequisite)
    say(f"A finding on verdict {verdict} holds its workflow.")
    spread_news(database_url)


@app.command
def waive(finding: int, /, *, by: Signature = None, reason: Reason, database_url: DatabaseUrl = None) -> None:
    """Lift the hold of a finding."""
    say(desk(by, database_url).waive(finding, reason=reason).sentence)
