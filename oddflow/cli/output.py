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
    for proof in verdict.proofs:
        yield from _proof(proof)
    if verdict.said:
        yield f"Only said, not proved: {', '.join(verdict.said)}"
    if verdict.not_run:
        yield f"Proofs not run: {', '.join(verdict.not_run)}"
    yield from (f"Governance error: {error}" for error in verdict.governance_errors)
    yield f"Judged by: {verdict.governance_source}{', stale' if verdict.stale else ''}, {verdict.canon_digest[:12]}"
    if verdict.id is not None:
        place = f" {verdict.workflow} is in {verdict.mode}." if verdict.workflow else ""
        yield f"Recorded as verdict {verdict.id}.{place}" + (
            f" Ask {verdict.ask_id} is for the captain." if verdict.ask_id else ""
        )


def _proof(proof: Proof) -> Iterator[str]:
    """The output of one that did not pass is in its gap."""
    code = f", on commit {proof.commit[:12]}" if proof.commit else ""
    code += f", with uncommitted changes {proof.changes[:12]}" if proof.changes else ""
    how = {"given": "assumed", "required": "none is configured"}.get(proof.kind)
    label = "Proved" if proof.passed else "Not proved"
    yield f"{label} {proof.prerequisite}: {how or f'{proof.ran}, in {proof.seconds:.1f} s{code}'}"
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
