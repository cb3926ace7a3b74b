"""Home folders name their users, so what is meant for publishing has `~` in their place."""

import os
import re
from functools import cache
from pathlib import Path

_ANYONES_HOME = r"/(?:home|Users)/[\w.@+-]+|/root(?=/)|[A-Za-z]:[\\/]+Users[\\/]+(?:[\w.~ -]+(?=[\\/])|[\w.~-]+)"
_PATH_START = r"(?:(?<![\w.~])|(?<=-I)|(?<=-F[a-z]))"


def without_home(text: str) -> str:
    """Put `~` for this user's home folder, and for any other home folder in one of the usual places."""
    return _homes(_own_home()).sub("~", text) if may_name_home(text) else text


def without_homes(data: object) -> object:
    """Like `without_home`, for every text in the data of a JSON document."""
    if isinstance(data, str):
        return without_home(data) if "/" in data or "\\" in data else data
    if isinstance(data, dict):
        return {key: without_homes(value) for key, value in data.items()}
    return [without_homes(each) for each in data] if isinstance(data, list | tuple) else data


def around_own_home(argument: str) -> tuple[str, str] | None:
    """What comes before and after this user's home folder, if it starts the argument or follows `=` or `:`."""
    homes = "|".join(map(re.escape, _spellings(_own_home())))
    found = re.search(rf"(?:^|(?<=[=:]))(?:{homes})(?=$|/|{re.escape(os.sep)})", argument) if homes else None
    return (argument[: found.start()], argument[found.end() :]) if found else None


def module_may_name_home(module: bytes) -> bool:
    """Debug information has the sources' paths. DXIL keeps it in the part `ILDB`, where no search would find them."""
    return b"ILDB" in module or bool(_homes(_own_home(), start="").search(module.decode(errors="replace")))


def may_name_home(text: str) -> bool:
    """Whether the text could name a home folder. The check is quick, and also works on encoded JSON."""
    return any(name in text for name in _telling_names(_own_home()))


def _own_home() -> str:
    return os.path.expanduser("~")  # noqa: PTH111 (does not fail for a user without a home)


@cache
def _telling_names(own: str) -> set[str]:
    return {"/home/", "/root/", "Users", Path(own).name, Path(os.path.realpath(own)).name} - {""}


def _spellings(own: str) -> list[str]:
    spellings = {own, own.replace("\\", "/"), os.path.realpath(own)} if os.path.isabs(own) else set()  # noqa: PTH117
    # A container's user may have the root folder for a home.
    return sorted((each.rstrip("/\\") for each in spellings if each.strip("/\\")), key=len, reverse=True)


@cache
def _homes(own: str, start: str = _PATH_START) -> re.Pattern[str]:
    patterns = [rf"{re.escape(home)}(?![\w-]|\.\w)" for home in _spellings(own)]
    return re.compile(f"{start}(?:{'|'.join([*patterns, _ANYONES_HOME])})")
