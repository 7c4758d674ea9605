"""``go test``. A shim on the ``PATH`` adds ``-json``: in ``GOFLAGS`` it would change ``go list`` and ``go vet`` too."""

import json
import os
import re
import shlex
import shutil
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from oddflow.proofs.suite.launch import Launch
from oddflow.proofs.suite.results import RunResults, Status

_SHIM = """#!/bin/sh
PATH=${{PATH#{folder}:}}
[ "$1" = test ] || exec {go} "$@"
shift
report={folder}/$$
{{ {go} test -json {options} "$@"; echo $? > "$report.code"; }} | tee "$report.go"
exit "$(cat "$report.code")"
"""
_STATUSES: dict[str, Status] = {"pass": "passed", "fail": "failed", "skip": "skipped"}
_EVENT_LINE = re.compile(r'(?m)^(\{"(Time|Action|ImportPath)":.*|\A.*"\})\n')
_UNBUILT = re.compile(r"(?m)^FAIL\s+(\S+) \[(?:build|setup) failed\]")


def is_started_by(words: Sequence[str]) -> bool:
    return list(words[:2]) == ["go", "test"]


def prepare(launch: Launch) -> None:
    path = launch.environment.get("PATH", os.defpath)
    is_named_by_path = launch.command[0].endswith("/go")
    go = shutil.which("go", path=path)
    if is_named_by_path:
        go = shutil.which(launch.folder / launch.command[0])
    if not go:
        return
    options = []
    if launch.only and all("::" in test for test in launch.only):
        names = {test.partition("::")[2].partition("/")[0] for test in launch.only}
        options = ["-run", f"^({'|'.join(sorted(names))})$"]
    shim = launch.reports / "go"
    folder = shlex.quote(str(launch.reports))
    shim.write_text(_SHIM.format(folder=folder, go=shlex.quote(str(go)), options=shlex.join(options)))
    shim.chmod(0o700)
    launch.environment["PATH"] = f"{launch.reports}{os.pathsep}{path}"
    if is_named_by_path:
        launch.command[0] = str(shim)


def read(launch: Launch, output: str) -> RunResults | None:
    reports = sorted(launch.reports.glob("*.go"))
    if not reports:
        return None
    results = RunResults()
    for report in reports:
        _add_report(results, report)
    for package in _UNBUILT.findall(output):
        results.add(package, "failed")
    return results


def without_own_lines(output: str) -> str:
    return _EVENT_LINE.sub("", output)


def _add_report(results: RunResults, report: Path) -> None:
    printed: dict[str, list[str]] = defaultdict(list)
    running: set[str] = set()
    reported: dict[str, set[Status]] = defaultdict(set)
    shown: list[str] = []
    for event in _events(report):
        package, action = event.get("Package", ""), event["Action"]
        id = "::".join(filter(None, (package, event.get("Test"))))
        if action == "build-output":
            shown.append(event["Output"])
        elif action == "output" and not event["Output"].startswith("=== "):
            printed[id].append(event["Output"])
        elif action == "run":
            running.add(id)
        elif action in _STATUSES:
            status, lines = _STATUSES[action], printed.pop(id, [])
            if id != package:
                running.discard(id)
                reported[package].add(status)
                results.add(id, status)
            elif status == "failed" and "failed" not in reported[package]:
                results.add(package, status)
            elif status == "passed" and not reported[package] and "coverage: 0.0%" not in "".join(lines):
                results.silent.append(package)
            if status == "failed":
                shown += lines
            elif id == package:
                shown += lines[-1:]
    results.output += "".join([*(line for lines in printed.values() for line in lines), *shown])
    if any("/Benchmark" not in id and "::Benchmark" not in id for id in running) or "\npanic: " in results.output:
        results.unfinished = "it stopped in the middle of a test"


def _events(report: Path) -> Iterator[dict[str, str]]:
    with report.open("rb") as lines:
        for line in lines:
            if line.startswith(b"{"):
                with suppress(ValueError):
                    yield json.loads(line)
