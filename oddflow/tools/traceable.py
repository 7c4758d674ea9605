"""The commands whose effects lie in the repository, where they can be seen: git's own, tests, linters and formatters.

After any other, a proof's earlier pass may no longer hold, though the files are the same.
"""

import re
from collections.abc import Collection

from oddflow.tools.bookkeeping import is_scratch, keeps_books
from oddflow.tools.shell import Command, Script
from oddflow.tools.wrappers import essential

_CHECK = r"(?:test|lint|fmt|format|check|typecheck|type-check|vet)(?:[:_-][\w:-]+)?"
_TRACEABLE = re.compile(
    r"git (?:checkout|switch|branch|merge|rebase|pull|cherry-pick|revert|reset|restore|stash|mv|rm|worktree|remote)"
    r"|gh pr (?:checkout|merge|close)"
    rf"|(?:go|cargo|deno|mix|dotnet|make|just|task|(?:mise|npm|pnpm|yarn|bun)(?: run)?) {_CHECK}"
    r"|(?:(?:uv run|poetry run|npx|bunx|python3? -m) )?"
    r"(?:pytest|jest|vitest|mypy|pyright|ruff|black|flake8|eslint|prettier|biome|tsc|gofmt|golangci-lint)"
)


def is_traceable(script: Script, also_reading: Collection[str] = ()) -> bool:
    if script.obscure or not all(map(is_scratch, script.outputs)):
        return False
    return all(keeps_books(command, also_reading) or _is_listed(command) for command in script.commands)


def _is_listed(command: Command) -> bool:
    texts = [word.text for word in essential(command.words)]
    return any(_TRACEABLE.fullmatch(" ".join(texts[:length])) for length in range(1, 5))
