"""A program for release 0.2.0, run by that release's own code. It fills a ledger."""

import os
import subprocess
from contextlib import chdir, nullcontext
from functools import partial
from pathlib import Path

import projects
import pytest
from released_work import finish, gatekeeper, ledger, walk, work
from texts import BUILD, PLAN

from oddflow import Gatekeeper
from oddflow.ledger.records import Refusal
from oddflow.people import accounts, captain, review
from oddflow.people.erasure import erase
from oddflow.workflow.attempts import Scope


def failing():
    raise RuntimeError("No letter reached Ottoline Featherstonehaugh.")


# Before a configured canon has judged anything, and with none above the folder.
with chdir("/"):
    Gatekeeper().request(PLAN, workflow="under minimal")

reading = partial(nullcontext, ledger)
work(captain, review, Scope, reading)
Path("token").write_text(accounts.add(ledger, "Cy", "captain"))
accounts.add(ledger, "Vi", "viewer")

# That release cut words out of the texts that quoted an erased one.
erased = walk("erased", "Ready to plan, for Barnaby Quill.")
permitted = captain.override(ledger, erased.id, by="Ann", reason="Barnaby Quill agreed by phone.")
review.hold(ledger, permitted.id, by="Ann", reason="Quill has changed his mind.")
walk("erased", BUILD)
erase(ledger, [erased.id], by="Dee", reason="He asked.")

# It kept copies: a hold's evidence in a block, and a proof's output in a gap.
walk("copies", "This is for Ottoline Featherstonehaugh.")
gatekeeper.request(PLAN, workflow="copies", proofs={"problem_defined": failing})
review.hold(ledger, walk("copies", PLAN).id, by="Ann", reason="Ottoline is abroad.")
walk("copies", BUILD)

# Its index kept accents, and it named a commit only within a proof.
walk("accents", "Meet at the Café Łódź.")
Path("repository").mkdir()
Path("repository/oddflow.toml").write_text('[proofs]\nproblem_defined = { run = ["true"] }')
git = "git init -q; git -c user.name=a -c user.email=a@example.com commit -qm first --allow-empty"
subprocess.run(git, shell=True, cwd="repository", check=True)
Gatekeeper(project="repository").request(PLAN, workflow="committed")
captain.override(ledger, walk("committed", "Ready to build.").id, by="Ann", reason="It is urgent.")

# A second canon, with a proof, in a project whose agent works through hooks.
with pytest.MonkeyPatch.context() as patch:
    patch.setitem(os.environ, "HOME", str(Path.cwd()))
    projects.make_project(Path("project").resolve(), patch)
    for name in ("answered", "questioning", "proved", "unproved", "purged"):
        hooks = projects.Hooks(workflow=name)
        hooks.prompt()
        hooks.run("mail Peregrine")
        hooks.begin_work()
        hooks.write(content=projects.MENDED if name == "proved" else projects.WRONG)
        if name in ("answered", "questioning"):
            hooks.stop("Which do you want: should add() also take strings?")
        else:
            while hooks.stop().code:
                pass
        if name == "answered":
            hooks.prompt("Only numbers.")
erase(ledger, workflow="purged", by="Dee", reason="A trial.")

finish(reading, lambda reader: reader.verdicts(), Refusal)
