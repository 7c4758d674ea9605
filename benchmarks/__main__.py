"""Run the benchmarks from the checkout: ``python -m benchmarks [NAME]...``. With no name, all of those below."""

import os
import subprocess
import sys
from importlib import import_module

from benchmarks.measure import missed
from oddflow.settings import VARIABLES

if __name__ == "__main__":
    for variable in VARIABLES.values():  # never the user's own ledger
        os.environ.pop(variable, None)
    match sys.argv[1:] or [
        "accuracy",
        "engine",
        "flow",
        "audits",
        "hook",
        "service",
        "frameworks",
        "suite",
        "ledger",
        "faults",
    ]:
        case [name]:
            print(f"\n== {name}", flush=True)
            import_module(f"benchmarks.{name}").main()
            print(f"Bars missed: {len(missed)}.")
        case names:
            # A process each: Prefect reads its server's address once, and the engine remembers the words it has read.
            for name in names:
                subprocess.run([sys.executable, "-m", "benchmarks", name], check=True)
