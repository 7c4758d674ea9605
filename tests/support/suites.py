"""A repository in which work is done, and its test proof."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from oddflow.config import read_config
from oddflow.proofs.prover import Claim, run_proof
from oddflow.proofs.repository import code_of
from oddflow.proofs.supplied_provers import SuppliedProvers

PYTEST = [sys.executable, "-B", "-m", "pytest", "-q"]
CHECK = [sys.executable, "-B", "check.py"]
_NOT_ON_A_LAPTOP = ("PYTHONPATH", "CI")
_ENVIRONMENT = {
    **{f"GIT_{who}_{what}": "someone@example.com" for who in ("AUTHOR", "COMMITTER") for what in ("NAME", "EMAIL")},
    "GIT_EDITOR": "true",
    "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",
}


class Work:
    """``files`` are as ``edit`` takes them, and are the first commit. ``setting`` is that of ``tests_pass``."""

    def __init__(self, folder, files, *, git=True, **setting):
        self.folder = Path(folder)
        self.environment = {
            name: value for name, value in os.environ.items() if name not in _NOT_ON_A_LAPTOP
        } | _ENVIRONMENT
        self.proofs = []
        self.folder.mkdir(parents=True, exist_ok=True)
        self.edit(files)
        if setting:
            self.configure(**setting)
        if git:
            self.shell("git init -qb main; git add -A; git commit -qm first")
        self.begin()

    def configure(self, **setting):
        lines = (f"tests_pass.{key} = {json.dumps(value)}" for key, value in setting.items())
        self.edit({"oddflow.toml": "\n".join(["[proofs]", *lines, ""])})

    def edit(self, files):
        """Each value is a text, ``None`` to delete the file, or a pair of an old piece and the new."""
        for name, content in files.items():
            file = self.folder / name
            file.parent.mkdir(parents=True, exist_ok=True)
            if content is None:
                file.unlink()
            elif isinstance(content, tuple):
                assert content[0] in file.read_text()
                file.write_text(file.read_text().replace(*content))
            else:
                file.write_text(content)
                if content.startswith("#!"):
                    file.chmod(0o755)

    def shell(self, script):
        done = subprocess.run(
            ["sh", "-ec", script], cwd=self.folder, env=self.environment, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout.strip()

    def do(self, *steps):
        """Each step is files to edit, or a script."""
        for step in steps:
            (self.shell if isinstance(step, str) else self.edit)(step)

    def code(self):
        return code_of(self.folder, self.environment)

    def begin(self):
        self.began = self.code()

    def prove(self, *, folder=None, afresh=False):
        """As the gate does: a pass is where the next work begins."""
        provers = SuppliedProvers(read_config(self.folder), {}, self.environment, folder=folder)
        code = provers.code()
        earlier = tuple(proof for proof in self.proofs[::-1] if code and proof.code.tree == code.tree)
        crossing = {"request": "Done.", "transition": "finish", "from_mode": "execution", "to_mode": "completion"}
        claim = Claim(
            prerequisite="tests_pass", code=code, began=self.began, earlier=earlier, afresh=afresh, **crossing
        )
        [prover] = provers.of("tests_pass")
        self.proofs.append(run_proof(prover, claim))
        if self.proofs[-1].passed:
            self.began = code
        return self.proofs[-1]


def cases(table, *quick):
    """The names of a table's cases as parameters, of which all but these are slow."""
    assert set(quick) <= set(table)
    return [pytest.param(name, marks=() if name in quick else pytest.mark.slow) for name in table]
