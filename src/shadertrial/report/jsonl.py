"""JSON Lines, for `--json`."""

import re
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO

import msgspec

from shadertrial.writing import OutputFormat, write_output

if TYPE_CHECKING:
    from shadertrial.records import Result
    from shadertrial.results.timeline import Column

# JSON allows these as they are, but they drive a terminal, or end a line for `str.splitlines`.
_DISRUPTIVE = re.compile("[\x80-\x9f\u2028-\u202e\u2066-\u2069]")

_MOST_LINE_BYTES = 256 << 20
# The keys that every line of a command has. They tell an earlier output from a user's own JSON.
_KEYS = {
    "run, matrix, history": {"test", "configuration", "status"},
    "lint": {"test", "line", "rule", "severity"},
    "review": {"test", "results", "findings", "unchecked"},
    "new": {"test", "routes", "differences"},
    "triage": {"test", "blame", "confidence"},
    "xfail": {"test", "action"},
    "compare": {"test", "category", "refusals"},
    "bisect": {"build", "judgement", "signature"},
    "reduce": {"test", "signature", "hlsl"},
    "hunt": {"test", "kind", "blame", "confidence", "cause"},
    "doctor": {"spec", "features", "problem"},
    "ingest": {"source", "run", "statuses"},
}


def _first_keys(file: BinaryIO) -> set[str]:
    try:
        return set(msgspec.json.decode(file.readline(_MOST_LINE_BYTES), type=dict[str, msgspec.Raw]))
    except (msgspec.DecodeError, UnicodeError, RecursionError):
        return set()


def _is_output(keys: set[str]) -> bool:
    return any(map(keys.issuperset, _KEYS.values()))


RESULT_FILE = OutputFormat("an earlier output of --json", lambda file: _is_output(_first_keys(file)))
JSON_LINES = OutputFormat(
    "an earlier output of this command's --json",
    lambda file: _is_output(keys := _first_keys(file)) and "about" not in keys,
)
"""Only `run` replaces a result file, which may be all that is left of another machine's run."""
INGEST_JSON_LINES = OutputFormat(
    "an earlier output of `ingest --json`", lambda file: _first_keys(file) >= _KEYS["ingest"]
)
"""`ingest` reads the JSON of other commands, so such a file after its `--json` was meant as a source."""


def write_json_lines(destination: str, records: Iterable[object], format: OutputFormat = JSON_LINES) -> None:
    """Write one line for each record to a file, or to standard output for `-`."""
    lines = msgspec.json.Encoder(order="deterministic").encode_lines(list(records))
    if not lines.isascii():
        lines = _DISRUPTIVE.sub(lambda match: f"\\u{ord(match[0]):04x}", lines.decode()).encode()
    if destination == "-":
        sys.stdout.flush()
        sys.stdout.buffer.write(lines)
    else:
        write_output(Path(destination), lines, format)


def write_results(destination: str, columns: Iterable["Column"]) -> None:
    """Write a result file. It is made to be passed on, so it names no home folder."""
    from shadertrial.report.home_paths import without_homes
    from shadertrial.results.exchange import to_lines

    published = list(map(_without_telling_modules, to_lines(columns)))
    lines = msgspec.to_builtins(published, builtin_types=[bytes], order="deterministic")
    write_json_lines(destination, map(without_homes, lines), RESULT_FILE)


def _without_telling_modules(result: "Result") -> "Result":
    """A module has to stay as it is to prove anything, so one that may name a home folder is left out."""
    if not result.offloads:
        return result
    from shadertrial.report.home_paths import module_may_name_home
    from shadertrial.triage.kept import kept_offloads

    modules = (module for each in kept_offloads(result) for module in each.modules)
    return msgspec.structs.replace(result, offloads=b"") if any(map(module_may_name_home, modules)) else result
