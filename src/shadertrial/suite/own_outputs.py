"""What shadertrial itself leaves in a suite, and that looks like a test."""

import re
from collections.abc import Set
from pathlib import Path

BUNDLE_VERSIONS = "versions.txt"
BUNDLE_MARK = "reduced by: shadertrial"
BUNDLE_FILE = re.compile(
    r"reduced(?:-spirv)?\.(?:.+\.)?(?:test|hlsl|spv|spvasm|dxil|ll|amber)|versions\.txt|report\.md"
)


def is_bundle(folder: Path) -> bool:
    """Whether `reduce` has written into the folder."""
    versions = folder / BUNDLE_VERSIONS
    return versions.is_file() and BUNDLE_MARK.encode() in versions.read_bytes()


def is_in_bundle(path: Path) -> bool:
    return bool(BUNDLE_FILE.fullmatch(path.name)) and is_bundle(path.parent)


def holds_kept_temps(folder_name: str, test_suffixes: Set[str]) -> bool:
    """Whether `--keep-temps` made this folder. It names each one after its test, as in `a.test.d`."""
    return folder_name.endswith(tuple(f"{suffix}.d" for suffix in (*test_suffixes, ".hlsl")))
