"""An agent loop that feeds the gate's gap messages back to its model. It needs the extra ``agent``.

python examples/agent_loop.py PROVIDER:MODEL "Logins take nine seconds."
"""

import sys

from prefect import flow
from pydantic_ai import Agent

from oddflow import TransitionBlocked, Verdict, gate

TRIES = 3


def cross(agent: Agent, job: str, to: str) -> Verdict:
    """Let the model ask for a mode, and tell it what was missing, until it passes or runs out of tries."""
    reply = agent.run_sync(f"The job: {job}\nWrite your request to enter {to}.")
    for _ in range(TRIES - 1):
        try:
            return gate(reply.output, to=to)
        except TransitionBlocked as blocked:
            reply = agent.run_sync(str(blocked), message_history=reply.all_messages())
    return gate(reply.output, to=to)


@flow
def agent_loop(model: str, job: str) -> None:
    agent = Agent(model, instructions="You are a software agent. Claim only what you have really done.")
    for mode in ("planning", "execution"):
        print(cross(agent, job, mode).explain())


if __name__ == "__main__":
    agent_loop(*sys.argv[1:])
