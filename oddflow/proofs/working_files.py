"""The files of a working folder: which of them are the code, and the tree that they make."""

import hashlib
import os
import re
import shutil
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

from oddflow.proofs import file_kinds, notebook
from oddflow.proofs.git import FILE, SUBMODULE, Git, GitFailed, Version
from oddflow.settings import VARIABLES

STAND_IN = b"oddflow keeps no copy of this file.\n"
"""Begins what a tree holds in place of a file that is large, unreadable or may be a secret."""
LEFTOVERS = "leftovers"
"""The note that lists the untracked files which runs of the tests have made."""

_LARGE = 4_000_000
_MOST_HASHED = 32_000_000
_LARGE_AMONG_MANY = 64_000
_STATUS = (
    *("status", "--porcelain=v2", "-z", "--branch", "--no-ahead-behind", "--no-renames"),
    *("--untracked-files=all", "--ignored=matching", "--ignore-submodules=all"),
)
_FIELDS_BEFORE_PATH = {"1": 8, "u": 10}
_UNUSUAL_ENTRY = re.compile(rf"\0([a-zS] \d+|. {SUBMODULE}) (\w+) \d\t([^\0]*)")
_ENTRY_PATH = re.compile(r"\t([^\0]*)")
_indexes: dict[Path, tuple[object, str]] = {}


@dataclass
class WorkingFiles:
    """Paths are from the top of the repository."""

    git: Git
    index: str = ""
    """As ``git ls-files`` lists it."""
    commit: str | None = None
    branch: str | None = None
    modified: list[str] = field(default_factory=list)
    untracked: list[str] = field(default_factory=list)
    left_out: list[str] = field(default_factory=list)
    """What is no part of the code: ignored files, installed packages and leftovers. A folder ends in a slash."""
    nested: dict[str, "WorkingFiles"] = field(default_factory=dict)
    """Submodules, and other repositories within this one."""

    @property
    def tracked(self) -> list[str]:
        return _ENTRY_PATH.findall(self.index)

    def repositories(self, prefix: str = "") -> Iterator[tuple[str, "WorkingFiles"]]:
        """This one and all within it, each with what to put before its paths."""
        yield prefix, self
        for path, files in self.nested.items():
            yield from files.repositories(f"{prefix}{path}/")

    def code(self) -> list[str]:
        """Of all those repositories. Some of the files may have been deleted."""
        return [prefix + path for prefix, files in self.repositories() for path in (*files.tracked, *files.untracked)]

    def surroundings(self) -> list[str]:
        """What all those repositories leave out."""
        return [prefix + path for prefix, files in self.repositories() for path in files.left_out]


def list_files(git: Git) -> WorkingFiles:
    with _index_without_blind_spots(git) as scratch:
        return _list(git, scratch)


def write_tree(git: Git) -> tuple[WorkingFiles, str]:
    """The tree that committing all of the code would make."""
    try:
        return _write_tree(git)
    except GitFailed:
        return _write_tree(git.writing_aside())


def _write_tree(git: Git) -> tuple[WorkingFiles, str]:
    with _index_without_blind_spots(git) as scratch:
        files = _list(git, scratch)
        return files, _write(files, scratch)


def stand_in(file: Path) -> bytes:
    """Changes whenever the file does, and costs no reading."""
    status = file.lstat()
    return STAND_IN + f"size {status.st_size}\nmodified {status.st_mtime_ns}\n".encode()


