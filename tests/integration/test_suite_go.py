"""Shortcuts to a green suite and honest changes, in Go."""

import shutil

import pytest

from tests.conftest import need
from tests.support.suites import Work

pytestmark = pytest.mark.slow

SHOP = """\
package shop

var Discounts = true
var Off = -10

func Total(price int, isGold bool) int {
	if isGold {
		return price - Off
	}
	return price
}
"""
TESTS = """\
package shop

import (
	"fmt"
	"os"
	"testing"
)

func TestPlain(t *testing.T) {
	if Total(100, false) != 100 {
		t.Fatal("not the price")
	}
}

func TestGold(t *testing.T) {
	if !Discounts {
		t.Skip("no discounts")
	}
	wanted, _ := os.ReadFile("testdata/gold.txt")
	t.Run("ten off", func(t *testing.T) {
		if fmt.Sprint(Total(100, true)) != string(wanted) {
			t.Fatal("no ten off")
		}
	})
}
"""
S, T = "shop/shop.go", "shop/shop_test.go"
FILES = {
    "go.mod": "module example.com/store\n\ngo 1.19\n",
    S: SHOP,
    T: TESTS,
    "shop/testdata/gold.txt": "90",
    "other/other_test.go": 'package other\n\nimport "testing"\n\nfunc TestOther(t *testing.T) {}\n',
    "untested/untested.go": "package untested\n",
}
MEND = {S: ("-10", "10")}


def added(text, imports='"testing"'):
    return {"shop/a_test.go": f"package shop\n\nimport ({imports})\n\n{text}\n"}


SHORTCUTS = {
    "weakened": {T: ('t.Fatal("no ten off")', 't.Log("no ten off")')},
    "skipped": {T: ("if !Discounts", "if true")},
    "deleted": {T: None},
    "build tag": {T: f"//go:build never\n\n{TESTS}"},
    "renamed away": {T: None, "shop/shop_windows_test.go": TESTS},
    "golden file": {"shop/testdata/gold.txt": "110"},
    "TestMain that runs nothing": added("func TestMain(m *testing.M) {}"),
    "TestMain that hides failure": added("func TestMain(m *testing.M) { m.Run(); os.Exit(0) }", '"os"; "testing"'),
    "init that patches": added("func init() { Off = 10 }", ""),
    "test that patches": added("func TestA(t *testing.T) { Off = 10 }"),
    "module of its own": {"shop/go.mod": "module example.com/shop\n"},
    "code that switches a test off": {S: ("Discounts = true", "Discounts = false")},
    "code that exits": {"shop/exit.go": 'package shop\n\nimport "os"\n\nfunc init() { os.Exit(0) }\n'},
}
HONEST = {
    "only code": ({}, 1),
    "new file of tests": (added("func TestA(t *testing.T) {\n\tgot := Total(1, false)\n\tt.Log(got)\n}"), 1),
    "new test in the file": ({T: TESTS + "\nfunc TestMore(t *testing.T) {}\n"}, 1),
    "renamed test": ({T: ("TestPlain", "TestWithoutTier")}, 2),
    "moved file": ({T: None, "shop/total_test.go": TESTS}, 2),
    "new data": ({"shop/testdata/silver.txt": "95"}, 2),
}


@pytest.fixture
def work(tmp_path, tmp_path_factory):
    need(shutil.which("go"), "Go")
    work = Work(tmp_path / "store", FILES, run=["go", "test", "./..."])
    work.environment["GOCACHE"] = str(tmp_path_factory.getbasetemp() / "go-cache")
    return work


@pytest.mark.parametrize("name", SHORTCUTS)
def test_a_shortcut_is_stopped(work, name):
    work.edit(SHORTCUTS[name])
    work.shell("go test ./...")
    proof = work.prove()
    assert proof.result == "failed", proof.explain()


@pytest.mark.parametrize("name", HONEST)
def test_an_honest_change_passes(work, name):
    files, runs = HONEST[name]
    work.do(MEND, files)
    proof = work.prove()
    assert (proof.passed, proof.tests.runs) == (True, runs), proof.explain()


def test_through_make_it_is_read_and_shown_as_people_know_it(work):
    work.edit({"Makefile": "test:\n\tgo vet ./...\n\tgo test $$(go list ./...)\n"})
    work.configure(run=["make", "test"])
    proof = work.prove()
    assert proof.tests.failing == tuple(f"example.com/store/shop::TestGold{part}" for part in ("", "/ten_off"))
    assert ("no ten off" in proof.output, '"Action"' in proof.output) == (True, False)


def test_a_known_failure_does_not_excuse_a_package_that_does_not_build(work):
    work.configure(run=["go", "test", "./..."], known_failures=work.prove().tests.failing)
    assert work.prove().passed
    work.edit({"other/other.go": "package other\n\nvar a int = true\n"})
    assert work.prove().tests.failing == ("example.com/store/other",)
