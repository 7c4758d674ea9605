"""The crossing whose proofs a job runs."""

from oddflow.canon.model import Canon, Transition
from oddflow.config import FILE_NAME, Config
from oddflow.errors import ConfigurationError, InvalidRequest


def crossing_to_prove(canon: Canon, settings: Config, to: str | None) -> Transition:
    """The one that ends the work, unless ``to`` names another. Of several with the same proofs, any will do."""

    def proofs_of(row: Transition) -> frozenset[str]:
        return frozenset(settings.proofs.keys() & row.prerequisites)

    rows = _candidates(canon, to)
    provable = [row for row in rows if proofs_of(row)]
    if not provable:
        raise ConfigurationError(
            f"The base's {FILE_NAME} has no proof for {_keys(rows)}, so there is nothing to run. "
            "Add one there, or name another crossing with --to."
        )
    if len(set(map(proofs_of, provable))) > 1:
        raise InvalidRequest(f"It is unclear whose proofs to run: those of {_keys(provable)}. Name one with --to.")
    return provable[0]


def _candidates(canon: Canon, to: str | None) -> list[Transition]:
    if to is None:
        rows = [row for row in canon.transitions if row.kind == "forward" and canon.is_final(row.to_mode)]
        if not rows:
            raise InvalidRequest("No crossing of canon ends the work. Name the one to prove with --to.")
        return rows
    name = to.strip().lower()
    rows = [row for row in canon.transitions if row.key == name]
    rows = rows or [row for row in canon.transitions if row.to_mode == name]
    if not rows:
        raise InvalidRequest(f"Canon has no crossing to {to!r}. Name one of {_keys(list(canon.transitions))}.")
    return rows


def _keys(rows: list[Transition]) -> str:
    return " or ".join(row.key for row in rows)
