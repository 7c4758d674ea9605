"""The repository's top-level folders that travel inside the wheel."""

from pathlib import Path

_PACKAGE = Path(__file__).parent
_ROOT = _PACKAGE / "_bundled" if (_PACKAGE / "_bundled").is_dir() else _PACKAGE.parent

CANON = _ROOT / "canon"
STARTERS = CANON / "starters"
DEPLOYMENTS = _ROOT / "deployments"
MIGRATIONS = _ROOT / "migrations"
