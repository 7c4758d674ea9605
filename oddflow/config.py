"""``oddflow.toml``: what the operator decides for a project. Canon may come from a URL, so commands live here."""

import os
import shlex
import stat
import tomllib
from functools import lru_cache
from pathlib import Path, PurePath
from typing import Annotated, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    Field,
    PrivateAttr,
    ValidationError,
    field_validator,
    model_validator,
)

from oddflow.errors import ConfigurationError
from oddflow.folders import working_folder
from oddflow.settings import VARIABLES

FILE_NAME = "oddflow.toml"
DEFAULT_TIMEOUT = 600.0
TEST_PROOF = "tests_pass"
_MOST_BYTES = 1_000_000
_PLAINER = {
    "extra_forbidden": "oddflow has no such key. Check its spelling, and the table that it stands under",
    "model_type": "write a table, as in { key = value }",
    "dict_type": "write a table, as in { key = value }",
    "list_type": 'write a list, as in ["pytest", "-q"]',
}


class Section(BaseModel):
    """A misspelt key could switch a check off unnoticed, so none is ignored."""

    model_config = ConfigDict(frozen=True, extra="forbid", strict=True, defer_build=True)


def _checked_command(command: list[str]) -> list[str]:
    if not command[0].strip() or any("\0" in argument for argument in command):
        raise ValueError("run must begin with a program, and hold no NUL character")
    return command


def _checked_path(path: str) -> str:
    if not path.strip() or "\0" in path or PurePath(path).is_absolute() or ".." in PurePath(path).parts:
        raise ValueError("write a path that is relative, and holds no '..'")
    return path


_Command = Annotated[list[str], Field(min_length=1), AfterValidator(_checked_command)]
"""A program and its arguments. No shell reads them."""
_InnerPath = Annotated[str, AfterValidator(_checked_path)]


class SuiteSetting(Section):
    """One command that runs tests."""

    run: _Command
    folder: _InnerPath = "."
    junit: _InnerPath | None = None
    """A pattern for the JUnit files that the command writes, from its folder."""

    def __str__(self) -> str:
        if self.folder == ".":
            return shlex.join(self.run)
        return f"(cd {shlex.quote(self.folder)} && {shlex.join(self.run)})"


class ProofSetting(Section):
    run: _Command | None = None
    suites: Annotated[list[SuiteSetting], Field(min_length=1)] | None = None
    """Instead of ``run``, where a project has several suites of tests."""
    call: str | None = None
    """A function, as ``package.module:name``."""
    timeout: float = Field(DEFAULT_TIMEOUT, gt=0, le=86_400)
    tests: bool | None = None
    """Whether the command runs the project's tests, and so is judged on their earlier version too."""
    test_files: list[str] = []
    """Patterns as in ``.gitignore`` for further files that belong to the tests, or with ``!`` for ones that do not."""
    junit: _InnerPath | None = None
    known_failures: list[str] = []

    @model_validator(mode="after")
    def _names_one_thing(self) -> Self:
        named = self.model_fields_set & {"run", "suites", "call"}
        if len(named) != 1 and self.model_fields_set != {"timeout"}:
            raise ValueError('give either run = ["program", "argument"] or call = "module:function" or suites')
        if self.call is not None:
            module, _, name = self.call.partition(":")
            if not all(part.isidentifier() for part in (*module.split("."), *name.split("."))):
                raise ValueError('write call as "module:function"')
            if self.tests:
                raise ValueError("only a command can be a test proof, so give run and not call")
        if self.suites and self.junit:
            raise ValueError("give junit in the suite that writes it")
        if self.suites and self.tests is False:
            raise ValueError("suites are always a test proof, so leave tests out")
        return self

    @property
    def commands(self) -> list[SuiteSetting]:
        """What ``run`` or ``suites`` names."""
        if self.run:
            return [SuiteSetting(run=self.run, junit=self.junit)]
        return self.suites or []

    def runs_tests(self, prerequisite: str) -> bool:
        if self.tests is not None:
            return self.tests
        return bool(self.suites) or (prerequisite == TEST_PROOF and self.run is not None)

    def __str__(self) -> str:
        return self.call or "; ".join(map(str, self.commands))


class AgentSettings(Section):
    observe_only: bool = False
    """Stop nothing, and record all that would have been stopped."""
    reading_commands: list[str] = []
    """Further shell commands that only read, each by its first words."""


