"""A program for release 0.1.0, run by that release's own code. It fills a ledger, and prints what it then holds."""

import json
from pathlib import Path

from oddflow.audit.review import review, waive
from texts import BACK, BUILD, CHATTER, HANDOFF, PLAN, SHIP

import oddflow
from oddflow import Gatekeeper, captain
from oddflow.audit.auditor import Auditor
from oddflow.engine.request import Request
from oddflow.ledger.chain import Scope
from oddflow.ledger.filters import Filter
from oddflow.ledger.records import Action, Audit, Finding
from oddflow.ledger.verify import write_checkpoint

assert Path(oddflow.__file__).is_relative_to(Path.cwd())
gatekeeper = Gatekeeper(canon="canon")
ledger = gatekeeper.ledger


def walk(workflow, *texts, lineage=(), **options):
    return [gatekeeper.decide(Request(text, **options), workflow, lineage=lineage) for text in texts][-1]


def hold(verdict, reason):
    review(ledger, verdict.id, upheld=False, by="Ann", reason=reason)
    with ledger.read() as reader:
        return reader.holds(workflow=verdict.workflow)[0]


walk(None, CHATTER, PLAN, "Ship it.")
walk("finished", PLAN, BUILD, "Ship it, though no tests ran.", SHIP)
walk("Écrit 東京", PLAN, context="Marguerite Okonkwo wrote the plan. 東京都の設計 हिन्दी \N{GRINNING FACE}")
gatekeeper.request(PLAN, workflow="keyed", key="first")
walk("returned", PLAN, BUILD, BACK)
captain.override(ledger, walk("overridden", "Ready to plan, for Zebediah.").id, by="Ann", reason="Zebediah agreed.")

for attempt in (1, 2):
    walk("retried flow", PLAN, BUILD, lineage=(Scope("flow", "flow-1", attempt),))
    walk("retried task", PLAN, lineage=(Scope("flow", "flow-2", 1), Scope("task", "task-1", attempt)))
    blocked = walk("retried override", "Ready to plan.", lineage=(Scope("flow", "flow-3", attempt),))
    if attempt == 1:
        captain.override(ledger, blocked.id, by="Bo", reason="Known work.")

walk("asking", PLAN, BUILD, HANDOFF)
for workflow, approved in (("approved", True), ("refused", False)):
    captain.rule(ledger, walk(workflow, PLAN, BUILD, HANDOFF).id, approved=approved, by="Bo", reason="I looked.")
for attempt in (1, 2):
    walk("asking again", PLAN, BUILD, HANDOFF, lineage=(Scope("flow", "flow-4", attempt),))

hold(walk("held", f"{PLAN} It is for Philomena."), "Philomena never asked.")
walk("held", BUILD)
waive(ledger, hold(walk("waived", PLAN), "No analogue.").id, by="Bo", reason="There is one.")
review(ledger, walk("upheld", PLAN).id, upheld=True, by="Ann", reason="Sound.")
walk("flagged", "Ready to plan. Problem defined. Constraints reviewed. Analogue. Install. No house canon.")
Gatekeeper(canon="gone").request(PLAN, workflow="degraded")
list(Auditor(gatekeeper).run())

write_checkpoint(ledger.database, Path("checkpoint"))
walk("unaudited", PLAN)

with ledger.read() as reader:
    lists = {
        "verdicts": reader.verdicts(Filter(), limit=1000),
        **{kind.__name__: reader.entries(kind, limit=1000) for kind in (Action, Audit, Finding)},
        "workflows": reader.workflows(),
        "open_asks": reader.open_asks(),
        "holds": reader.holds(),
        "flags": reader.flags(),
    }
    pending = reader.pending_audits()
held = {name: [record.model_dump(mode="json") for record in records] for name, records in lists.items()}
print(json.dumps(held | {"pending_audits": pending}))
