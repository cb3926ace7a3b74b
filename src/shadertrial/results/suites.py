"""Which suite each run was of, and so which stored results are of the same test.

A test's address is the location of its suite followed by its name. Results with one address share a history, also
when one run started from a subfolder or from another clone. A suite on this machine has a location of its own. Results
from elsewhere take that of the suite that they fit best.
"""

import hashlib
import os
import platform
import re
from collections import Counter
from collections.abc import Mapping, Sequence, Set
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Self

from msgspec import Struct, field
from msgspec.structs import replace

from shadertrial.errors import Error
from shadertrial.records import Result, Run
from shadertrial.results.checkouts import MAIN_BRANCHES, Checkout, default_branches, find_checkout, work_tree_of

_OFFLOAD_SUITE = "OffloadTest"
_COPIES = 10
"""Folders that have this many tests in common are copies of one suite."""


class Source(Struct, frozen=True, array_like=True):
    """What a run says of its suite. Many runs say the same."""

    family: str = ""
    """lit's name for the suite, without the variant that follows a hyphen."""
    root: str = ""
    location: str = ""
    ran_here: bool = False
    work_tree: str = ""

    @classmethod
    def of(cls, run: Run) -> Self:
        here = run.machine == this_machine()
        tree = os.path.expanduser(run.work_tree) if here else ""  # noqa: PTH111 (a log has `~` for the home folder)
        return cls(_family(run.suite), run.suite_root, run.suite_location, here, tree)


def other_suite(run: Run, than: Run) -> str:
    """What names the run's suite, if the two runs say that they are of different ones. Otherwise empty."""
    pairs = (
        (run.suite_location, than.suite_location),
        (run.suite_root, than.suite_root),
        (_family(run.suite), _family(than.suite)),
    )
    said = next(filter(all, pairs), ("", ""))
    ours, theirs = (os.path.expanduser(each).replace("\\", "/") for each in said)  # noqa: PTH111 (never raises)
    return "" if ours == theirs else ours


@cache
def this_machine() -> str:
    return hashlib.sha256(platform.node().encode(errors="replace")).hexdigest()[:12]


def root_of(test: str, path: str) -> str:
    """The folder that a test's name starts from, given its file."""
    return path[: -len(test) - 1] if path.replace("\\", "/").endswith(f"/{test}") else ""


def named_from(root: str, results: Sequence[Result]) -> list[Result]:
    """A run of several suites has the folder above them for its root, so the store names their tests from there."""
    prefix = root.replace("\\", "/").rstrip("/") + "/"
    paths = (result.path.replace("\\", "/") for result in results)
    return [
        replace(result, test=path.removeprefix(prefix)) if root and path.startswith(prefix) else result
        for result, path in zip(results, paths, strict=True)
    ]


class _Suite(Struct, eq=False):
    location: str
    family: str = ""
    roots: list[Path] = field(default_factory=list)
    """Its folders on this machine."""
    tests: set[str] = field(default_factory=set)
    in_repository: bool = False
    versions: dict[str, set[str]] = field(default_factory=dict)
    """For a suite that is not on this machine, the digests that its tests are known to have had."""

    def has(self, test: str) -> bool:
        return test in self.tests or any(os.path.lexists(root / test) for root in self.roots)


