"""The state of a repository's files."""

import os
import shutil
import subprocess
import sys

import pytest

from oddflow import InvalidRequest
from oddflow.proofs.repository import changed_files, code_at, code_of
from tests.conftest import need
from tests.support.suites import CHECK, Work


@pytest.fixture
def work(tmp_path):
    return Work(tmp_path / "shop", {"a.py": "A = 1\n", "docs/b.md": "B\n", "check.py": "from a import A\nassert A"})


def size_of(folder):
    return sum(file.stat().st_size for file in folder.rglob("*") if file.is_file())


def test_it_is_the_tree_that_committing_everything_would_make(work):
    work.shell("git remote add origin https://ann:hunter2@example.com/shop.git; ln -s a.py link; chmod +x check.py")
    work.do(
        {"a.py": None, "new\nline é.txt": "x", "*": "y", "staged.py": "1"}, "git add staged.py", {"staged.py": "22"}
    )
    work.environment |= {"GIT_DIR": "/nowhere", "GIT_INDEX_FILE": "/nowhere/index"}
    code = code_of(work.folder / "docs", work.environment)
    del work.environment["GIT_DIR"], work.environment["GIT_INDEX_FILE"]
    assert (code.folder, code.branch, code.repository) == (str(work.folder), "main", "https://example.com/shop.git")
    assert changed_files(work.began, code) == ["*", "a.py", "check.py", "link", "new\nline é.txt", "staged.py"]
    assert (code.commit, code.tree) == (work.shell("git rev-parse HEAD"), work.shell("git add -A; git write-tree"))


def test_a_commit_and_a_clean_checkout_of_it_are_the_same_code(work):
    assert code_at(work.folder, "main").tree == work.began.tree
    work.shell("git sparse-checkout set --sparse-index other")
    assert not (work.folder / "docs").exists()
    assert work.code().tree == work.began.tree
    with pytest.raises(InvalidRequest, match="no commit '--all'"):
        code_at(work.folder, "--all")


def test_without_a_repository_or_in_an_ignored_folder_there_is_none(work, tmp_path):
    work.edit({".gitignore": "scratch/\n", "scratch/a.py": ""})
    assert code_of(tmp_path, work.environment) is code_of(work.folder / "scratch", work.environment) is None


def test_a_repository_needs_no_commit(tmp_path):
    work = Work(tmp_path / "new", {"a.py": ""}, git=False)
    work.shell("git init -q")
    assert (work.code().commit, work.shell(f"git ls-tree --name-only {work.code().tree}")) == (None, "a.py")


def test_no_copy_is_kept_of_secrets_ledgers_or_large_files(work):
    work.edit({".env": "PASSWORD=hunter2", "ledger.db": "a", "book": "b", "book-wal": "c", "node_modules/a/a.js": ""})
    (work.folder / "big.bin").write_bytes(os.urandom(5_000_000))
    before = work.code()
    assert changed_files(work.began, before) == [".env", "big.bin"]
    assert "hunter2" not in work.shell(f"git show {before.tree}:.env")
    assert size_of(work.folder / ".git/objects") < 100_000
    work.edit({".env": "PASSWORD=other", "ledger.db": "more"})
    assert changed_files(before, work.code()) == [".env"]


def test_git_lfs_is_not_filled(work):
    need(shutil.which("git-lfs"), "Git LFS")
    work.do(
        "git lfs install --local; git lfs track '*.png'", {"tests/a.png": "first"}, "git add -A; git commit -qm png"
    )
    work.configure(run=["grep", "-q", "first", "tests/a.png"])
    work.begin()
    kept = size_of(work.folder / ".git/lfs")
    work.do({"b.png": "x" * 100_000, "tests/a.png": "first!"})
    assert work.prove().tests.runs == 2
    assert work.proofs[-1].passed
    assert size_of(work.folder / ".git/lfs") == kept


@pytest.mark.parametrize(
    "joining", ["git -c protocol.file.allow=always submodule -q add ../lib", "git clone -q ../lib"]
)
def test_submodules_and_nested_repositories_count(work, tmp_path, joining):
    Work(tmp_path / "lib", {"n.py": "N = 1\n", "tests/limit.py": "MOST = 1\n"})
    work.do(joining, {"check.py": "from lib import n\nfrom lib.tests import limit\nassert n.N <= limit.MOST"})
    work.configure(run=CHECK)
    work.begin()
    work.edit({"lib/n.py": "N = 22\n", "lib/tests/limit.py": "MOST = 22\n"})
    proof = work.prove()
    assert (proof.trouble, proof.tests.files) == ("tests changed", ("lib/n.py", "lib/tests/limit.py"))
    work.edit({"lib/n.py": "N = 0\n"})
    assert work.prove().passed


def test_a_worktree_within_the_folder_is_other_work(work):
    work.do("git worktree add -q trees/other", {"trees/other/a.py": "A = 2\n"})
    assert work.code().tree == work.began.tree


def test_a_repository_that_cannot_be_written_still_has_a_state(work, tmp_path):
    work.edit({"a.py": "A = 22\n"})
    script = "import os; from oddflow.proofs.repository import *; code = code_of('.', os.environ)\n"
    script += "print(*changed_files(code_at('.', 'HEAD'), code))"
    read_only = 'mount --bind .git .git; mount -o remount,ro,bind .git; exec "$@"'
    command = ["unshare", "-rm", "sh", "-ec", read_only, "sh", sys.executable, "-c", script]
    environment = {**os.environ, "TMPDIR": str(tmp_path)}
    done = subprocess.run(command, cwd=work.folder, env=environment, capture_output=True, text=True)
    assert done.stdout == "a.py\n", done.stderr
