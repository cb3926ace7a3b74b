"""JSON Lines, for `--json`."""

import sys
from collections.abc import Iterable
from pathlib import Path

import msgspec


def write_json_lines(destination: str, records: Iterable[object]) -> None:
    """Write one line for each record to a file, or to standard output for `-`."""
    lines = msgspec.json.Encoder(order="deterministic").encode_lines(list(records))
    if destination == "-":
        sys.stdout.flush()
        sys.stdout.buffer.write(lines)
    else:
        Path(destination).write_bytes(lines)
