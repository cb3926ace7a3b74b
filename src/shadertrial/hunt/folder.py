"""A hunt's folder: its findings, and what a later hunt needs to go on from there."""

import re
from collections.abc import Mapping
from pathlib import Path

import msgspec
from msgspec import Struct

from shadertrial.errors import InputError
from shadertrial.hunt.causes import Cause
from shadertrial.writing import OutputFolder

_STATE_FILE = "hunt.json"
_LONGEST_NAME = 70
_OPERATORS = {
    "+": "add",
    "-": "subtract",
    "*": "multiply",
    "/": "divide",
    "%": "remainder",
    "/f": "divide",
    "%f": "fmod",
    "&": "bit and",
    "|": "bit or",
    "^": "xor",
    "<<": "shift left",
    ">>": "shift right",
    "&&": "and",
    "||": "or",
    "<": "less",
    ">": "greater",
    "==": "equal",
    "!=": "unequal",
    "-x": "negate",
    "~x": "invert",
    "!x": "not",
}


class State(Struct, kw_only=True):
    causes: list[Cause] = []
    next_numbers: dict[str, int] = {}
    """For each seed, shard and set of configurations, how many programs have been dealt with."""
    feature_counts: dict[str, int] = {}
    """How many programs have had each feature."""


class HuntFolder:
    def __init__(self, path: Path) -> None:
        self.path, self._output = path, OutputFolder(path)
        self._output.check(_STATE_FILE)
        self.state = State()
        if (path / _STATE_FILE).exists():
            try:
                self.state = msgspec.json.decode((path / _STATE_FILE).read_bytes(), type=State)
            except msgspec.DecodeError as error:
                raise InputError(
                    f"this is not a hunt's state ({error}); choose another folder", path / _STATE_FILE
                ) from None
        self.save()

    def unused_name(self, *words: str) -> str:
        text = " ".join(_OPERATORS.get(word) or _OPERATORS.get(word.removesuffix("="), word) for word in words)
        stem = "-".join(re.findall(r"[a-z0-9_.]+", text.lower()))[:_LONGEST_NAME].rstrip("-.")
        taken = {Path(cause.finding.test).stem for cause in self.state.causes if cause.finding}
        names = (stem, *(f"{stem}-{number}" for number in range(2, len(taken) + 3)))
        return next(name for name in names if name not in taken)

    def save(self, files: Mapping[str, bytes] = {}) -> None:
        self._output.write({**files, _STATE_FILE: msgspec.json.encode(self.state, order="deterministic")})
