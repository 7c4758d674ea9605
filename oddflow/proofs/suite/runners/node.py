"""jest and vitest, which write the same report. ``NODE_OPTIONS`` has Node load the shim that asks them for it."""

import json
import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from oddflow.proofs.suite.launch import SHIMS, Launch
from oddflow.proofs.suite.results import LOW_COVERAGE, RunResults, Status

_STATUSES: dict[str, Status] = {"passed": "passed", "failed": "failed"}
_OWN_LINE = re.compile(r"(?m)^(Test results written to:|JSON report written to) .*\.node\n")
_UNFINISHED = {
    LOW_COVERAGE: re.compile(r"(?i)coverage (threshold )?for .* (not met|does not meet)"),
    "it met an error outside any test": re.compile(r"Vitest caught \d+ unhandled error"),
}


def is_started_by(words: Sequence[str]) -> bool:
    has_own_report = any(word.lower().startswith(("--outputfile", "--output-file")) for word in words)
    return Path(words[0]).name in ("jest", "vitest") and not has_own_report


def prepare(launch: Launch) -> None:
    launch.add_options("NODE_OPTIONS", f"--require {json.dumps(str(SHIMS / 'report.cjs'), ensure_ascii=False)}")
    launch.environment["PROOF_NODE_REPORTS"] = str(launch.reports)
    if launch.past_failures:
        launch.environment["PROOF_NODE_PAST_FAILURES"] = "1"
    if launch.only and all("::" in test for test in launch.only):
        titles = (test.rpartition(" > ")[2].rpartition("::")[2] for test in launch.only)
        launch.environment["PROOF_NODE_ONLY"] = "|".join(re.sub(r"[^\w ]", ".{1,2}", title) for title in titles)


def read(launch: Launch, output: str) -> RunResults | None:
    reports = sorted(launch.reports.glob("*.node"))
    if not reports:
        return None
    results = RunResults()
    for report in reports:
        try:
            for file in json.loads(report.read_bytes())["testResults"]:
                _add_file(results, file, launch.folder)
        except (ValueError, KeyError, TypeError):
            results.unfinished = "it stopped before its last test"
    for cause, sign in _UNFINISHED.items():
        if sign.search(output) and results.unfinished in ("", LOW_COVERAGE):
            results.unfinished = cause
    return results


def without_own_lines(output: str) -> str:
    return _OWN_LINE.sub("", output)


def _add_file(results: RunResults, file: dict[str, Any], folder: Path) -> None:
    path = os.path.relpath(file["name"], folder.resolve())
    tests = file["assertionResults"]
    for test in tests:
        name = " > ".join(filter(None, [*test["ancestorTitles"], test["title"]]))
        results.add(f"{path}::{name}", _STATUSES.get(test["status"], "skipped"))
        if test["status"] == "passed" and test.get("invocations", 1) > 1:
            results.retried.append(f"{path}::{name}")
    if file["status"] == "failed" and not any(test["status"] == "failed" for test in tests):
        results.add(path, "failed")
