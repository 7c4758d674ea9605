"""Score your model as the agent auditor. It makes some 75 audits, at your provider's price.

python -m benchmarks.auditor PROVIDER:MODEL
"""

import sys
from collections import Counter
from tempfile import TemporaryDirectory

from oddflow import Gatekeeper
from oddflow.audit.auditor import Auditor
from oddflow.canon.tiers import minimal_canon
from oddflow.errors import AuditPending
from oddflow.settings import Settings
from oddflow.workflow.entries import Finding
from tests.support.texts import cases


def score(model: str) -> Counter[tuple[str, str]]:
    """For hollow and for ready requests, how often the model held, flagged or upheld. The heuristics do not count."""
    results: Counter[tuple[str, str]] = Counter()
    with TemporaryDirectory() as folder:
        gatekeeper = Gatekeeper(f"sqlite:///{folder}/ledger.db", minimal_canon())
        chosen = [case for case in cases("requests") if case["kind"] in ("hollow", "ready")]
        kinds = {gatekeeper.request(case["text"], to=case["transition"]).id: case["kind"] for case in chosen}
        for id, audit in Auditor(gatekeeper.projects, Settings(audit_model=model)).run():
            own = {
                each.severity for each in gatekeeper.ledger.entries(Finding, verdict_id=id, found_by=f"model:{model}")
            }
            results[kinds[id], "no answer" if isinstance(audit, AuditPending) else max(own, default="upheld")] += 1
    return results


if __name__ == "__main__":
    for (kind, outcome), number in sorted(score(sys.argv[1]).items()):
        print(f"{kind:8}{outcome:12}{number:4}")
