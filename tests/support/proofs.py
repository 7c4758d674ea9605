"""A canon with one crossing for each kind of proof."""

import json
import sys
from pathlib import Path

from oddflow import Gatekeeper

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

## sourced
- Nulls: no source applies
"""

DONE = "Done. Summary: the parser now reads quoted commas, and all tests pass."


def start(sandbox, workflow="w"):
    """Put this canon in the sandbox, and bring a workflow to ``working``."""
    (sandbox.canon / "transitions.md").write_text(TRANSITIONS)
    (sandbox.canon / "prerequisites.md").write_text(PREREQUISITES)
    keeper = Gatekeeper()
    assert keeper.request("Ready to build.", workflow=workflow)
    return keeper


def python(script):
    return {"run": [sys.executable, "-c", script]}


def configure(**proofs):
    """Write ``oddflow.toml`` in the working folder."""
    lines = (f"{name}.{key} = {json.dumps(value)}" for name, proof in proofs.items() for key, value in proof.items())
    Path("oddflow.toml").write_text("\n".join(["[proofs]", *lines]))
