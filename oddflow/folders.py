"""The working folder, which can be deleted under a running process. Every hook call imports this."""

import os

from oddflow.errors import ConfigurationError


def working_folder() -> str:
    try:
        return os.getcwd()
    except FileNotFoundError:
        raise ConfigurationError(
            "The working folder has been deleted, and the project's canon and proofs are looked for from there. "
            "Change to the project's folder, even if it has been made anew, and try again."
        ) from None


def absolute(path: str | os.PathLike[str]) -> str:
    """Only a relative path needs the working folder."""
    return os.fspath(path) if os.path.isabs(path) else os.path.join(working_folder(), path)
