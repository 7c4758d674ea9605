"""Python loads this as it starts, after it has read its ``.pth`` files."""

import os
import sys
from importlib.machinery import PathFinder
from importlib.util import module_from_spec

import proof_redirect  # noqa: F401

here = os.path.dirname(__file__)
sys.path[:] = [path for path in sys.path if path != here]
hidden = PathFinder.find_spec("sitecustomize")
if hidden:
    sys.modules["sitecustomize"] = module_from_spec(hidden)
    hidden.loader.exec_module(sys.modules["sitecustomize"])
