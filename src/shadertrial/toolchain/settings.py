"""`shadertrial.toml`: the settings that last from one command to the next."""

import os
import re
from pathlib import Path
from typing import Annotated

import msgspec
from msgspec import Struct

from shadertrial.errors import InputError

FILE_NAME = "shadertrial.toml"
STORE_FOLDER = ".shadertrial"
_DEFAULT_STORE = f"{STORE_FOLDER}/results.db"


class _Table(Struct, frozen=True, kw_only=True, rename="kebab", forbid_unknown_fields=True):
    pass


class FeatureRule(_Table, frozen=True, kw_only=True):
    """Adds lit features to each configuration whose facts match. docs/settings.md lists the facts."""

    add: tuple[str, ...]
    """Feature names; `{x}` stands for the text of the group named x."""
    when: dict[str, str] = {}
    """For each fact, a regular expression that must be found in it."""

    def check(self) -> None:
        """Raises `ValueError` for a malformed pattern, or a name that no group defines."""
        try:
            groups = {name: "" for pattern in self.when.values() for name in re.compile(pattern).groupindex}
            for template in self.add:
                template.format_map(groups)
        except re.error as error:
            raise ValueError(f"malformed pattern {error.pattern!r}: {error}") from None
        except KeyError as error:
            raise ValueError(f"no pattern of the rule has a group named {error}") from None


class Workflow(_Table, frozen=True, kw_only=True):
    """The lit features that the name of a CI workflow stands for."""

    name: str
    features: tuple[str, ...]
    aliases: tuple[str, ...] = ()


class Settings(_Table, frozen=True, kw_only=True):
    """Each key is the default for the flag of the same name."""

    compilers: tuple[str, ...] = ()
    devices: tuple[str, ...] = ()
    features: tuple[str, ...] = ()
    golden_images: str | None = None
    store: str | None = None
    workers: Annotated[int, msgspec.Meta(ge=1)] | None = None
    timeout: Annotated[float, msgspec.Meta(ge=0)] | None = None
    pass_environment: tuple[str, ...] = ()
    """More variables for tests, compilers and drivers to get; `*` is a wildcard."""
    feature_rules: tuple[FeatureRule, ...] = ()
    workflows: tuple[Workflow, ...] = ()
    directory: str = "."
    """Where relative paths start: the folder of the settings file."""

    def path(self, value: str) -> Path:
        return Path(self.directory, os.path.expanduser(value))  # noqa: PTH111 (keeps an unknown ~user as it is)

    def store_path(self, flag: Path | None = None) -> Path:
        """The results database: the flag's, else the settings', else the default one."""
        return flag or self.path(self.store or _default_store(Path(self.directory).absolute()))


def load_settings(start: Path | None = None) -> Settings:
    """Read the nearest settings file in or above `start`, by default the working directory."""
    start = (start or Path()).absolute()
    for directory in (start, *start.parents):
        path = directory / FILE_NAME
        if path.is_file():
            try:
                settings = msgspec.toml.decode(path.read_text("utf-8-sig"), type=Settings)
                for rule in settings.feature_rules:
                    rule.check()
            except UnicodeDecodeError:
                raise InputError("TOML must be UTF-8; save the file again in that encoding", path) from None
            except ValueError as error:
                raise InputError(str(error), path) from None
            return msgspec.structs.replace(settings, directory=str(directory / settings.directory))
    return Settings(directory=str(start))


def _default_store(start: Path) -> str:
    """Without a settings file, the nearest store that a Git checkout has already, so that `cd` loses no result."""
    folders = [start] if os.path.lexists(start / FILE_NAME) else [start, *start.parents]
    top = next((place for place, folder in enumerate(folders) if os.path.lexists(folder / ".git")), 0)
    stores = (str(folder / _DEFAULT_STORE) for folder in folders[: top + 1])
    return next(filter(os.path.isfile, stores), _DEFAULT_STORE)