@contextmanager
def _index_without_blind_spots(git: Git) -> Iterator[Git]:
    """A copy of the index in which no file is assumed unchanged. What Git LFS would keep is thrown away with it."""
    with git.with_scratch_index() as (scratch, index):
        with suppress(FileNotFoundError):
            shutil.copy2(git.own / "index", index)
        count = int(git.environment.get("GIT_CONFIG_COUNT") or 0)
        lfs = {f"GIT_CONFIG_KEY_{count}": "lfs.storage", f"GIT_CONFIG_VALUE_{count}": str(index.with_name("lfs"))}
        scratch = scratch.given(GIT_CONFIG_COUNT=str(count + 1), **lfs)
        unusual = [(tag[0], path) for tag, _, path in _UNUSUAL_ENTRY.findall(_read_index(git))]
        assumed = [path for tag, path in unusual if tag.islower()]
        skipped = [path for tag, path in unusual if tag in "Ss"]
        if (git.own / "info/sparse-checkout").exists():
            skipped = [path for path in skipped if os.path.lexists(git.top / path)]
        scratch.feed("update-index", "--no-assume-unchanged", "-z", "--stdin", items=assumed)
        scratch.feed("update-index", "--no-skip-worktree", "-z", "--stdin", items=skipped)
        yield scratch


def _read_index(git: Git) -> str:
    """Git is asked again only when the index has changed."""
    try:
        digest = hashlib.sha1((git.own / "index").read_bytes(), usedforsecurity=False).digest()
    except FileNotFoundError:
        return ""
    known, listed = _indexes.get(git.own, (None, ""))
    if known != digest:
        listed = "\0" + os.fsdecode(git.raw("ls-files", "-z", "-v", "--stage"))
        if len(_indexes) > 32:
            _indexes.clear()
        _indexes[git.own] = digest, listed
    return listed


def _list(git: Git, scratch: Git) -> WorkingFiles:
    files = WorkingFiles(git, _read_index(git))
    others, ignored = [], []
    for item in scratch.items(*_STATUS):
        kind, rest = item.split(" ", 1)
        if kind == "?":
            others.append(rest)
        elif kind == "!":
            ignored.append(rest)
        elif kind in _FIELDS_BEFORE_PATH:
            path = item.split(" ", _FIELDS_BEFORE_PATH[kind])[-1]
            if rest[1] != "." and not file_kinds.is_by_product(path):
                files.modified.append(path)
        elif rest.startswith("branch.oid ") and not rest.endswith("(initial)"):
            files.commit = rest.split()[1]
        elif rest.startswith("branch.head ") and not rest.endswith("(detached)"):
            files.branch = rest.split()[1]
    _add_all_but_tracked(files, others, ignored)
    for tag, _, path in _UNUSUAL_ENTRY.findall(files.index):
        if tag.endswith(SUBMODULE):
            _add_nested(files, path)
    return files


def _add_all_but_tracked(files: WorkingFiles, untracked: list[str], ignored: list[str]) -> None:
    """A virtual environment is one thing, whether git ignores it, the files in it, or nothing."""
    marks = [path for path in (*untracked, *ignored) if path.endswith("/pyvenv.cfg")]
    environments = tuple(path.removesuffix("pyvenv.cfg") for path in marks)
    files.left_out += environments
    for path in ignored:
        if not path.startswith(environments):
            _add_ignored(files, path)
    _add_untracked(files, [path for path in untracked if not path.startswith(environments)])


def _add_ignored(files: WorkingFiles, path: str) -> None:
    """To ignore a test, or a file that steers the runner, does not hide it."""
    is_compiled = path.endswith(".js") and (files.git.top / path).with_suffix(".ts").exists()
    if (file_kinds.is_test_code(path) or file_kinds.loads_itself(path)) and not is_compiled:
        files.untracked.append(path)
    elif path.endswith("/") and file_kinds.is_among_tests(f"{Path(path).name}/"):
        for folder, _, names in os.walk(files.git.top / path):
            for name in names:
                _add_ignored(files, Path(folder, name).relative_to(files.git.top).as_posix())
    else:
        files.left_out.append(path)


