"""The work that each release's own code puts on record. What a release spells in its own way is passed in."""

import json
from pathlib import Path

from texts import BACK, BUILD, CHATTER, HANDOFF, PLAN, SHIP

import oddflow
from oddflow import Gatekeeper
from oddflow.audit.auditor import Auditor
from oddflow.engine.request import Request
from oddflow.ledger.records import Action, Audit, Finding
from oddflow.ledger.verify import write_checkpoint

assert Path(oddflow.__file__).is_relative_to(Path(__file__).parent)
gatekeeper = Gatekeeper(canon="canon")
ledger = gatekeeper.ledger


def walk(workflow, *texts, lineage=(), **options):
    return [gatekeeper.decide(Request(text, **options), workflow, lineage=lineage) for text in texts][-1]


def work(captain, reviews, scope, reading):
    def hold(verdict, reason):
        reviews.review(ledger, verdict.id, upheld=False, by="Ann", reason=reason)
        with reading() as reader:
            return reader.holds(workflow=verdict.workflow)[0]

    walk(None, CHATTER, PLAN, "Ship it.")
    walk("finished", PLAN, BUILD, "Ship it, though no tests ran.", SHIP)
    walk("Écrit 東京", PLAN, context="Marguerite Okonkwo wrote the plan. 東京都の設計 हिन्दी \N{GRINNING FACE}")
    gatekeeper.request(PLAN, workflow="keyed", key="first")
    walk("returned", PLAN, BUILD, BACK)
    captain.override(ledger, walk("overridden", "Ready to plan, for Zebediah.").id, by="Ann", reason="Zebediah agreed.")

    for attempt in (1, 2):
        walk("retried flow", PLAN, BUILD, lineage=(scope("flow", "flow-1", attempt),))
        walk("retried task", PLAN, lineage=(scope("flow", "flow-2", 1), scope("task", "task-1", attempt)))
        blocked = walk("retried override", "Ready to plan.", lineage=(scope("flow", "flow-3", attempt),))
        if attempt == 1:
            captain.override(ledger, blocked.id, by="Bo", reason="Known work.")

    walk("asking", PLAN, BUILD, HANDOFF)
    for workflow, approved in (("approved", True), ("refused", False)):
        captain.rule(ledger, walk(workflow, PLAN, BUILD, HANDOFF).id, approved=approved, by="Bo", reason="I looked.")
    for attempt in (1, 2):
        walk("asking again", PLAN, BUILD, HANDOFF, lineage=(scope("flow", "flow-4", attempt),))

    hold(walk("held", f"{PLAN} It is for Philomena."), "Philomena never asked.")
    walk("held", BUILD)
    reviews.waive(ledger, hold(walk("waived", PLAN), "No analogue.").id, by="Bo", reason="There is one.")
    reviews.review(ledger, walk("upheld", PLAN).id, upheld=True, by="Ann", reason="Sound.")
    walk("flagged", "Ready to plan. Problem defined. Constraints reviewed. Analogue. Install. No house canon.")
    Gatekeeper(canon="gone").request(PLAN, workflow="degraded")
    list(Auditor(gatekeeper).run())


def finish(reading, verdicts, *further_kinds):
    """Write a checkpoint, go on a little, and write down what the ledger then holds."""
    write_checkpoint(ledger.database, Path("checkpoint"))
    walk("unaudited", PLAN)
    with reading() as reader:
        kinds = (Action, Audit, Finding, *further_kinds)
        lists = {
            "verdicts": verdicts(reader),
            **{kind.__name__: reader.entries(kind, limit=1000) for kind in kinds},
            "workflows": reader.workflows(),
            "open_asks": reader.open_asks(),
            "holds": reader.holds(),
            "flags": reader.flags(),
        }
        pending = reader.pending_audits()
    held = {name: [record.model_dump(mode="json") for record in records] for name, records in lists.items()}
    Path("held.json").write_text(json.dumps(held | {"pending_audits": pending}))
