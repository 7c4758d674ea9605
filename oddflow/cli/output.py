"""Everything that the commands print goes through here, so no user's text can steer the terminal."""

import os
import stat
import sys
import textwrap
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from datetime import datetime
from itertools import islice
from typing import TypeVar

from pydantic import BaseModel

from oddflow.engine.proof import Proof
from oddflow.engine.subject import as_text
from oddflow.engine.verdict import Candidate, Quote, Verdict
from oddflow.export import BYTE_ORDER_MARK, csv_lines, excerpt, inert, json_lines

M = TypeVar("M", bound=BaseModel)
TABLE_ROWS = 50
_PROOF_LINES = 5


def say(*lines: str) -> None:
    for line in lines:
        print(_encodable(inert(line)))


def complain(message: str) -> None:
    print(f"oddflow: {inert(' '.join(message.split()))}", file=sys.stderr)


def say_json(record: BaseModel) -> None:
    print(record.model_dump_json(indent=2, ensure_ascii=True))


def when(moment: datetime | None) -> str:
    return f"{moment:%Y-%m-%d %H:%M:%S}" if moment else ""


def table(headers: Sequence[str], rows: Iterable[Sequence[object]], *, empty: str = "") -> None:
    from rich import box, console, text
    from rich.table import Column, Table

    grid = Table(
        *(Column(header, overflow="fold") for header in headers), box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False
    )
    for row in rows:
        grid.add_row(*(text.Text(_encodable(inert("" if cell is None else str(cell)))) for cell in row))
    if grid.row_count:
        console.Console(width=None if sys.stdout.isatty() else 1000).print(grid)
    elif empty:
        say(empty)


def listing(
    records: Iterator[M],
    format: str,
    limit: int | None,
    *,
    columns: Sequence[str],
    headers: Sequence[str],
    row: Callable[[M], Sequence[object]],
    empty: str,
) -> None:
    """``columns`` are those of the CSV; ``headers`` and ``row`` make the table."""
    if format == "table":
        table(headers, map(row, islice(records, limit or TABLE_ROWS)), empty=empty)
        if limit is None and next(records, None) is not None:
            say(f"These are the newest {TABLE_ROWS}. For more, pass --limit, or --format jsonl or csv.")
        return
    chosen = islice(records, limit)
    if format == "csv" and _is_file():
        sys.stdout.buffer.write(BYTE_ORDER_MARK.encode())
    sys.stdout.buffer.writelines(
        line.encode() for line in (csv_lines(chosen, columns) if format == "csv" else json_lines(chosen))
    )


def subject_of(verdict: Verdict) -> str:
    """In a line."""
    parts = []
    if verdict.subject:
        parts.append(excerpt(as_text(verdict.subject), 300))
    if verdict.code and verdict.is_about_code:
        parts.append(f"tree {verdict.code.tree[:12]}")
    return ", ".join(parts)


def explanation(verdict: Verdict) -> Iterator[str]:
    """The verdict, and the words that led to it."""
    yield verdict.explain()
    yield ""
    for label, candidate in (("Picked by", verdict.detected), ("Runner-up", verdict.runner_up)):
        if candidate and candidate.words:
            yield f"{label}: {_candidate(candidate)}"
    for assessment in verdict.prerequisites:
        if assessment.words:
            yield f"{'Said' if assessment.gap else 'Met'} {assessment.id}: {_quoted(assessment.words)}"
    yield from (f"Carried over {name}: from verdict {id}" for name, id in verdict.carried.items())
    if subject_of(verdict):
        yield f"Subject: {subject_of(verdict)}"
    for proof in verdict.proofs:
        yield from _proof(proof)
    if verdict.said:
        yield f"Only said, not proved: {', '.join(verdict.said)}"
    if verdict.not_run:
        yield f"Proofs not run: {', '.join(verdict.not_run)}"
    yield from (f"Governance error: {error}" for error in verdict.governance_errors)
    yield f"Judged by: {verdict.governance_source}{', stale' if verdict.stale else ''}, {verdict.canon_digest[:12]}"
    if verdict.id is None:
        return
    recorded = f"Recorded as verdict {verdict.id}."
    if verdict.workflow and not verdict.proofs_only:
        recorded += f" {verdict.workflow} is in {verdict.mode}."
    if verdict.ask_id:
        recorded += f" Ask {verdict.ask_id} is for the captain."
    yield recorded


def _proof(proof: Proof) -> Iterator[str]:
    """The output of one that did not pass is in its gap."""
    how = f"{proof.ran}, in {proof.seconds:.1f} s"
    if proof.commit:
        how += f", on commit {proof.commit[:12]}"
    if proof.changes:
        how += f", with uncommitted changes {proof.changes[:12]}"
    if proof.reported_by:
        how += f", as reported by {proof.reported_by}"
    how = {"given": "assumed", "required": "none is configured", "ruling": "the captain's ruling"}.get(proof.kind, how)
    if proof.passed:
        yield f"Proved {proof.prerequisite}: {how}"
    else:
        yield f"Not proved {proof.prerequisite} ({proof.label}): {how}"
    if proof.passed and proof.output:
        yield textwrap.indent("\n".join(proof.output.splitlines()[-_PROOF_LINES:]), "  | ", lambda line: True)


def _candidate(candidate: Candidate) -> str:
    return f"{_quoted(candidate.words)} ({candidate.transition}, score {candidate.score})"


def _quoted(quotes: Sequence[Quote]) -> str:
    return ", ".join(f"“{excerpt(quote.text)}”{' in the context' if quote.in_context else ''}" for quote in quotes)


def _encodable(text: str) -> str:
    encoding = sys.stdout.encoding or "utf-8"
    return text.encode(encoding, "replace").decode(encoding)


def _is_file() -> bool:
    """Whether the output is the start of a file, which a spreadsheet may open, and not a pipe to a program."""
    with suppress(OSError):
        status = os.fstat(sys.stdout.fileno())
        return stat.S_ISREG(status.st_mode) and not status.st_size
    return False
