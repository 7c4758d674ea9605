"""A workflow's entries form a hash chain. No SQL here.

An erasure leaves each entry's hash as it was, so the chain and old checkpoints still hold. That hash can no longer be
checked, so the erasure's own entry, later in the same chain, holds a seal over what it left of each.
"""

import hashlib
import json
from collections.abc import Iterator

from oddflow.ledger.schema import MIGRATED
from oddflow.workflow.row import Row, WorkflowKey, WorkflowRow

MALFORMED = (ValueError, LookupError, TypeError, AttributeError)
"""What reading an altered row may raise."""

_encode = json.JSONEncoder(sort_keys=True, default=repr, check_circular=False).encode


def link(previous: str | None, table: str, row: Row) -> str:
    """An entry's hash. Nulls are left out, so that a migration can add a column without breaking old chains."""
    content = {name: value for name, value in row.items() if value is not None}
    content.pop("hash", None)
    if content.get("migrated"):
        content = {name: value for name, value in content.items() if name not in MIGRATED}
    return hashlib.sha256(_encode([previous, table, content]).encode()).hexdigest()


def seal(previous: str | None, table: str, row: Row) -> str:
    return link(previous, table, {**row, "erasure_id": None, "was": row["hash"]})


def entry_name(table: str, row: Row) -> str:
    return f"{table.removesuffix('s')} {row['id']}"


class Chain:
    """Takes one workflow's entries in their order, and collects a sentence on each piece of ``damage``."""

    def __init__(self, key: WorkflowKey) -> None:
        self.folded = WorkflowRow(*key)
        self.damage: list[str] = []
        self._unsealed: dict[str, tuple[int, str]] = {}
        """For each entry that says it was erased: by which erasure, still to come, and the seal that this must hold."""

    def take(self, table: str, row: Row) -> None:
        folded = self.folded
        seq = row["seq"] if isinstance(row["seq"], int) else 0  # SQLite lets any column hold anything
        try:
            if seq > folded.seq + 1:
                self.damage.append(
                    f"entries {folded.seq + 1} to {seq - 1}, before {entry_name(table, row)}, are missing"
                )
            elif seq > folded.seq and row["erasure_id"] is not None:
                self._unsealed[entry_name(table, row)] = row["erasure_id"], seal(folded.hash, table, row)
            elif seq <= folded.seq or row["hash"] != link(folded.hash, table, row):
                raise ValueError
            if row.get("action") == "erasure":
                self.damage += self._broken_seals(row)
            self.folded = folded.after(table, row)
        except MALFORMED:
            self._unsealed.pop(entry_name(table, row), None)
            self.damage.append(f"{entry_name(table, row)} was altered")
            self.folded = folded._replace(seq=max(seq, folded.seq), hash=row["hash"])

    def end(self, stored: WorkflowRow | None) -> None:
        """``stored`` is the workflow's row in ``workflows``."""
        self.damage += (f"{name} was altered: no erasure on record accounts for it" for name in self._unsealed)
        if stored is None:
            self.damage += ["its row in workflows is missing"] if self.folded.seq else []
        elif isinstance(stored.seq, int) and stored.seq > self.folded.seq:
            self.damage.append(f"entries {self.folded.seq + 1} to {stored.seq}, the last of the chain, are missing")
        elif not self.damage and stored != self.folded:
            changed = [
                name for name, one, other in zip(WorkflowRow._fields, stored, self.folded, strict=True) if one != other
            ]
            self.damage.append(f"its row in workflows does not follow from its entries ({', '.join(changed)})")

    def _broken_seals(self, erasure: Row) -> Iterator[str]:
        for name, sealed in json.loads(erasure["seals"] or "{}").items():
            is_erased_again = name in self._unsealed and self._unsealed[name][0] != erasure["id"]
            if not is_erased_again and self._unsealed.pop(name, None) != (erasure["id"], sealed):
                yield f"{name} was altered after its erasure"
