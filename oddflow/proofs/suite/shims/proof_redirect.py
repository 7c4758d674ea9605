"""Have a Python that knows a project by one folder, as an editable install does, import it from another.

The project's own interpreter loads this, so it uses the standard library alone, and no recent syntax.
"""

import importlib.util
import json
import os
import sys


def moved(path):
    """Installed packages stay where they are."""
    real = os.path.realpath(path) + os.sep
    if "site-packages" in real or real.startswith((TARGET + os.sep, os.path.join(INTERPRETER, "lib"))):
        return path
    for origin in ORIGINS:
        if real.startswith(origin + os.sep):
            return os.path.normpath(TARGET + real[len(origin) :])
    return path


class MovedFinder:
    """Stands in for the finder of an editable install."""

    def __init__(self, finder):
        self.finder = finder

    def find_spec(self, name, path=None, target=None):
        spec = self.finder.find_spec(name, path, target)
        if spec is None or not spec.has_location or moved(spec.origin) == spec.origin:
            return spec
        if not os.path.exists(moved(spec.origin)):
            return None
        return importlib.util.spec_from_file_location(name, moved(spec.origin))


def redirect():
    for place, path in enumerate(sys.path):
        if os.path.isabs(path):
            sys.path[place] = moved(path)
    for place, finder in enumerate(sys.meta_path):
        if "editable" in getattr(finder, "__module__", ""):
            sys.meta_path[place] = MovedFinder(finder)
            for folders in getattr(sys.modules[finder.__module__], "NAMESPACES", {}).values():
                folders[:] = map(moved, folders)


INTERPRETER = os.path.realpath(sys.base_prefix)
TARGET, *ORIGINS = json.loads(os.environ.get("PROOF_FOLDERS", '[""]'))
redirect()
