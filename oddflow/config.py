"""``oddflow.toml``: what the operator decides for a project. Canon may come from a URL, so commands live here."""

import os
import shlex
import stat
import tomllib
from functools import lru_cache
from pathlib import Path
from typing import Annotated, Self

from pydantic import BaseModel, ConfigDict, Field, PrivateAttr, ValidationError, field_validator, model_validator

from oddflow.errors import ConfigurationError
from oddflow.folders import working_folder
from oddflow.settings import VARIABLES

FILE_NAME = "oddflow.toml"
DEFAULT_TIMEOUT = 600.0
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


class ProofSetting(Section):
    run: Annotated[list[str], Field(min_length=1)] | None = None
    """A program and its arguments. No shell reads them."""
    call: str | None = None
    """A function, as ``package.module:name``."""
    timeout: float = Field(DEFAULT_TIMEOUT, gt=0, le=86_400)

    @model_validator(mode="after")
    def _names_one_thing(self) -> Self:
        if (self.run is None) == (self.call is None):
            raise ValueError('give either run = ["program", "argument"] or call = "module:function"')
        if self.run and (not self.run[0].strip() or any("\0" in argument for argument in self.run)):
            raise ValueError("run must begin with a program, and hold no NUL character")
        if self.call is not None:
            module, _, name = self.call.partition(":")
            if not all(part.isidentifier() for part in (*module.split("."), *name.split("."))):
                raise ValueError('write call as "module:function"')
        return self

    def __str__(self) -> str:
        return self.call or shlex.join(self.run or ())


class AgentSettings(Section):
    observe_only: bool = False
    """Stop nothing, and record all that would have been stopped."""
    reading_commands: list[str] = []
    """Further shell commands that only read, each by its first words."""


class Config(Section):
    """Each field is a table of the file."""

    proofs: dict[str, ProofSetting] = {}
    """By the id of a prerequisite."""

    agents: AgentSettings = AgentSettings()

    _file: Path | None = PrivateAttr(None)

    @property
    def file(self) -> Path | None:
        """``None`` if the project has none."""
        return self._file

    @field_validator("proofs")
    @classmethod
    def _spelt_as_in_canon(cls, proofs: dict[str, ProofSetting]) -> dict[str, ProofSetting]:
        lowered = {name.strip().lower(): proof for name, proof in proofs.items()}
        if len(lowered) < len(proofs):
            raise ValueError("two ids differ only in letter case or spacing, so keep one")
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
    if file and file.parent.stat().st_mode & stat.S_ISVTX and file.lstat().st_uid not in (0, os.getuid()):
        raise ConfigurationError(
            f"Another user put {file} in a shared folder, and it can run commands. "
            "If you trust it, name it in ODDFLOW_CONFIG."
        )
    return file


def read_config(start: Path | None = None) -> Config:
    """The file of ``find_config`` as it is now, or the defaults if there is none."""
    file = find_config(start)
    if file is None:
        return _defaults()
    try:
        with file.open("rb") as stream:
            return _parse(file, stream.read(_MOST_BYTES + 1))
    except OSError as error:
        raise ConfigurationError(f"The settings in {file} cannot be read: {error.strerror}.") from None


_defaults = lru_cache(maxsize=1)(Config)


@lru_cache(maxsize=8)
def _places(start: Path) -> tuple[Path, ...]:
    """Kept, since every request looks, and to build the paths costs more than to look at them."""
    return tuple(folder / FILE_NAME for folder in (start, *start.parents))


@lru_cache(maxsize=8)
def _parse(file: Path, content: bytes) -> Config:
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
