"""A canon with one crossing for each kind of proof."""

TRANSITIONS = """\
| Transition Key | From | To | Prerequisites | Detection Terms |
|---|---|---|---|---|
| begin | planning | working | | ready to build |
| finish | working | done | summary, tests_pass | done |
| merge | working | merged | approved | merge it |
| cite | working | cited | sourced | publish it |
| release | working | released | summary, audited | release it |
| rethink | working, done, merged, cited, released | planning | | back to planning |
| ask | planning, working | captain-escalation | | ask the captain |
"""

PREREQUISITES = """\
| Prerequisite | Check | Proof | Gap message |
|---|---|---|---|
| summary | summary | | Give a summary. |
| tests_pass | | required | The tests must pass. |
| approved | | ruling | The captain must approve. |
| sourced | source, no house canon | links | Cite a source. |
| audited | | audit | An audit must find no fault. |
"""
