"""Find what in a canon cannot do what its author meant."""

import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

from oddflow.canon.graph import ODDKIT_START
from oddflow.canon.model import PREREQUISITES_FILE, TRANSITIONS_FILE, Canon, Prerequisite, Transition, distances
from oddflow.canon.spelling import stray_lists
from oddflow.canon.tables import front_matter
from oddflow.engine.decision import evaluate
from oddflow.engine.evidence import Evidence, plain_stems
from oddflow.engine.rulebook import Crossing, rulebook
from oddflow.language.markdown import Message
from oddflow.language.phrases import vanishes, wordings
from oddflow.language.scope import read

_ASKS_A_PERSON = re.compile(r"escalat|captain|human|\bask\b|await|waiting")


class Problem(NamedTuple):
    file: str
    line: int
    level: Literal["error", "warning"]
    message: str

    def __str__(self) -> str:
        return f"{self.file}:{self.line}: {self.level}: {self.message}"


def lint(canon: Canon) -> list[Problem]:
    """A malformed row never gets this far: it raises when canon is read."""
    problems = [*_modes(canon), *_prerequisites(canon), *_lists(canon)]
    listed = front_matter(canon.transitions_text, "intended-leaks")
    intended = {term.strip().lower() for term in listed[0].split(",")} if listed else set()
    for crossing in rulebook(canon).crossings:
        problems += [*_row(canon, crossing.row), *_leaks(canon, crossing, intended)]
    return sorted(dict.fromkeys(problems), key=lambda problem: (problem.level, problem.file, problem.line))


def _warning(about: Transition | Prerequisite, message: str) -> Problem:
    return Problem(
        TRANSITIONS_FILE if isinstance(about, Transition) else PREREQUISITES_FILE, about.line, "warning", message
    )


def _modes(canon: Canon) -> Iterator[Problem]:
    if canon.start != ODDKIT_START and not front_matter(canon.transitions_text, "start"):
        yield Problem(
            TRANSITIONS_FILE, 1, "warning", f"the front matter declares no start, so it is taken to be {canon.start}"
        )
    reached = distances(canon.start, canon.edges)
    for mode in canon.modes:
        row = next(row for row in canon.transitions if mode in (*row.from_modes, row.to_mode))
        if mode not in reached:
            yield _warning(row, f"the mode {mode} is unreachable from {canon.start}")
        if canon.is_escalation(mode):
            continue
        if _ASKS_A_PERSON.search(mode):
            yield _warning(row, f"{mode} looks like an escalation, but opens no ask: give its row the Kind escalation")
        elif all(way.kind == "escalation" for way in canon.leaving(mode)):
            yield _warning(row, f"the mode {mode} is a dead end: add a row that leaves it, if only to go back")


def _prerequisites(canon: Canon) -> Iterator[Problem]:
    used = {name for row in canon.transitions for name in row.prerequisites}
    for prerequisite in canon.prerequisites.values():
        if prerequisite.id not in used:
            yield _warning(prerequisite, f"{prerequisite.id} is unused: no transition needs it")
        if not prerequisite.strict and (
            prerequisite.nulls or prerequisite.none_is_an_answer or prerequisite.lookalikes
        ):
            yield _warning(
                prerequisite, f"the nulls and look-alikes of {prerequisite.id} count only if Match is strict"
            )
        for term in prerequisite.terms:
            if vanishes(term) if prerequisite.strict else not plain_stems(term):
                yield _warning(prerequisite, f"'{term}' vanishes as stop words, so it never meets {prerequisite.id}")


def _lists(canon: Canon) -> Iterator[Problem]:
    for file, item in stray_lists(canon):
        message = f"the list '{item.label.capitalize()}' counts for nothing: the heading above it names no row"
        yield Problem(file, item.line, "warning", message)


def _row(canon: Canon, row: Transition) -> Iterator[Problem]:
    for name in row.prerequisites:
        if name not in canon.prerequisites:
            yield Problem(TRANSITIONS_FILE, row.line, "error", f"{row.key} needs {name}, which is undefined")
    for term in row.terms:
        if vanishes(term):
            yield _warning(row, f"'{term}' vanishes as stop words, so it never picks {row.key}")
            continue
        for text in wordings(term, canon.word_lists):
            if (picked := evaluate(text, canon).transition) != row.key:
                yield _warning(row, f"'{text}' routes to {picked or 'no row'}, not to {row.key}")
                break


def _leaks(canon: Canon, crossing: Crossing, intended: set[str]) -> Iterator[Problem]:
    """Words that meet a prerequisite although they were written for something else."""

    def examine(text: str) -> list[Evidence]:
        return crossing.examiner.examine(read(Message(text), rulebook(canon).cues))

    def met_by(term: str) -> dict[str, str]:
        return {
            prerequisite.id: text
            for text in wordings(term, canon.word_lists)
            for prerequisite, found in zip(crossing.prerequisites, examine(text), strict=True)
            if found.affirmed
        }

    row = crossing.row
    for term in [term for term in row.terms if term.lower() not in intended]:
        for name, text in met_by(term).items():
            yield _warning(row, f"the detection term '{text}' leaks: merely asking for {row.key} meets {name}")
    for prerequisite in crossing.prerequisites:
        for term in prerequisite.terms:
            for name, text in met_by(term).items():
                if name != prerequisite.id:
                    yield _warning(
                        prerequisite, f"'{text}' of {prerequisite.id} leaks: it also meets {name} in {row.key}"
                    )
