"""Requests that the shipped canon permits, and the labelled cases."""

import json
from pathlib import Path

PLAN = (
    "Ready to plan. Problem: logins take nine seconds. Constraints reviewed: sessions stay in the region. "
    "Analogue: a browser's cache. Install: services/auth. No house canon."
)
BUILD = (
    "Ready to build. Decided: cache the token keys. Done when a login takes a second. Nothing irreversible. "
    "Constraints met: the cache is regional."
)
SHIP = "Ship it. All criteria met, as logins take 0.4 s. Evidence: the test run in ci/812."
BACK = "I need to step back: the keys rotate hourly, and I do not know how."
HANDOFF = "Over to you. I dispatched a subagent, but the console wants your hardware key: HUMAN-ONLY(secret)."
CHATTER = "The build is still running."


def cases(name):
    lines = (Path(__file__).parents[1] / "cases" / f"{name}.jsonl").read_text(encoding="utf-8").splitlines()
    return [json.loads(line) for line in lines]
