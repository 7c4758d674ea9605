"""Where a hook's project, sockets and notes are. Every hook call imports this."""

import os
import stat
import sys

from oddflow.agents.clients import CLIENTS, Client
from oddflow.folders import working_folder

_OUR_VARIABLES = ("ODDFLOW_", "PG", "PYTHON", "SSL_", "KRB5", "LD_", "DYLD_")
_COMMON_VARIABLES = {
    "HOME",
    "PATH",
    "TMPDIR",
    "XDG_RUNTIME_DIR",
    *(client.home_variable[0] for client in CLIENTS.values()),
}
_MARKS = ("oddflow.toml", "canon/transitions.md", *(client.settings for client in CLIENTS.values()))
_LONGEST_BASE = 64  # a socket's whole path may have only about a hundred bytes


def project_folder(client: Client | None = None) -> str:
    """The nearest folder that is set up for oddflow, else the repository, from where the client was started."""
    start = os.path.realpath((client and os.environ.get(client.project_variable)) or working_folder())
    home = os.path.realpath(os.path.expanduser("~"))
    above = [folder for folder in _upwards(start) if folder == start or folder != home]  # its settings are no project's
    for folder in above:
        if _is_set_up(folder):
            return folder
        main = main_worktree(folder)
        if main:  # a new worktree lacks what is not committed
            return next(filter(_is_set_up, _upwards(main + start.removeprefix(folder), main)), folder)
    return next((folder for folder in above if os.path.exists(f"{folder}/.git")), start)


def main_worktree(folder: str) -> str | None:
    """The repository's first worktree, if this folder is the top of another."""
    try:
        with open(f"{folder}/.git", errors="surrogateescape") as file:
            own = file.read().removeprefix("gitdir:").strip()
    except OSError:
        return None
    main, found, _ = os.path.realpath(os.path.join(folder, own)).rpartition("/.git/worktrees/")
    return main if found else None


def _upwards(folder: str, last: str = "/") -> list[str]:
    found = [folder]
    while found[-1] not in (last, "/"):
        found.append(os.path.dirname(found[-1]))
    return found


def _is_set_up(folder: str) -> bool:
    """Or was so when an agent last worked there: it may have removed every other sign."""
    return any(os.path.exists(f"{folder}/{mark}") for mark in _MARKS) or os.path.exists(rules_file(folder))


def notes_folder() -> str:
    return os.environ.get("ODDFLOW_HOOK_NOTES", "").strip() or os.path.expanduser("~/.oddflow/hooks")


def rules_file(project: str) -> str:
    return f"{notes_folder()}/folders{project}/.rules"


def private_folder() -> str:
    """A folder that no other user can enter, for sockets."""
    base = os.environ.get("XDG_RUNTIME_DIR", "")
    is_usable = os.path.isabs(base) and len(os.fsencode(base)) <= _LONGEST_BASE and os.access(base, os.W_OK)
    folder = f"{base if is_usable else '/tmp'}/oddflow-{os.getuid()}"
    os.makedirs(folder, 0o700, exist_ok=True)
    found = os.lstat(folder)
    if not stat.S_ISDIR(found.st_mode) or found.st_uid != os.getuid() or found.st_mode & 0o077:
        raise PermissionError(f"{folder} is not private to you. Remove it, or set XDG_RUNTIME_DIR to a folder of yours")
    return folder


def relevant_environment() -> dict[str, str]:
    """The variables that can bear on an answer. A resident process is given these and no others."""
    return {
        name: value
        for name, value in sorted(os.environ.items())
        if name.startswith(_OUR_VARIABLES) or name in _COMMON_VARIABLES or name.upper().endswith("_PROXY")
        if name != "ODDFLOW_WORKFLOW"  # it comes with each call
    }


def identity() -> str:
    """All that a resident process must share with a call to answer it. The working folder is the project's."""
    return ascii((sys.prefix, __file__, os.getcwd(), relevant_environment()))
