"""JSON Lines, for `--json`."""

import re
import sys
from collections.abc import Iterable
from pathlib import Path

import msgspec

# JSON allows these as they are, but they drive a terminal, or end a line for `str.splitlines`.
_DISRUPTIVE = re.compile("[\x80-\x9f\u2028-\u202e\u2066-\u2069]")


def write_json_lines(destination: str, records: Iterable[object]) -> None:
    """Write one line for each record to a file, or to standard output for `-`."""
    lines = msgspec.json.Encoder(order="deterministic").encode_lines(list(records))
    if not lines.isascii():
        lines = _DISRUPTIVE.sub(lambda match: f"\\u{ord(match[0]):04x}", lines.decode()).encode()
    if destination == "-":
        sys.stdout.flush()
        sys.stdout.buffer.write(lines)
    else:
        Path(destination).write_bytes(lines)