class Catalog:
    """The names under which a store's tests are shown.

    A test keeps the name that it ran under, unless another suite has a namesake: then folders are put before both. With
    `focus`, the root of a suite, there are only that suite's tests, named from there.
    """

    def __init__(
        self, sources: Mapping[int, Source], members: Mapping[int, Mapping[str, str]], focus: Path | None
    ) -> None:
        """`members` has each source's tests, with the digest of each that has one."""
        self._sources, self._members, self._focus = sources, members, focus
        self._checkout_at = cache(find_checkout)
        self._location_in_checkout = cache(self._find_location_in_checkout)
        self._suites: dict[str, _Suite] = {}
        self._focused = self._suite_at(focus) if focus else None
        self._roots = {number: root for number, source in sources.items() if (root := self._root_here(source))}
        self._homes = {number: self._suite_at(root) for number, root in self._roots.items()}
        for number, suite in self._homes.items():
            suite.tests.update(members[number])
        # The sources that say most about their suite go first, so that the others can join them.
        elsewhere = sources.keys() - self._homes.keys()
        for number in sorted(elsewhere, key=lambda n: (not sources[n].location, not sources[n].family, n)):
            self._homes[number] = self._best_fit(number) or self._new_suite(number)
            if not self._homes[number].roots:
                self._homes[number].tests.update(members[number])
                for test in filter(members[number].get, members[number]):
                    self._homes[number].versions.setdefault(test, set()).add(members[number][test])
        self._addresses = {number: self._addresses_of(number) for number in self._homes}
        self.tests = self._name_tests()
        """For each test's displayed name, the name under which each source stored its results."""

    def checkout(self, path: Path) -> Checkout | None:
        return self._checkout_at(top) if (top := work_tree_of(path)) else None

    def tests_under(self, path: Path) -> list[str]:
        """The tests in a file or folder of this machine. Raises if it is in one suite, and only another has results."""
        prefix, folder = f"{self._location(path)}/", self._outside_checkouts(path)
        found = [
            test
            for test, stored in self.tests.items()
            if any(f"{self._addresses[n][name]}/".startswith(prefix) for n, name in stored.items())
            or self._path_from(folder, stored)
        ]
        if not found and path.is_file() and all(suite.roots for suite in self._homes.values()):
            raise Error(f"the store has no results for {path}")
        return found

    def files_here(self) -> dict[Path, str]:
        """The name of each test that was run from a folder of this machine, by the file that it had."""
        return {
            self._roots[number] / name: test
            for test, stored in self.tests.items()
            for number, name in stored.items()
            if number in self._roots
        }

    def sources_like(self, numbers: Set[int]) -> set[int]:
        """The sources that have a test in common with any of these."""
        return {number for stored in self.tests.values() if not numbers.isdisjoint(stored) for number in stored}

    def is_plain(self, test: str) -> bool:
        """Whether the results stored under this name, and no others, are the test's."""
        stored = self.tests[test]
        return all(stored.get(n) == (test if test in tests else None) for n, tests in self._members.items())

    def sources_in_work_trees(self) -> set[int]:
        return {number for number, source in self._sources.items() if source.work_tree}

    def present_branches(self) -> dict[int, str]:
        """For each source that is a checkout off main, the branch that it is on now."""
        branches = {number: self._branch_at(source.work_tree) for number, source in self._sources.items()}
        return {number: branch for number, branch in branches.items() if branch not in MAIN_BRANCHES}

    def default_branches(self) -> set[str]:
        """What the checkouts on this machine call their main branch."""
        tops = filter(None, map(work_tree_of, self._roots.values()))
        return {name for top in set(tops) for _, name in default_branches(top)}

    def _branch_at(self, tree: str) -> str:
        """The branch that a work tree is on. If the user is in another clone of it, that clone's branch counts."""
        own = self.checkout(Path(tree)) if tree and os.path.isdir(tree) else None  # noqa: PTH112 (never raises)
        viewed = own and self.checkout(self._focus or Path())
        if own and viewed and viewed.repository == own.repository:
            return viewed.branch
        return own.branch if own else ""

    def is_deleted(self, test: str) -> bool:
        """Whether the test was run from a folder of this machine, and is no longer there."""
        stored = self.tests[test]
        if files := [root / name for number, name in stored.items() for root in self._places(number)]:
            return not any(map(os.path.lexists, files))
        return bool(self._roots) and all(self._is_removed(number) for number in stored)

    def without_folder(self) -> list[str]:
        """The tests that ran on this machine, in a folder that has been removed, or moved to where it is not known."""
        return [test for test, stored in self.tests.items() if all(map(self._is_removed, stored))]

    def _places(self, number: int) -> list[Path]:
        """The folder that a source ran from on this machine or, if that has moved, its suite's folders."""
        if number in self._roots:
            return [self._roots[number]]
        return self._homes[number].roots if self._sources[number].ran_here else []

    def _is_removed(self, number: int) -> bool:
        source = self._sources[number]  # A root with `~` may have been in someone else's home folder.
        return not self._homes[number].roots and source.ran_here and not source.root.startswith("~")

    def _root_here(self, source: Source) -> Path | None:
        root = Path(os.path.expanduser(source.root))  # noqa: PTH111 (never raises)
        if not root.is_absolute() or not os.path.isdir(root):  # noqa: PTH112 (never raises)
            return None
        if source.location and not source.ran_here and self._location(root) != source.location:
            return None  # Another machine had something else at the same path.
        return root

    def _location(self, root: Path) -> str:
        checkout = self.checkout(root)
        return checkout.location_of(root) if checkout else root.resolve().as_posix().rstrip("/")

    def _suite_at(self, root: Path) -> _Suite:
        location = self._location(root)
        made = _Suite(location, _declared_family(root), in_repository=bool(self.checkout(root)))
        suite = self._suites.setdefault(location, made)
        if root not in suite.roots:
            suite.roots.append(root)
        return suite

    def _new_suite(self, number: int) -> _Suite:
        source = self._sources[number]
        location = source.location or source.root.replace("\\", "/") or source.family or "unnamed"
        return self._suites.setdefault(location, _Suite(location, source.family, in_repository=bool(source.location)))

    def _best_fit(self, number: int) -> _Suite | None:
        source = self._sources[number]
        if source.location in self._suites:
            return self._suites[source.location]
        fits = {suite: fit for suite in self._suites.values() if (fit := self._fit(number, suite))}
        if not fits and self._focused and not source.root and not any(map(self._focused.has, self._members[number])):
            return self._focused  # No file can be mistaken for one of its tests, and `triage` still judges its logs.
        best = [suite for suite, fit in fits.items() if fit == max(fits.values())]
        if len(best) > 1 and fits[best[0]][1] < _COPIES:
            return None
        return self._focused if self._focused in best else next(iter(best), None)

    def _fit(self, number: int, suite: _Suite) -> tuple[bool, int] | None:
        """Rank a suite for a source: whether their names agree, then how many tests they share. None rules it out."""
        source, tests = self._sources[number], self._members[number]
        if source.family and suite.family and source.family != suite.family:
            return None
        folder = suite.location.rpartition("/")[2]
        # A repository without a remote is known by its folder, which may have been moved or renamed.
        location = "" if source.ran_here and Path(source.location).is_absolute() else source.location
        if location and suite.in_repository:
            # A fork differs from its upstream only in the owner.
            is_fork = source.location.partition("/")[2] == suite.location.partition("/")[2]
            if not is_fork:
                return None
        named = bool(source.family) and source.family in (suite.family, _family(folder))
        common = [test for test in tests if suite.has(test)]
        if source.root and not location and not self._is_copy(number, suite, common):
            return None
        if named or (common and not suite.roots and not source.root):
            return named, len(common)
        if not source.root and source.family in ("", _OFFLOAD_SUITE) and any("/" in test for test in common):
            return False, len(common)  # An old report may list mostly tests that have since been renamed.
        mostly = 2 * len(common) > len(tests) or (common and 2 * len(common) > _size(suite))
        return (False, len(common)) if mostly else None

    def _is_copy(self, number: int, suite: _Suite, common: Sequence[str]) -> bool:
        """Whether a folder that is not here, and is known only by its path, held the same files as the suite."""
        from shadertrial.results.revisions import source_digest

        if len(common) >= _COPIES:
            return True
        digests = self._members[number]
        known = [test for test in common if digests[test]] if suite.roots else []
        if known:
            return any(digests[test] == source_digest(suite.roots[0] / test) for test in known)
        alike = [digests[test] in suite.versions[test] for test in common if digests[test] and test in suite.versions]
        return not self._sources[number].ran_here and (any(alike) or not alike)

    def _addresses_of(self, number: int) -> dict[str, str]:
        """A run may start above checkouts. Their tests keep their own addresses, unless two clones would share one."""
        suite = self._homes[number]
        addresses = {test: f"{suite.location}/{test}" for test in self._members[number]}
        if suite.in_repository or not suite.roots:
            return addresses
        own = {}
        for test in addresses:
            folder, _, name = test.rpartition("/")
            if location := self._location_in_checkout(suite.roots[0], folder):
                own[test] = f"{location}/{name}"
        counts = Counter(own.values())
        return addresses | {test: address for test, address in own.items() if counts[address] == 1}

    def _find_location_in_checkout(self, root: Path, folder: str) -> str:
        checkout = self.checkout(root / folder)
        return checkout.location_of(root / folder) if checkout else ""

    def _outside_checkouts(self, path: Path) -> Path | None:
        return None if self.checkout(path) else Path(os.path.abspath(path))  # noqa: PTH100 (as a suite's root is made)

    def _path_from(self, folder: Path | None, stored: Mapping[int, str]) -> str:
        """The path of a test's file from a folder of this machine; empty if it is not there."""
        if not folder:
            return ""
        files = (root / name for number, name in stored.items() for root in self._homes[number].roots)
        return next((file.relative_to(folder).as_posix() for file in files if file.is_relative_to(folder)), "")

    def _name_tests(self) -> dict[str, dict[int, str]]:
        addresses: dict[str, dict[int, str]] = {}
        for number, own in self._addresses.items():
            for test, address in own.items():
                addresses.setdefault(address, {})[number] = test
        if self._focus and self._focused:
            prefix, folder = f"{self._focused.location}/", self._outside_checkouts(self._focus)
            focused: dict[str, dict[int, str]] = {}
            for address, stored in addresses.items():
                name = address.removeprefix(prefix) if address.startswith(prefix) else self._path_from(folder, stored)
                if name:
                    focused.setdefault(name, {}).update(stored)
            return focused
        names = {address: max(stored.values(), key=len) for address, stored in addresses.items()}
        while True:
            counts = Counter(names.values())
            clashing = [address for address, name in names.items() if counts[name] > 1 and name != address]
            if not clashing:
                return {names[address]: stored for address, stored in addresses.items()}
            for address in clashing:
                names[address] = "/".join(address.split("/")[-names[address].count("/") - 2 :])


def _family(name: str) -> str:
    if not name or "/" in name:  # Our own logs have the configuration where lit's have the suite.
        return ""
    from shadertrial.results.workflows import is_gpu_suite

    return _OFFLOAD_SUITE if is_gpu_suite(name) else name.partition("-")[0]


def _declared_family(root: Path) -> str:
    """The family that a suite's lit configuration names. That file is read, and never executed."""
    for name in ("lit.cfg.py", "lit.cfg"):
        with suppress(OSError):
            text = (root / name).read_text(encoding="utf-8", errors="replace")
            if found := re.search(r"""^config\.name\s*=\s*["']([^"']+)""", text, re.MULTILINE):
                return _family(found[1])
    return ""


def _size(suite: _Suite) -> int:
    from shadertrial.suite.discovery import discover

    with suppress(Error, OSError):
        return max(len(suite.tests), len(discover(suite.roots[:1])))
    return len(suite.tests)
