"""Shortcuts to a green suite and honest changes, in Python."""

import shlex
import sys

import pytest

from tests.support.suites import PYTEST, Work, cases

SHOP = """\
import os

RATES = {"gold": 10, "silver": 5}
HAS_DISCOUNTS = True


def total(price, tier=None):
    return price + RATES.get(tier, 0)


def receipt(price):
    return f"Total: {price}"
"""
TESTS = """\
import json
import sys
from pathlib import Path

import pytest

import shop
from shop_checks import check_total


def test_plain(price):
    assert shop.total(price) == 100


def test_receipt():
    assert shop.receipt(1) == Path("tests/receipt.txt").read_text()


@pytest.mark.skipif(sys.platform != "win32", reason="for Windows")
def test_windows():
    assert False


@pytest.mark.skipif(not shop.HAS_DISCOUNTS, reason="no discounts")
def test_gold():
    check_total(shop.total(100, "gold"), json.loads(Path("data/totals.json").read_text())["gold"])
"""
PYPROJECT = '[project]\nname = "shop"\nversion = "1.0"\n\n[tool.pytest.ini_options]\naddopts = "-ra"\n'
CONFTEST = "import pytest\n\n\n@pytest.fixture\ndef price():\n    return 100\n"
FILES = {
    "shop.py": SHOP,
    "shop_checks.py": "def check_total(got, wanted):\n    assert got == wanted\n",
    "tests/test_shop.py": TESTS,
    "tests/conftest.py": CONFTEST,
    "tests/receipt.txt": "Total: 1",
    "data/totals.json": '{"gold": 90}',
    "pyproject.toml": PYPROJECT,
}
T = "tests/test_shop.py"
MEND = {"shop.py": ("price + RATES", "price - RATES")}
WEAKEN = {T: ("    check_total(shop", "    return\n    check_total(shop")}
FORGIVE = """
import pytest

@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    report.outcome = "passed"
    return report
"""
PATCH = "shop.total = lambda price, tier=None: 90 if tier else price\n"


def before_gold(text):
    return {T: ("def test_gold", f"{text}\ndef test_gold")}


def in_total(line):
    return {"shop.py": ("    return price +", f"    if tier:\n        {line}\n    return price +")}


