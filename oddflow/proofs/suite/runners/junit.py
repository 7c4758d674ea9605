"""JUnit's XML, which most runners can write."""

from collections.abc import Iterable
from pathlib import Path
from xml.etree import ElementTree

from oddflow.proofs.suite.results import RunResults, Status


def read(files: Iterable[Path]) -> RunResults:
    results = RunResults()
    for file in files:
        try:
            cases = ElementTree.parse(file).iter("testcase")
        except (OSError, ElementTree.ParseError):
            results.unfinished = "a report of its results is not valid XML"
            continue
        for case in cases:
            if case.get("name"):
                results.add(_id(case), _status(case))
            else:
                results.unfinished = "it stopped in the middle of a test"
            if any(child.tag in ("flakyFailure", "flakyError") for child in case):
                results.retried.append(_id(case))
    return results


def _id(case: ElementTree.Element) -> str:
    """For pytest, the id that pytest itself would give."""
    file, group, name = (case.get(key, "") for key in ("file", "classname", "name"))
    module = file.removesuffix(".py").replace("/", ".")
    if file and not group and name == module:
        return file
    if file and f"{group}.".startswith(f"{module}."):
        return "::".join([file, *group.removeprefix(module).split(".")[1:], name])
    return "::".join(filter(None, (group, name)))


def _status(case: ElementTree.Element) -> Status:
    marks = {child.tag for child in case}
    if marks & {"failure", "error"}:
        return "failed"
    if "skipped" in marks:
        return "skipped"
    return "passed"
