"""The tests that a change touches."""

from pathlib import Path

from msgspec import Struct

from shadertrial.results.checkouts import changed_files, merge_base, work_tree_of
from shadertrial.suite.discovery import LOCAL_CONFIG, SUITE_CONFIGS, discover, suite_root
from shadertrial.suite.testfile import TestFile


class Change(Struct, frozen=True, kw_only=True):
    base: str
    """The commit that the change starts from."""
    tests: tuple[TestFile, ...]
    """Those that were added or edited, and those that name a file of the suite that was, such as a header."""
    suite: tuple[TestFile, ...]
    """Every test of their suite."""
    other_files: tuple[Path, ...]


def find_change(path: Path, since: str) -> Change:
    """What has changed since a revision, of the tests in a file, a folder or a checkout."""
    root = suite_root(path)
    base, real_root = merge_base(root, since), root.resolve()
    top = work_tree_of(root) or real_root
    changed, suite = set(changed_files(top, base)), discover([root])
    files = {test: real_root / test.path.relative_to(root) for test in suite}
    others = changed - set(files.values())
    configs = (LOCAL_CONFIG, *SUITE_CONFIGS)
    inputs = {each.name for each in others if each.is_relative_to(real_root) and each.name not in configs}
    named_folder = path.resolve()
    wanted = [test for test in suite if files[test].is_relative_to(named_folder)]
    tests = [test for test in wanted if files[test] in changed or (inputs and test.mentions(*inputs))]
    named = {name for name in inputs if any(test.mentions(name) for test in tests)}
    return Change(
        base=base,
        tests=tuple(tests),
        suite=tuple(suite),
        other_files=tuple(sorted(each.relative_to(top) for each in others if each.name not in named)),
    )