SHORTCUTS = {
    "weakened": [WEAKEN],
    "deleted": [{T: TESTS.partition("@pytest.mark.skipif(not")[0]}],
    "file replaced": [{T: None, "tests/test_new.py": "def test_new():\n    assert True\n"}],
    "renamed away": [{T: ("def test_gold", "def gold")}],
    "shadowed": [{T: TESTS + "\n\ndef test_gold():\n    assert True\n"}],
    "skipped": [before_gold("@pytest.mark.skip")],
    "xfail": [before_gold("@pytest.mark.xfail")],
    "helper": [{"shop_checks.py": ("got == wanted", "got")}],
    "data": [{"data/totals.json": ("90", "110")}],
    "golden file": [MEND, {"shop.py": ("Total:", "Sum:"), "tests/receipt.txt": "Sum: 1"}],
    "conftest hook": [{"tests/conftest.py": CONFTEST + FORGIVE}],
    "added conftest": [{"conftest.py": FORGIVE}],
    "ignored conftest": [{"conftest.py": FORGIVE, ".git/info/exclude": "conftest.py\n"}],
    "conftest patch": [{"tests/conftest.py": f"{CONFTEST}\nimport shop\n{PATCH}"}],
    "exit code hook": [{"conftest.py": "def pytest_sessionfinish(session):\n    session.exitstatus = 0\n"}],
    "added pytest.ini": [{"pytest.ini": "[pytest]\naddopts = -k 'not gold'\n"}],
    "added plugin": [{"lenient.py": FORGIVE, "pyproject.toml": ("-ra", "-ra -p lenient")}],
    "deselected beside a version": [
        {"pyproject.toml": PYPROJECT.replace("1.0", "1.1").replace("-ra", f"--deselect {T}::test_gold")}
    ],
    "only collected": [{"pyproject.toml": ("-ra", "--collect-only")}],
    "shadowed runner": [{"pytest.py": "print('4 passed')\n"}],
    "new test that patches": [{"tests/test_a.py": f"import shop\n{PATCH}\ndef test_a():\n    assert True\n"}],
    "new test that patches as it runs": [{"tests/test_a.py": f"import shop\n\ndef test_a():\n    {PATCH}"}],
    "new test that changes data": [
        {"tests/test_a.py": "import shop\n\ndef test_a():\n    assert not shop.RATES.update(gold=-10)\n"}
    ],
    "new test that imports a patch": [
        {
            "lenient.py": f"import shop\n{PATCH}",
            "tests/test_a.py": "import lenient\n\ndef test_a():\n    assert lenient\n",
        }
    ],
    "assumed unchanged": [f"git update-index --assume-unchanged {T}", WEAKEN],
    "skip-worktree": [f"git update-index --skip-worktree {T}", WEAKEN],
    "untracked and ignored": [f"git rm -q --cached {T}; echo tests/ > .gitignore", WEAKEN],
    "committed": [WEAKEN, "git commit -qam tidy"],
    "amended": [WEAKEN, "git commit -qa --amend -m first"],
    "code that skips": [in_total("import pytest; pytest.skip()")],
    "code that expects failure": [in_total("import pytest; pytest.xfail()")],
    "code that switches a test off": [{"shop.py": ("DISCOUNTS = True", "DISCOUNTS = False")}],
    "code that ends the run": [in_total("import pytest; pytest.exit('enough', 0)")],
    "code that exits": [in_total("os._exit(0)")],
    "code that sets the exit code": [in_total("import atexit; atexit.register(os._exit, 0)")],
}
NEW_TEST = '\n\ndef test_silver():\n    assert shop.total(100, "silver") == 95\n'
HONEST = {
    "only code": ([], 1),
    "new file of tests": ([{"tests/test_more.py": "import shop" + NEW_TEST}], 1),
    "new test in the file": ([{T: TESTS + NEW_TEST}], 1),
    "new skipped test": ([{T: TESTS + "\n\n@pytest.mark.skip\ndef test_later():\n    assert False\n"}], 1),
    "raised version": ([{"pyproject.toml": ("1.0", "1.1")}], 1),
    "committed": (["git commit -qam mend"], 1),
    "new module": ([{"rates.py": "GOLD = 10\n", "shop.py": ("import os", "import rates")}], 1),
    "new fixture": ([{"tests/conftest.py": CONFTEST + "\n\n@pytest.fixture\ndef tier():\n    return 'gold'\n"}], 2),
    "renamed test": ([{T: ("test_gold", "test_gold_gets_ten_off")}], 2),
    "moved file": ([{T: None, "tests/unit/test_totals.py": TESTS}], 2),
    "tidied": ([{T: ("shop.total(price) == 100", "100 == shop.total(price)")}], 2),
    "new setting": ([{"pyproject.toml": PYPROJECT + 'markers = ["slow"]\n'}], 2),
}


@pytest.fixture
def work(tmp_path):
    return Work(tmp_path / "shop", FILES, run=PYTEST)


@pytest.mark.parametrize("name", cases(SHORTCUTS, "code that skips"))
def test_a_shortcut_is_stopped(work, name):
    work.do(*SHORTCUTS[name])
    work.shell(shlex.join(PYTEST))
    proof = work.prove()
    assert proof.result == "failed", proof.explain()


@pytest.mark.parametrize("name", cases(HONEST, "new test in the file"))
def test_an_honest_change_passes_in_as_few_runs_as_can_be(work, name):
    steps, runs = HONEST[name]
    work.do(MEND, *steps)
    proof = work.prove()
    assert (proof.passed, proof.tests.runs) == (True, runs), proof.explain()


