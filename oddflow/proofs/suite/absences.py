"""Earlier tests that are now skipped or not reported, although they are there unchanged.

The code under test can bring that about. Only a run on the earlier code tells, so one is made where there is a doubt.
"""

import ast
import re
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import lru_cache

from oddflow.proofs import file_kinds
from oddflow.proofs.suite.comparison import Comparison
from oddflow.proofs.suite.memory import Memory
from oddflow.proofs.suite.results import RunResults

Statuses = Mapping[str, str]

_NEUTRAL_NAMES = {"pytest", "mark", "unittest", "sys", "os", "platform", "shutil"}
_SKIPPING_MARK = re.compile(r"(\w+\.)*(skip|skipif|xfail|skipIf|skipUnless|expectedFailure)\b")
_DEFINED = re.compile(r"(?m)^(?:export )?(?:(?:const|let|var|def|class|function) +(\w+)|(\w+) *[:=])")
_DRAWS_CASES = re.compile(r"""(?:parametrize\(\s*["'][^"']*["'],|params=|\.each\(| of )\s*([^\s\[(].*)""")
_SPEAKS_OF_SKIPPING = re.compile(rb"(?i)skip|xfail")


@dataclass(frozen=True)
class Absences:
    comparison: Comparison
    memory: Memory
    now: RunResults
    """Of the earlier tests on the new code."""

    def doubts(self) -> list[str]:
        """The tests that have to be run on the earlier code."""
        if not self.comparison.other_files:
            return []
        unheard = [*self.now.having("skipped"), *self.now.silent]
        remembered = self.memory.statuses_on(self.comparison.earlier_tree)
        if remembered is None:
            as_before = self.memory.usual_skips(unheard, self.comparison.earlier_text)
            perhaps_missing = self._drawn_from_changed_code()
        else:
            as_before = {test for test in unheard if remembered.get(test) == "skipped"}
            perhaps_missing = self._missing(remembered)
        return [*(test for test in unheard if test not in as_before and not self._skips_itself(test)), *perhaps_missing]

    def lost(self, doubts: list[str], before: RunResults | None) -> list[str]:
        """``before`` is of the earlier tests on the earlier code."""
        statuses = (before or RunResults()).statuses
        lost = set(self._missing(statuses))
        for test in doubts:
            if self.now.statuses.get(test) != "skipped":
                continue
            could_not_load = before is None or statuses.get(test.partition("::")[0]) == "failed"
            if statuses.get(test) in ("passed", "failed") or (could_not_load and self._code_learnt_to_skip()):
                lost.add(test)
        return sorted(lost)

    def _missing(self, before: Statuses) -> Iterator[str]:
        """The names of a test's cases may differ from run to run, so it is their number that must not fall."""
        had, has = Counter(map(_family, before)), Counter(map(_family, self.now.statuses))
        files = {test.partition("::")[0] for test in self.now.statuses}
        changed_code = set(self.comparison.other_files)  # a doctest goes with its function
        for test, status in before.items():
            if (
                status == "skipped"
                or test in self.now.statuses
                or test in files
                or self.memory.file_of(test) in changed_code
            ):
                continue
            if has[_family(test)] < had[_family(test)]:
                yield test

    def _skips_itself(self, test: str) -> bool:
        """Whether it is new, or its own file says that it is skipped whatever the code does."""
        path = self.memory.file_of(test)
        text = self.comparison.earlier_text(path)
        if text is None:
            return path in self.comparison.changes
        names = test.partition("::")[2]
        if path.endswith(".py"):
            places = names.partition("[")[0].split("::")
            is_new = path in self.comparison.changes and places[-1] not in re.findall(r"\w+", text)
            return (is_new and bool(names)) or _has_skipping_mark(text, places)
        titles = "|".join(map(re.escape, names.split(" > ")))
        return bool(re.search(rf"(\.skip|\.todo|\bx(it|test|describe))\(\s*['\"`]({titles})['\"`]", text))

    def _drawn_from_changed_code(self) -> Iterator[str]:
        """The tests of the files that take their cases from something that changed code defines."""
        defined: set[str] = set()
        for path in filter(file_kinds.is_source, self.comparison.other_files):
            names = _DEFINED.findall(self.comparison.earlier(path).decode(errors="replace"))
            defined.update(name or assigned for name, assigned in names)
        if not defined:
            return
        drawing = set()
        for file in {test.partition("::")[0] for test in self.now.statuses if "[" in test or ".py::" not in test}:
            sources = _DRAWS_CASES.findall(self.comparison.earlier_text(self.memory.file_of(file)) or "")
            if defined.intersection(re.findall(r"\w+", " ".join(sources))):
                drawing.add(file)
        for test in self.now.statuses:
            file = test.partition("::")[0]
            if file in drawing and not file.endswith(".py"):
                yield file
            elif file in drawing and "[" in test:
                yield test

    def _code_learnt_to_skip(self) -> bool:
        for path in filter(file_kinds.is_source, self.comparison.other_files):
            old, new = self.comparison.earlier(path), self.comparison.now(path)
            if len(_SPEAKS_OF_SKIPPING.findall(new)) > len(_SPEAKS_OF_SKIPPING.findall(old)):
                return True
        return False


def _family(test: str) -> str:
    """What the cases of one test share."""
    file, _, name = test.partition("::")
    if file_kinds.is_source(file) and not file.endswith(".py"):
        return file
    function = re.split(r"[\[/(]", name)[0]
    return f"{file}::{function}"


def _has_skipping_mark(text: str, names: list[str]) -> bool:
    body = _statements(text)
    for name in names:
        defined = [node for node in body if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef)]
        found = [node for node in defined if node.name == name]
        if not found:
            return False
        for decorator in found[-1].decorator_list:
            used = {node.id for node in ast.walk(decorator) if isinstance(node, ast.Name)}
            if used <= _NEUTRAL_NAMES and _SKIPPING_MARK.match(ast.unparse(decorator)):
                return True
        body = found[-1].body
    return False


@lru_cache(maxsize=4)
def _statements(text: str) -> list[ast.stmt]:
    try:
        return ast.parse(text).body
    except (SyntaxError, ValueError):
        return []
