"""The pure decision: beside Cedar, as texts and canon grow, and from the command line."""

import re
import subprocess
import sys
import tracemalloc
from functools import partial

import cedarpy

from benchmarks.measure import compare, report, side_by_side
from oddflow import evaluate
from oddflow.canon.model import Canon
from oddflow.canon.parsing import parse_canon
from oddflow.canon.tiers import minimal_canon
from tests.support.texts import BUILD, cases

POLICY = """permit(principal, action == Action::"cross", resource) when {
    context.decided && context.defined && context.assessed && context.satisfied };"""
REQUEST = {
    "principal": 'Agent::"a"',
    "action": 'Action::"cross"',
    "resource": 'Mode::"execution"',
    "context": dict.fromkeys(("decided", "defined", "assessed", "satisfied"), True),
}
SHAPES = {
    "prose": lambda size: (f"{BUILD} " * size)[:size],
    "no spaces": lambda size: "x" * size,
    "only negations": lambda size: ("not no never " * size)[:size],
    "only denials": lambda size: ("ship no tests " * size)[:size],
    "only distinct words": lambda size: " ".join(f"w{size + number}ing" for number in range(size))[:size],
    "only punctuation": lambda size: ("!?;:" * size)[: size - 1] + "x",
    "one endless token": lambda size: "_eyJ" * (size // 4),
    "near credentials": lambda size: ("://a:@ token= sk-eyJ" * size)[:size],
}


def main() -> None:
    canon = minimal_canon()
    texts = list({case["text"]: case.get("current") for case in cases("requests")}.items())

    def judge_all(rules: Canon) -> None:
        for text, current in texts:
            evaluate(text, rules, current=current)

    policies, entities = cedarpy.PolicySet.from_str(POLICY), []
    assert cedarpy.is_authorized(REQUEST, policies, entities).allowed
    ours, larger, cedar = side_by_side(
        partial(judge_all, canon),
        partial(judge_all, _tenfold(canon)),
        lambda: [cedarpy.is_authorized(REQUEST, policies, entities) for _ in texts],
        rounds=40,
    )
    compare("evaluate, against a Cedar decision", ours / len(texts), cedar / len(texts), most=1.5)
    compare("evaluate, under ten times the canon", larger / len(texts), ours / len(texts), most=3)

    for shape, make in SHAPES.items():
        large, small = (partial(evaluate, make(size), canon) for size in (1_000_000, 100_000))
        report(f"memory for 1 MB against 0.1 MB: {shape}", _peak(large) / _peak(small), "x")
        compare(f"time for 1 MB against 0.1 MB: {shape}", *side_by_side(large, small, rounds=2))

    commands = (("-m", "oddflow", "check", BUILD), ("-c", "import nltk"))
    runs = (partial(subprocess.run, [sys.executable, *each], capture_output=True, check=True) for each in commands)
    compare("oddflow check, against importing nltk", *side_by_side(*runs, rounds=15), most=2)


def _tenfold(canon: Canon) -> Canon:
    """Nine more copies of every row. Each term keeps its first word, so the copies are met on the way."""

    def grown(text: str, own_words: str) -> str:
        rows = [line for line in text.splitlines() if line.startswith("| ")][1:]
        return text + "".join(re.sub(own_words, rf"\g<0>x{copy}", row) + "\n" for copy in range(9) for row in rows)

    last_words = r"\w(?=,| \|)(?<!strict)"
    return parse_canon(grown(canon.transitions_text, last_words), grown(canon.prerequisites_text, last_words))


def _peak(work: partial) -> int:
    tracemalloc.start()
    work()
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    return peak
