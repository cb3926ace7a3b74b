"""Naming a test by a part of its name."""

from collections.abc import Iterable, Sequence

from shadertrial.errors import Error

SUFFIXES = ("", ".test", ".yaml", ".test.yaml", ".hlsl")
_MOST_NAMED = 5


def names_ending(names: Iterable[str], end: str) -> list[str]:
    """The names whose last folders and file are `end`. The extension is optional."""
    endings = tuple(f"/{end}{suffix}" for suffix in SUFFIXES)
    return [name for name in names if f"/{name}".endswith(endings)]


def names_containing(names: Sequence[str], part: str) -> list[str]:
    """The names that have the part. Case is ignored if none has it as it is written."""
    return [name for name in names if part in name] or [name for name in names if part.lower() in name.lower()]


def ambiguous(part: str, names: Sequence[str], advice: str = "name one") -> Error:
    examples = "such as " if len(names) > _MOST_NAMED else ""
    return Error(f"{part} matches {len(names)} tests, {examples}{', '.join(names[:_MOST_NAMED])}; {advice}")
