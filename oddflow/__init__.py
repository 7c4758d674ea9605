"""Gate an AI agent's changes of mode in Prefect, and keep every verdict on record."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from oddflow.errors import (
    CanonError,
    CaptainRefused,
    CaptainTimeout,
    ConfigurationError,
    InvalidRequest,
    LedgerError,
    NotAllowed,
    OddflowError,
    PrefectUnreachable,
    TransitionBlocked,
    WorkUnfinished,
    WrongMode,
)

if TYPE_CHECKING:
    from oddflow.canon.model import Canon
    from oddflow.canon.tiers import load_canon
    from oddflow.engine.decision import evaluate
    from oddflow.engine.verdict import Verdict
    from oddflow.flows.block import GateSettings
    from oddflow.flows.captain import aask_captain, ask_captain
    from oddflow.flows.gate import agate, ascreen, gate, screen
    from oddflow.flows.only_in import only_in
    from oddflow.gatekeeper import Gatekeeper
    from oddflow.ledger.filters import Filter
    from oddflow.proofs.function import ProofResult
    from oddflow.proofs.prover import Claim
    from oddflow.workflow.asks import Ruling
    from oddflow.workflow.standing import Standing

__all__ = [
    "Canon",
    "CanonError",
    "CaptainRefused",
    "CaptainTimeout",
    "Claim",
    "ConfigurationError",
    "Filter",
    "GateSettings",
    "Gatekeeper",
    "InvalidRequest",
    "LedgerError",
    "NotAllowed",
    "OddflowError",
    "PrefectUnreachable",
    "ProofResult",
    "Ruling",
    "Standing",
    "TransitionBlocked",
    "Verdict",
    "WorkUnfinished",
    "WrongMode",
    "aask_captain",
    "agate",
    "ascreen",
    "ask_captain",
    "evaluate",
    "gate",
    "load_canon",
    "only_in",
    "screen",
]

# Prefect takes seconds to import, so each name is loaded on first use.
_MODULES = {
    "canon.model": ("Canon",),
    "canon.tiers": ("load_canon",),
    "engine.decision": ("evaluate",),
    "engine.verdict": ("Verdict",),
    "flows.block": ("GateSettings",),
    "flows.captain": ("aask_captain", "ask_captain"),
    "flows.gate": ("agate", "ascreen", "gate", "screen"),
    "flows.only_in": ("only_in",),
    "gatekeeper": ("Gatekeeper",),
    "ledger.filters": ("Filter",),
    "proofs.function": ("ProofResult",),
    "proofs.prover": ("Claim",),
    "workflow.asks": ("Ruling",),
    "workflow.standing": ("Standing",),
}


def __dir__() -> list[str]:
    return __all__


if not TYPE_CHECKING:  # or type checkers would accept any misspelt name

    def __getattr__(name: str) -> Any:
        for module, names in _MODULES.items():
            if name in names:
                globals()[name] = getattr(import_module(f"oddflow.{module}"), name)
                return globals()[name]
        raise AttributeError(f"module 'oddflow' has no attribute {name!r}")
