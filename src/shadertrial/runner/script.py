"""From a test's RUN lines to parsed shell commands.

lit pastes paths into a line and then splits it, which breaks on a path with a space. Here each path, and the
compiler, is a single private-use character until the line has been split. So the lines that most tests share are
also parsed only once.
"""

import re
import sys
from collections.abc import Sequence
from functools import cache, cached_property, lru_cache
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from lit.ShUtil import ShParser
from lit.TestRunner import SubstDirective, applySubstitutions, getDefaultSubstitutions
from msgspec import Struct

from shadertrial.errors import InputError
from shadertrial.suite.directives import ScriptLine
from shadertrial.suite.local_config import FolderConfig

COMPILER = "\U000f0000"
OFFLOADER = "\U000f0001"
GOLDEN_IMAGES = "\U000f0002"
_FIRST_PATH = 0xF0010
_PLACEHOLDER = re.compile("[\U000f0000-\U000f00ff]")


class RunLine(Struct, frozen=True):
    line: int
    text: str
    tree: Any
    """lit's `Seq` or `Pipeline`; None for a line that substitutions left empty."""


def parse_script(script: Sequence[ScriptLine], config: FolderConfig, path: Path) -> list[RunLine]:
    lines: list[RunLine] = []
    definitions: tuple[ScriptLine, ...] = ()
    for each in script:
        if each.keyword != "RUN:":
            definitions += (each,)
            continue
        try:
            lines.append(RunLine(each.line, *_parse_line(each.text, definitions, config)))
        except (ValueError, IndexError, AssertionError, AttributeError, RecursionError, re.error) as error:
            # lit's lexer trips over itself, with no message of use, where a quote or an escape is left open.
            cause = str(error).partition("\n")[0] if isinstance(error, ValueError | re.error) else "check its quotes"
            raise InputError(f"cannot read the RUN line: {cause}", path, each.line) from None
    return lines


class Paths:
    """What the placeholders stand for, for one test in one scratch folder."""

    def __init__(self, source: Path, scratch: Path, tools: dict[str, str]) -> None:
        self._source = str(source)
        self._base = str(scratch / source.name)
        self._common = {**tools, _placeholders()["%s"]: self._source, _placeholders()["%t"]: f"{self._base}.tmp"}

    def expand(self, text: str) -> str:
        return text if text.isascii() else _PLACEHOLDER.sub(self._value, text)

    def _value(self, match: re.Match[str]) -> str:
        return self._common.get(match[0]) or self._all.get(match[0], match[0])

    @cached_property
    def _all(self) -> dict[str, str]:
        return {_placeholders()[key]: value for key, value in _lit_paths(self._source, self._base)}


@lru_cache(maxsize=1 << 12)
def _parse_line(text: str, definitions: tuple[ScriptLine, ...], config: FolderConfig) -> tuple[str, Any]:
    script = [
        SubstDirective(each.line, each.line, each.keyword, each.keyword == "DEFINE:", each.text) for each in definitions
    ]
    # lit compiles and applies every pattern, used or not.
    sources = " ".join((text, *(each.text for each in definitions), *(value for _, value in config.substitutions)))
    paths = [(key, placeholder) for key, placeholder in _placeholders().items() if key in sources]
    substitutions = [*config.substitutions, *paths]
    (command,) = applySubstitutions([*script, text], substitutions, config.features, config.recursion_limit)
    return command, ShParser(command, sys.platform == "win32", config.pipefail).parse() if command else None


@cache
def _placeholders() -> dict[str, str]:
    """A character for each of lit's own substitutions, in lit's order."""
    keys = [key for key, _ in _lit_paths(__file__, __file__)]
    return {key: chr(_FIRST_PATH + index) for index, key in enumerate(keys)}


def _lit_paths(source: str, base: str) -> list[tuple[str, str]]:
    test = SimpleNamespace(getSourcePath=lambda: source, config=SimpleNamespace(substitutions=[]))
    folder = str(Path(base).parent)
    # lit has dropped `%T`, which DXC's tests still use.
    return [*getDefaultSubstitutions(test, folder, base), ("%T", folder)]
