"""The file of a result's test. A name comes from a log, so it never leads out of the suite."""

import glob
import os
from pathlib import Path

from shadertrial.records import Result
from shadertrial.suite.testfile import TestFile


def find_test(result: Result, suite: Path | None) -> TestFile | None:
    """Look for a result's test in the suite if one is given, and otherwise where a local run had it."""
    parts = tuple(result.test.split("/"))
    if any(part in ("", ".", "..") or not {*"\\:\0"}.isdisjoint(part) for part in parts):
        return None
    ran = Path(result.path)
    root = suite or (ran.parents[len(parts) - 1] if ran.parts[1:][-len(parts) :] == parts else None)
    if not root:
        return None
    if len(parts) == 1 and not result.path and not os.path.isfile(root / parts[0]):  # noqa: PTH113
        # A report may give no more than the file's name.
        namesakes = [path for path in root.rglob(glob.escape(parts[0])) if path.is_file()]
        return TestFile(result.test, namesakes[0], root) if len(namesakes) == 1 else None
    # A folder of a few tests that were copied out of a suite lacks its upper folders. These calls never raise.
    while parts[1:] and not os.path.isdir(root / parts[0]):  # noqa: PTH112
        parts = parts[1:]
    path = root.joinpath(*parts)
    return TestFile(result.test, path, root) if os.path.isfile(path) else None  # noqa: PTH113
