"""`*` and `?` in paths, which the shells of Windows leave to the program."""

import argparse
import glob

_PATH_LISTS = ("paths", "sources")


def expand_wildcards(args: argparse.Namespace) -> None:
    """As in a Unix shell, a pattern that matches nothing stays, and is then reported as a missing file."""
    for name in _PATH_LISTS:
        if given := getattr(args, name, None):
            setattr(args, name, [type(each)(match) for each in given for match in _matches(str(each))])


def _matches(pattern: str) -> list[str]:
    # On Windows a bracket is just part of a name.
    return sorted(glob.glob(pattern.replace("[", "[[]"))) or [pattern]  # noqa: PTH207 (the pattern may be absolute)