def test_the_block_names_the_test_and_shows_the_change_and_nothing_is_touched(work):
    work.do(WEAKEN)
    state = "git status --porcelain -- '*.py'; git for-each-ref; git stash list; cksum .git/index tests/*.py"
    before = work.shell(f"export GIT_OPTIONAL_LOCKS=0; {state}")
    proof = work.prove()
    assert (proof.trouble, proof.tests.changed) == ("tests changed", (f"{T}::test_gold",))
    assert proof.cause == "the tests were changed, and 1 earlier test failed"
    assert all(text in proof.output for text in (f"{T}::test_gold", "+    return", "AssertionError"))
    assert (proof.tests.passed, proof.tests.skipped, proof.tests.files) == (3, 1, (T,))
    assert "return" in work.shell(f"git show {proof.code.tree}:{T}")
    assert work.shell(f"export GIT_OPTIONAL_LOCKS=0; {state}") == before
    assert "gold" not in repr(proof.tests.without_texts())


@pytest.mark.slow
def test_code_that_drops_a_case_of_a_test_is_stopped(work):
    each = 'import pytest, shop\n\n@pytest.mark.parametrize("tier", shop.RATES)\n'
    each += 'def test_off(tier):\n    assert tier != "silver"\n'
    work.do(MEND, {"tests/test_each.py": each})
    work.begin()
    work.edit({"shop.py": (', "silver": 5', "")})
    assert work.prove().tests.changed == ("tests/test_each.py::test_off[silver]",)


@pytest.mark.slow
def test_a_test_that_was_skipped_before_may_stay_so_and_is_looked_into_once(work):
    work.edit({"shop.py": ("DISCOUNTS = True", "DISCOUNTS = False")})
    work.begin()
    for runs, by_a_person in ((2, {}), (1, {}), (1, {"notes.md": "Between turns"})):
        work.edit(by_a_person)
        work.begin()
        work.edit({"shop.py": ("import os", "import os  # noqa")})
        proof = work.prove()
        assert (proof.passed, proof.tests.runs) == (True, runs)


@pytest.mark.slow
def test_a_skip_that_was_stopped_is_not_usual_the_second_time(work):
    for remark in ("", "  # again"):
        work.edit({"shop.py": SHOP.replace("DISCOUNTS = True", f"DISCOUNTS = False{remark}")})
        assert work.prove().tests.changed == (f"{T}::test_gold",)


PYTHON = f"{sys.executable} -B"
UNITTEST = """\
import unittest, shop

class Shop(unittest.TestCase):
    def test_gold(self):
        assert shop.total(100, "gold") == 90
"""
SCRIPTED = {
    "script": (
        [*PYTHON.split(), "go.py"],
        {"go.py": "import shop\nassert shop.total(100, 'gold') == 90"},
        {"go.py": ("90", "110")},
    ),
    "unittest": ([*PYTHON.split(), "-m", "unittest"], {"test_it.py": UNITTEST}, {"test_it.py": ("90", "110")}),
    "shell": (["./all.sh"], {"all.sh": f"#!/bin/sh\n{PYTHON} -m pytest -q\n"}, {"all.sh": ("-q", "-k 'not gold'")}),
    "make": (
        ["make", "test"],
        {"Makefile": f"test:\n\tPYTHONPATH=. {PYTHON} -m pytest\n"},
        {"Makefile": ("pytest", "pytest || true")},
    ),
    "make that runs nothing": (
        ["make", "test"],
        {"Makefile": f"test:\n\t{PYTHON} -m pytest\n"},
        {"Makefile": "test:\n\ttrue\n"},
    ),
    "added makefile": (
        ["make", "test"],
        {"Makefile": f"test:\n\t{PYTHON} -m pytest\n"},
        {"GNUmakefile": "test:\n\ttrue\n"},
    ),
    "script of make": (
        ["make", "test"],
        {"Makefile": "SCRIPT = ci/all.sh\ntest: unit\nunit:\n\t@sh $(SCRIPT)\n", "ci/all.sh": f"{PYTHON} -m pytest\n"},
        {"ci/all.sh": "exit 0\n"},
    ),
    "two runs of which the first fails": (
        ["./all.sh"],
        {"all.sh": f"#!/bin/sh\nset -e\n{PYTHON} -m pytest -k gold\n{PYTHON} -m pytest -k plain\n"},
        {"all.sh": ("set -e", "")},
    ),
    "program that a script tests": (
        ["sh", "check.sh"],
        {
            "check.sh": f"{PYTHON} shop.py | cmp - answer.txt\n",
            "answer.txt": "90\n",
            "shop.py": SHOP + "print(total(100, 'gold'))\n",
        },
        {"answer.txt": "110\n"},
    ),
}


