"""List a test proof's known failures in ``oddflow.toml``, and leave the rest of the file as it was written."""

import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import tomlkit

from oddflow.config import parse_config
from oddflow.files import replacing


def write_known_failures(file: Path, prerequisite: str, tests: Sequence[str]) -> None:
    """They take the place of any earlier list."""
    file = file.resolve()
    document: Any = tomlkit.parse("\n".join([*file.read_text(encoding="utf-8-sig").splitlines(), ""]))
    [name] = (name for name in document["proofs"] if name.strip().lower() == prerequisite)
    setting = document["proofs"][name]
    if tests:
        listed = tomlkit.array()
        listed.extend(sorted(tests))
        setting["known_failures"] = listed.multiline(True)
    else:
        setting.pop("known_failures", None)
    text = tomlkit.dumps(document)
    parse_config(file, text.encode())
    with replacing(file) as draft:
        draft.write(text)
        shutil.copymode(file, draft.name)