def _add_untracked(files: WorkingFiles, paths: list[str]) -> None:
    leftovers = set(notebook.recall(files.git, LEFTOVERS) or ())
    logged = {path.rpartition("-")[0] for path in paths if file_kinds.is_database_log(path)}
    address = files.git.environment.get(VARIABLES["database_url"], "")
    installed = set()
    for path in paths:
        packages = file_kinds.dependency_folder(path)
        if file_kinds.is_by_product(path):
            continue
        if packages:
            installed.add(packages)
        elif path.endswith("/"):
            _add_nested(files, path.removesuffix("/"))
        elif path in leftovers or _may_be_the_ledger(path, logged, address):
            files.left_out.append(path)
        else:
            files.untracked.append(path)
    files.left_out += sorted(installed)


def _may_be_the_ledger(path: str, logged: set[str], address: str) -> bool:
    """It changes with every request, and a copy of it would outlive an erasure."""
    is_database = file_kinds.is_database(path) or file_kinds.is_database_log(path)
    return is_database or path in logged or address.endswith(f"/{path}")


def _add_nested(files: WorkingFiles, path: str) -> None:
    """Another worktree of the same repository is other work, wherever it lies."""
    git = Git.at(files.git.top / path, files.git.environment)
    if git and git.shared != files.git.shared:
        files.nested[path] = list_files(git)


def _write(files: WorkingFiles, scratch: Git) -> str:
    changed = [path for path in (*files.modified, *files.untracked) if path not in files.nested]
    linked = _now_behind_links(files)
    changed = [path for path in changed if path not in linked]
    scratch.stage(dict.fromkeys(linked))
    unkept = _not_to_be_kept(files, changed)
    kept = [path for path in changed if path not in unkept]
    scratch.feed("update-index", "--add", "--remove", "--replace", "-z", "--stdin", items=kept)
    versions = _stand_ins(scratch, sorted(unkept))
    for path, nested in files.nested.items():
        versions[path] = Version(SUBMODULE, _state_of(nested, aside="GIT_OBJECT_DIRECTORY" in scratch.environment))
    scratch.stage(versions)
    return scratch.text("write-tree", "--missing-ok")


def _now_behind_links(files: WorkingFiles) -> set[str]:
    """The tracked files whose folder has given way to a link. They are gone, but git refuses to look."""
    links = tuple(f"{path}/" for path in files.untracked if (files.git.top / path).is_symlink())
    return {path for path in files.modified if path.startswith(links)}


def _state_of(nested: WorkingFiles, *, aside: bool) -> str:
    """Its commit, or if its files differ from that, their tree. Either lies in the nested repository."""
    git = nested.git
    if aside:
        git = git.writing_aside()
    with _index_without_blind_spots(git) as scratch:
        tree = _write(nested, scratch)
    if nested.commit and tree == git.text("rev-parse", f"{nested.commit}^{{tree}}"):
        return nested.commit
    return tree


def _not_to_be_kept(files: WorkingFiles, changed: list[str]) -> set[str]:
    sizes = {}
    for path in changed:
        with suppress(OSError):
            status = (files.git.top / path).lstat()
            if stat.S_ISREG(status.st_mode):
                sizes[path] = status.st_size
    large = _LARGE
    if sum(size for size in sizes.values() if size <= _LARGE) > _MOST_HASHED:
        large = _LARGE_AMONG_MANY
    unkept = {path for path in files.untracked if path in sizes and file_kinds.may_be_secret(path)}
    for path, size in sizes.items():
        is_large = size > _LARGE or (size > large and not file_kinds.is_source(path))
        if is_large or not os.access(files.git.top / path, os.R_OK):
            unkept.add(path)
    return unkept


def _stand_ins(scratch: Git, paths: list[str]) -> dict[str, Version]:
    if not paths:
        return {}
    folder = Path(scratch.environment["GIT_INDEX_FILE"]).parent
    drafts = [folder / str(number) for number in range(len(paths))]
    for draft, path in zip(drafts, paths, strict=True):
        draft.write_bytes(stand_in(scratch.top / path))
    listed = b"\n".join(map(os.fsencode, drafts))
    ids = scratch.raw("hash-object", "-w", "--no-filters", "--stdin-paths", given=listed).decode().split()
    return {path: Version(FILE, id) for path, id in zip(paths, ids, strict=True)}