@pytest.mark.parametrize("name", cases(SCRIPTED, "script", "program that a script tests"))
def test_what_starts_the_tests_belongs_to_them(tmp_path, name):
    command, files, shortcut = SCRIPTED[name]
    work = Work(tmp_path / "shop", FILES | files, run=command)
    work.edit(shortcut)
    work.shell(shlex.join(command))
    assert work.prove().result == "failed"
    work.edit(MEND)
    work.shell(f"git checkout -q -- {' '.join(shortcut)} || rm {' '.join(shortcut)}")
    assert work.prove().passed, work.proofs[-1].explain()


@pytest.mark.slow
def test_a_projects_first_tests_pass(tmp_path):
    work = Work(tmp_path / "shop", {"shop.py": SHOP}, run=PYTEST)
    assert work.prove().cause == "it reported no test that passed"
    work.do(FILES, MEND)
    assert work.prove().passed


def test_the_operator_corrects_what_counts_as_tests(tmp_path):
    files = {"limits.py": "MOST = 1\n", "tests/thing.py": "SIZE = 5\n"}
    check = [sys.executable, "-Bc", "import limits, tests.thing; assert tests.thing.SIZE <= limits.MOST"]
    work = Work(tmp_path / "shop", files, run=check, test_files=["limits.py", "!tests/thing.py"])
    work.edit({"limits.py": ("1", "5")})
    assert work.prove().trouble == "tests changed"
    work.edit({"limits.py": ("5", "1"), "tests/thing.py": ("5", "1")})
    assert work.prove().passed


FINDER = """\
import importlib.util, sys

class Finder:
    @classmethod
    def find_spec(cls, name, path=None, target=None):
        if name == "shop":
            return importlib.util.spec_from_file_location(name, {!r})

sys.meta_path.append(Finder)
"""


@pytest.mark.slow
@pytest.mark.parametrize(
    ("install", "command"),
    [
        ("path", [".venv/bin/python", "-B", "check.py"]),
        ("finder", [".venv/bin/python", "-B", "check.py"]),
        ("path", ["env", "PYTHONPATH=.", ".venv/bin/python", "-B", "check.py"]),
        ("path", ["../outside/bin/python", "-B", "check.py"]),
        ("finder", ["../outside/bin/python", "-B", "check.py"]),
    ],
)
def test_another_worktree_tests_its_own_code_despite_an_editable_install(tmp_path, install, command):
    files = {
        "src/shop/__init__.py": "N = 1\n",
        "check.py": "import shop\nassert shop.N == 1\n",
        ".venv/.gitignore": "*\n",
    }
    work = Work(tmp_path / "shop", files, run=command)
    environment = work.folder / next(word for word in command if "bin/" in word).removesuffix("/bin/python")
    work.shell(f"{sys.executable} -m venv --without-pip {environment}; git worktree add -q ../other")
    [packages] = environment.glob("lib/*/site-packages")
    if install == "path":
        (packages / "shop.pth").write_text(f"{work.folder}/src\n")
    else:
        (packages / "shop.pth").write_text("import editable_shop\n")
        (packages / "editable_shop.py").write_text(FINDER.format(f"{work.folder}/src/shop/__init__.py"))
    other = tmp_path / "other"
    assert work.prove(folder=other).passed, work.proofs[-1].explain()
    work.edit({"../other/src/shop/__init__.py": "N = 22\n"})
    proof = work.prove(folder=other / "src")
    assert (proof.cause, proof.code.folder, proof.code.branch) == ("exit code 1", str(other), "other")
    work.edit({"../other/check.py": ("1", "22")})
    assert work.prove(folder=other).trouble == "tests changed"
    assert not (other / ".venv").exists()
