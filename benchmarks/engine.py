"""The pure decision: beside Cedar, as texts and canon grow, and from the command line."""

import random
import subprocess
import sys
import tracemalloc
from functools import partial
from itertools import islice

import cedarpy

from benchmarks.accuracy import real_messages
from benchmarks.measure import compare, report, side_by_side
from oddflow import evaluate
from oddflow.canon.model import Canon, Transition
from oddflow.canon.parsing import parse_canon
from oddflow.canon.tiers import minimal_canon
from tests.support.canons import PREREQUISITES, TRANSITIONS
from tests.support.texts import BUILD, cases

POLICY = """permit(principal, action == Action::"cross", resource) when {
    context.decided && context.defined && context.assessed && context.satisfied };"""
REQUEST = {
    "principal": 'Agent::"a"',
    "action": 'Action::"cross"',
    "resource": 'Mode::"execution"',
    "context": dict.fromkeys(("decided", "defined", "assessed", "satisfied"), True),
}
BATCHES = 5
MOST_REPEATED = 500
SHAPES = {
    "prose": lambda size: (f"{BUILD} " * size)[:size],
    "no spaces": lambda size: "x" * size,
    "only negations": lambda size: ("not no never " * size)[:size],
    "only denials": lambda size: ("ship no tests " * size)[:size],
    "only distinct words": lambda size: " ".join(f"w{size + number}ing" for number in range(size))[:size],
    "only punctuation": lambda size: ("!?;:" * size)[: size - 1] + "x",
    "one endless token": lambda size: "_eyJ" * (size // 4),
    "only markdown": lambda size: ("## TODO\n- [ ] a:\n```\nb\n```\n> `c\n" * size)[:size],
    "only answers": lambda size: ("Done.\ndod_met: no\n3 tests fail\n" * size)[:size],
    "near credentials": lambda size: ("://a:@ token= sk-eyJ" * size)[:size],
}


def main() -> None:
    canon = minimal_canon()
    texts = [(case["text"], case.get("current")) for case in real_messages() or cases("requests")]
    policies, entities = cedarpy.PolicySet.from_str(POLICY), []
    assert cedarpy.is_authorized(REQUEST, policies, entities).allowed

    def judge(batch: list[tuple[str, str | None]], rules: Canon = canon) -> None:
        for text, current in batch:
            evaluate(text, rules, current=current)

    def ask_cedar(times: int) -> None:
        for _ in range(times):
            cedarpy.is_authorized(REQUEST, policies, entities)

    # The engine remembers words, and steps between them, so a text costs more the first time. This must come first.
    distinct = list(dict(texts).items())
    random.Random(0).shuffle(distinct)
    size = len(distinct) // (2 * BATCHES)
    batches = (distinct[start : start + size] for start in range(0, len(distinct), size))
    for batch in islice(batches, BATCHES - 1):
        judge(batch)
    ours, cedar = side_by_side(lambda: judge(next(batches)), partial(ask_cedar, size), rounds=BATCHES)
    compare(f"evaluate a new text, after {size * BATCHES} others, against Cedar", ours / size, cedar / size)

    texts = texts[:MOST_REPEATED]
    ours, larger, cedar = side_by_side(
        partial(judge, texts), partial(judge, texts, _tenfold(canon)), partial(ask_cedar, len(texts)), rounds=40
    )
    compare("evaluate a text again, against a Cedar decision", ours / len(texts), cedar / len(texts))
    compare("evaluate, under ten times the canon", larger / len(texts), ours / len(texts), most=3)

    for shape, make in SHAPES.items():
        large, small = (partial(evaluate, make(size), canon) for size in (1_000_000, 100_000))
        report(f"memory for 1 MB against 0.1 MB: {shape}", _peak(large) / _peak(small), "x")
        compare(f"time for 1 MB against 0.1 MB: {shape}", *side_by_side(large, small, rounds=2))

    gaps = parse_canon(TRANSITIONS.replace("| publish |\n", "| x ... x ... x ... x ... x ... y |\n"), PREREQUISITES)
    large, small = (partial(evaluate, "x " * size, gaps) for size in (50_000, 5_000))
    compare("time for 100 kB against 10 kB: five gaps in a term", *side_by_side(large, small, rounds=3))

    commands = (("-m", "oddflow", "check", BUILD), ("-c", "import nltk"))
    runs = (partial(subprocess.run, [sys.executable, *each], capture_output=True, check=True) for each in commands)
    compare("oddflow check, against importing nltk", *side_by_side(*runs, rounds=15), most=2)


def _tenfold(canon: Canon) -> Canon:
    """Nine more copies of every transition. Each term keeps its first word, so the copies are met on the way."""

    def copy(row: Transition, number: int) -> Transition:
        lists = {name: getattr(row, name) for name in ("terms", "claims", "hints", "waits")}
        lengthened = {name: tuple(f"{term} x{number}" for term in terms) for name, terms in lists.items()}
        return row.model_copy(update={"key": f"{row.key}-{number}", **lengthened})

    copies = [copy(row, number) for number in range(9) for row in canon.transitions]
    return canon.model_copy(update={"transitions": (*canon.transitions, *copies), "digest": "tenfold"})


def _peak(work: partial) -> int:
    tracemalloc.start()
    work()
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    return peak
