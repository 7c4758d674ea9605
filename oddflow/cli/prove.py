"""``prove``."""

import os
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from oddflow.ci.acceptance import Acceptance
from oddflow.ci.base_commit import BaseCommit
from oddflow.ci.job import Answer, prove_checkout
from oddflow.ci.summary import as_markdown, error_as_markdown, facts
from oddflow.cli.options import CanonLocation, DatabaseUrl, Json
from oddflow.cli.output import explanation, say, say_json
from oddflow.errors import OddflowError
from oddflow.folders import working_folder

_EXIT_CODES: dict[Answer, int] = {"Proved": 0, "Not proved": 1, "Cannot tell": 2}


def prove(
    *,
    base: Annotated[str, Parameter(help="The commit or branch whose rules judge, such as origin/main.")],
    to: Annotated[str | None, Parameter(help="A mode or transition key. Default: the one that ends the work.")] = None,
    summary: Annotated[Path | None, Parameter(help="Write a summary in markdown to this file.")] = None,
    accept_tests: Annotated[str, Parameter(help="The whole id of a commit whose changed tests were accepted.")] = "",
    by: Annotated[str, Parameter(help="The reviewer who accepted them.")] = "",
    canon: CanonLocation = None,
    database_url: DatabaseUrl = None,
    json: Json = False,
) -> int:
    """Judge the working folder against a commit, by that commit's rules, and record the verdict."""
    if summary and summary.is_file() and not summary.is_symlink() and summary != _jobs_page():
        summary.unlink()  # or the last run's would count as a change to the code
    try:
        acceptance = Acceptance.given(accept_tests, by)
        commit = BaseCommit.named(base, Path(working_folder()))
        result = prove_checkout(commit, to=to, acceptance=acceptance, canon=canon, database_url=database_url)
    except OddflowError as error:
        _publish(error_as_markdown(error), summary)
        raise
    if json:
        say_json(result.verdict)
    else:
        say(*explanation(result.verdict), *facts(result), f"{result.answer}.")
    _publish(as_markdown(result), summary)
    return _EXIT_CODES[result.answer]


def _publish(markdown: str, file: Path | None) -> None:
    content = markdown.encode(errors="replace")
    page = _jobs_page()
    if page:
        with page.open("ab") as stream:
            stream.write(b"\n" + content)
    if file and file != page:
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(content)


def _jobs_page() -> Path | None:
    """Where GitHub Actions takes a step's summary from."""
    name = os.environ.get("GITHUB_STEP_SUMMARY")
    if not name:
        return None
    return Path(name)
