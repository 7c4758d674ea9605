"""A canon for a data pipeline, with a crossing for each way of needing a person."""

TRANSITIONS = """\
---
start: investigation
---

| Transition Key | From | To | Prerequisites | Detection Terms |
|---|---|---|---|---|
| stage | investigation | staging | cause, table, rollback | ready to stage |
| apply | investigation | production | cause, approved | apply it |
| apply-twice | investigation | production | approved, security_ok | apply it with care |
| release | investigation | production | cause, owners_agree | release it |
| finish | staging, production | done | | all finished |
| rethink | staging, production, done | investigation | | back to investigation |
| ask | any | captain-escalation | | ask the captain |
"""

PREREQUISITES = """\
| Prerequisite | Check | Proof | Approvers | Gap message |
|---|---|---|---|---|
| cause | cause, because | | | Say what went wrong. |
| table | table | | | Name the table. |
| rollback | rollback | | | Say how to undo it. |
| approved | | ruling | | The captain must approve. |
| security_ok | | ruling | | Security must approve. |
| owners_agree | | ruling | 2 of owners | Two owners must approve. |
"""

WORDS = "Cause: the loader was down for a night."
ORDERS = {"table": "orders", "rows": 1200}
PAYMENTS = {"table": "payments", "rows": 9_000_000}


def use_canon(folder):
    (folder / "transitions.md").write_text(TRANSITIONS)
    (folder / "prerequisites.md").write_text(PREREQUISITES)
