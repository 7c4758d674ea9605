"""Copilot CLI tells a hook nothing of what the agent said, and writes its transcript a moment late."""

import json
import os
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

from oddflow.engine.request import MAX_TEXT_BYTES

_LONGEST_WAIT = 3
_GLANCE = 0.02


def last_message(transcript: Path, moment: str) -> str:
    """Once the transcript has caught up with that moment, which is in ISO 8601."""
    deadline = time.monotonic() + _LONGEST_WAIT
    entries = _last_entries(transcript)
    while not (entries and str(entries[-1].get("timestamp")) >= moment) and time.monotonic() < deadline:
        time.sleep(_GLANCE)
        entries = _last_entries(transcript)
    said = [entry.get("data") or {} for entry in entries if entry.get("type") == "assistant.message"]
    if not said:
        return ""
    return str(said[-1].get("content") or "")


def _last_entries(transcript: Path) -> list[dict[str, Any]]:
    entries = []
    with suppress(OSError), transcript.open("rb") as file:
        file.seek(max(file.seek(0, os.SEEK_END) - MAX_TEXT_BYTES, 0))
        for line in file:
            with suppress(ValueError):  # the first or the last may be cut
                entries.append(json.loads(line))
    return [entry for entry in entries if isinstance(entry, dict)]
