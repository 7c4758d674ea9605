"""The operator's proofs: what ``oddflow.toml`` names, and the functions that a caller passes."""

import logging
from collections.abc import Iterable, Iterator
from functools import lru_cache, partial
from pathlib import Path

from oddflow.canon.model import Canon
from oddflow.config import FILE_NAME, Config
from oddflow.engine.proof import Proof
from oddflow.engine.proof_results import by_id, unused
from oddflow.engine.verdict import Verdict
from oddflow.errors import InvalidRequest
from oddflow.language.masking import mask
from oddflow.proofs import commands, functions
from oddflow.proofs.environment import environment_without
from oddflow.proofs.functions import Proofs
from oddflow.proofs.record import Source, recorded
from oddflow.proofs.repository import revision_of
from oddflow.workflow.row import WorkflowRow

logger = logging.getLogger("oddflow")


class Supplied:
    def __init__(self, canon: Canon, config: Config, passed: Proofs | None, secrets: Iterable[str | None] = ()) -> None:
        """``secrets`` are those that did not come from the environment, and that no command may find in it."""
        passed = by_id(passed, canon) if passed else {}
        if config.proofs and not canon.warning:
            _warn_once(unused(canon, config.proofs))
        for name, function in passed.items():
            if not callable(function):
                raise InvalidRequest(
                    f"The proof for {name} must be a function, not {type(function).__name__}. Do not call it."
                )
        self._config, self._passed, self._secrets = config, passed, secrets
        self.ids = config.proofs.keys() | passed.keys()
        self.configured = {name: mask(str(setting)) for name, setting in config.proofs.items()}

    def lost(self, head: WorkflowRow, verdict: Verdict) -> list[Proof]:
        """A workflow's proofs do not vanish with the working folder, or with the file: each then counts as unmet."""
        if self._config.file or not head.provable:
            return []
        cause = f"no {FILE_NAME} is found here, so the operator must restore it, or name it in ODDFLOW_CONFIG"
        names = [name for name in verdict.met if name in head.provable.split(",")]
        return [Proof(name, "command", f"in {FILE_NAME}", "error", cause) for name in names]

    def run(self, name: str) -> Iterator[Proof]:
        """A function adds to the file's proof, and does not replace it: no caller can loosen the project's rules."""
        environment = environment_without(self._secrets)
        if (setting := self._config.proofs.get(name)) and self._config.file:
            folder = self._config.file.parent
            start = partial(commands.run, setting.run) if setting.run else partial(commands.run_function, str(setting))
            run = partial(start, folder, environment, setting.timeout)
            kind: Source = "command" if setting.run else "function"
            yield recorded(name, kind, str(setting), run, revision_of(folder, environment))
        if name in self._passed:
            function = self._passed[name]
            run = partial(functions.call, function)
            yield recorded(name, "function", functions.name_of(function), run, revision_of(Path(), environment))


@lru_cache(maxsize=16)
def _warn_once(unused: tuple[str, ...]) -> None:
    """No error, since one file may serve several canons."""
    for name in unused:
        logger.warning(
            "%s has a proof for %s, which no transition of canon needs. Check its spelling.", FILE_NAME, name
        )


def none_supplied(name: str) -> Proof:
    advice = (
        f"No proof is configured, and words cannot meet it. The operator must put {name} = "
        f'{{ run = ["program", "argument"] }} under [proofs] in {FILE_NAME}, or pass proofs={{"{name}": function}}.'
    )
    return Proof(name, "required", "nothing", "error", advice)
