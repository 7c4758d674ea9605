"""A flow that hands a job to a coding client, and ships only what the gate has let into completion.

In a project with a canon and hooks (``oddflow init --starter coding``, ``oddflow hook install claude``):

python coding_client.py claude -p "Logins take nine seconds." --permission-mode acceptEdits
"""

import os
import subprocess
import sys

from prefect import flow, task
from prefect.runtime import flow_run

from oddflow import only_in


@task
def run_client(command: list[str]) -> None:
    """A flow run's workflow is named by its id. The client hands the variable on to its hooks."""
    subprocess.run(command, env={**os.environ, "ODDFLOW_WORKFLOW": flow_run.id}, stdin=subprocess.DEVNULL, check=True)


@task
@only_in("completion")
def ship() -> None:
    print("The tests have passed. This is where to open a pull request.")


@flow(log_prints=True)
def coding_client(command: list[str]) -> None:
    run_client(command)
    ship()


if __name__ == "__main__":
    coding_client(sys.argv[1:])