class Config(Section):
    """Each field is a table of the file."""

    proof_table: dict[str, ProofSetting] = Field({}, alias="proofs")
    """By the id of a prerequisite. A line that gives only a timeout is for a function that a caller passes."""

    agents: AgentSettings = AgentSettings()

    _file: Path | None = PrivateAttr(None)

    @property
    def file(self) -> Path | None:
        """``None`` if the project has none."""
        return self._file

    @property
    def proofs(self) -> dict[str, ProofSetting]:
        """The lines that name a proof."""
        return {name: proof for name, proof in self.proof_table.items() if proof.run or proof.suites or proof.call}

    def timeout_of(self, prerequisite: str) -> float:
        if prerequisite in self.proof_table:
            return self.proof_table[prerequisite].timeout
        return DEFAULT_TIMEOUT

    @field_validator("proof_table")
    @classmethod
    def _spelt_as_in_canon(cls, proofs: dict[str, ProofSetting]) -> dict[str, ProofSetting]:
        lowered = {name.strip().lower(): proof for name, proof in proofs.items()}
        if len(lowered) < len(proofs):
            raise ValueError("two ids differ only in letter case or spacing, so keep one")
        for name, proof in lowered.items():
            if (proof.test_files or proof.junit or proof.known_failures) and not proof.runs_tests(name):
                raise ValueError(f"test_files, junit and known_failures are for a test proof: give {name} tests = true")
        return lowered


def find_config(start: Path | None = None) -> Path | None:
    """The file that ``ODDFLOW_CONFIG`` names, else the nearest in or above ``start``, by default the working folder."""
    start = Path(working_folder()) if start is None else start
    if named := os.environ.get(VARIABLES["config"], "").strip():
        return start / Path(named).expanduser()
    if not start.is_dir():
        raise ConfigurationError(
            f"The project's folder {start} does not exist, so its proofs are unknown. "
            "Restore it, or name the settings in ODDFLOW_CONFIG."
        )
    file = next(filter(os.path.lexists, _places(start)), None)
    if file and _is_another_users(file):
        raise ConfigurationError(
            f"Another user put {file} in a shared folder, and it can run commands. "
            "If you trust it, name it in ODDFLOW_CONFIG."
        )
    return file


def _is_another_users(file: Path) -> bool:
    """Whether it lies in a folder where anyone may put files, and is not ours. Windows marks no such folder."""
    if os.name != "posix" or not file.parent.stat().st_mode & stat.S_ISVTX:
        return False
    return file.lstat().st_uid not in (0, os.getuid())


def read_config(start: Path | None = None) -> Config:
    """The file of ``find_config`` as it is now, or the defaults if there is none."""
    file = find_config(start)
    if file is None:
        return _defaults()
    try:
        with file.open("rb") as stream:
            return parse_config(file, stream.read(_MOST_BYTES + 1))
    except OSError as error:
        raise ConfigurationError(f"The settings in {file} cannot be read: {error.strerror}.") from None


_defaults = lru_cache(maxsize=1)(Config)


@lru_cache(maxsize=8)
def _places(start: Path) -> tuple[Path, ...]:
    """Kept, since every request looks, and to build the paths costs more than to look at them."""
    return tuple(folder / FILE_NAME for folder in (start, *start.parents))


@lru_cache(maxsize=8)
def parse_config(file: Path, content: bytes) -> Config:
    """The settings that ``file`` would give if it held ``content``. It need not exist."""
    if len(content) > _MOST_BYTES:
        raise ConfigurationError(f"{file} is over the limit of 1 MB.")
    try:
        config = Config.model_validate(tomllib.loads("\n".join(content.decode("utf-8-sig").splitlines())))
    except UnicodeDecodeError:
        raise ConfigurationError(f"{file} is not UTF-8 text. Save it as UTF-8.") from None
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise ConfigurationError(f"{file} is not valid TOML: {error}.") from None
    except ValidationError as error:
        fault = error.errors()[0]
        cause = _PLAINER.get(fault["type"], fault["msg"].removeprefix("Value error, "))
        raise ConfigurationError(f"{file}: {'.'.join(map(str, fault['loc']))}: {cause}.") from None
    config._file = file
    return config
