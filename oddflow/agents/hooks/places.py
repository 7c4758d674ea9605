"""Where a hook's project, sockets and notes are. Every hook call imports this."""

import os
import stat
import sys

from oddflow.agents.clients import CLIENTS, Client
from oddflow.folders import working_folder

_OUR_VARIABLES = ("ODDFLOW_", "PG", "PYTHON", "SSL_", "KRB5", "LD_", "DYLD_")
_COMMON_VARIABLES = {"HOME", "PATH", "XDG_RUNTIME_DIR", *(client.home_variable[0] for client in CLIENTS.values())}
_LONGEST_BASE = 64  # a socket's whole path may have only about a hundred bytes


def project_folder(client: Client) -> str:
    """The nearest folder that is set up for oddflow, else the repository, from where the client was started."""
    start = os.path.realpath(os.environ.get(client.project_variable) or working_folder())
    above = [start]
    while above[-1] != (parent := os.path.dirname(above[-1])):
        above.append(parent)
    home = os.path.realpath(os.path.expanduser("~"))
    above = [folder for folder in above if folder == start or folder != home]  # its settings are no project's
    for marks in (("oddflow.toml", "canon/transitions.md", *(each.settings for each in CLIENTS.values())), (".git",)):
        for folder in above:
            if any(os.path.exists(f"{folder}/{mark}") for mark in marks):
                return folder
    return start


def private_folder() -> str:
    """A folder that no other user can enter, for sockets and for notes on the turn in progress."""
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
