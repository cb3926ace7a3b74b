"""JSON Lines, for `--json`."""

import re
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO

import msgspec

from shadertrial.writing import OutputFormat, write_output

if TYPE_CHECKING:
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


JSON_LINES = OutputFormat(
    "an earlier output of --json", lambda file: any(map(_first_keys(file).issuperset, _KEYS.values()))
)
INGEST_JSON_LINES = OutputFormat(
    "an earlier output of `ingest --json`", lambda file: _first_keys(file) >= _KEYS["ingest"]
)
"""`ingest` reads the JSON of other commands, so such a file after its `--json` was meant as a source."""


def write_json_lines(destination: str, records: Iterable[object]) -> None:
    """Write one line for each record to a file, or to standard output for `-`."""
    lines = msgspec.json.Encoder(order="deterministic").encode_lines(list(records))
    if not lines.isascii():
        lines = _DISRUPTIVE.sub(lambda match: f"\\u{ord(match[0]):04x}", lines.decode()).encode()
    if destination == "-":
        sys.stdout.flush()
        sys.stdout.buffer.write(lines)
    else:
        write_output(Path(destination), lines, JSON_LINES)


def write_results(destination: str, columns: Iterable["Column"]) -> None:
    """Write a result file. It is made to be passed on, so it names no home folder."""
    from shadertrial.report.home_paths import without_homes
    from shadertrial.results.exchange import to_lines

    lines = msgspec.to_builtins(list(to_lines(columns)), builtin_types=[bytes], order="deterministic")
    write_json_lines(destination, map(without_homes, lines))
