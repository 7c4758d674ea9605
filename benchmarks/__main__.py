"""Run the benchmarks from the checkout: ``python -m benchmarks [NAME]...``. With no name, all of those below."""

import os
import sys
from importlib import import_module

from benchmarks.measure import missed
from oddflow.settings import VARIABLES

if __name__ == "__main__":
    for variable in VARIABLES.values():  # never the user's own ledger
        os.environ.pop(variable, None)
    for name in sys.argv[1:] or ("accuracy", "engine", "flow", "audits", "hook", "ledger", "faults"):
        print(f"\n== {name}", flush=True)
        import_module(f"benchmarks.{name}").main()
    print(f"\nBars missed: {len(missed)}.")
