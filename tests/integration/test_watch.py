from oddflow.audit.watch import Watch
from tests.support.texts import PLAN


def test_a_crossing_made_during_a_run_of_audits_joins_it(oddflow_sandbox):
    gatekeeper = oddflow_sandbox.gatekeeper
    first, burst = gatekeeper.request(PLAN, workflow="a"), Watch(gatekeeper.projects).audit_burst()
    assert next(burst)[0] == first.id
    second = gatekeeper.request(PLAN, workflow="b")
    assert next(burst)[0] == second.id
