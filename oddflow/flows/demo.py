"""A scripted agent that is blocked, reads the gaps, answers them, and reaches completion."""

from collections.abc import Callable
from uuid import UUID

from prefect import State, flow, get_client, task
from prefect.runtime import flow_run

from oddflow.errors import TransitionBlocked
from oddflow.flows.gate import gate
from oddflow.flows.guard import only_in

Say = Callable[..., None]

_ANSWERS = {
    "problem_defined": "Problem: webhooks are lost when a customer's endpoint is down.",
    "constraints_reviewed": "Constraints reviewed: payloads may be kept for 72 hours at most.",
    "world_prior_cited": "Analogue: the retry queue of a mail server.",
    "house_install_cited": "Install: services/notifier, read end to end.",
    "house_canon_cited": "No house canon.",
    "decisions_locked": "Decided: a retry table with exponential backoff.",
    "dod_defined": "Done when an hour's outage loses no delivery.",
    "irreversibility_assessed": "Nothing irreversible, as it sits behind a flag.",
    "constraints_satisfied": "Constraints met: rows expire after 72 hours.",
    "dod_met": "All criteria met: 500 of 500 deliveries survived the outage.",
    "artifacts_present": "Evidence: the test run in reports/outage.txt.",
}


def _cross(request: str, to: str, say: Say) -> None:
    say(f"Agent: {request}")
    try:
        say(f"Gate:  {gate(request, to=to).explain()}", "")
    except TransitionBlocked as blocked:
        say(f"Gate:  {blocked}", "")
        _cross(" ".join([request, *(_ANSWERS[name] for name in blocked.verdict.missing)]), to, say)


@task
@only_in("execution")
def build() -> str:
    return "Work:  built the retry queue, in a task that runs only in execution."


def run_demo(say: Say) -> tuple[str, list[State[object]]]:
    """The flow run's id and its states."""

    @flow(name="oddflow-demo")
    def agent() -> str:
        _cross(f"Ready to plan. {_ANSWERS['problem_defined']}", "planning", say)
        _cross("Ready to build.", "execution", say)
        say(build(), "")
        _cross("Ship it.", "completion", say)
        return str(flow_run.id)

    run_id = agent()
    with get_client(sync_client=True) as client:
        return run_id, client.read_flow_run_states(UUID(run_id))
