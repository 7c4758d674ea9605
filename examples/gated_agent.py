"""A pydantic-ai agent that may write only in execution, and answer only once the work is complete.

It needs the extra ``agent``. In a project with a canon (``oddflow init --starter coding``):

python gated_agent.py PROVIDER:MODEL "Logins take nine seconds."
"""

import sys
from pathlib import Path

from prefect import flow
from pydantic_ai import Agent, Tool
from pydantic_ai.models import Model

from oddflow.pydantic_ai import Gated


def read_file(path: str) -> str:
    return _in_project(path).read_text()


def write_file(path: str, content: str) -> None:
    _in_project(path).write_text(content)


def _in_project(path: str) -> Path:
    return Path(path).resolve().relative_to(Path.cwd())


def coder(model: Model | str) -> Agent:
    tools = [Tool(read_file, metadata={"oddflow": "read"}), Tool(write_file, metadata={"oddflow": "write"})]
    return Agent(model, tools=tools, capabilities=[Gated()], retries={"output": 3})


@flow(log_prints=True)
def gated_agent(model: str, job: str) -> None:
    print(coder(model).run_sync(job).output)


if __name__ == "__main__":
    gated_agent(*sys.argv[1:])
