"""Whether a result is of a test as it now is."""

import hashlib
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from shadertrial.errors import InputError
from shadertrial.records import Run
from shadertrial.results.checkouts import DETACHED, Checkout, committed_text
from shadertrial.results.timeline import Cell
from shadertrial.suite.discovery import LOCAL_CONFIG
from shadertrial.suite.testfile import TestFile, digest_of

_COMMENT = re.compile(r"\s*(//(?!---)|#(?!---|\s*(include|define|undef|if|el|endif|pragma|error|line)))")
_DIRECTIVE = re.compile(
    r"\b(?!XFAIL:|TODO:)[A-Z][A-Z0-9_-]+(\{LITERAL\})?:|expected-|^\W*[\w-]+:\s(?!\s*http)(?<!XFAIL: )"
)
_INCLUDE = re.compile(r'#\s*include\s*["<]([^">\n]+)')
_BESIDE_TEST = re.compile(r"%(?:/?[Sp]|\{/?[Sp](?::\w+)?\})[/\\](\S+)")
_DEFINITION = re.compile(r"DEFINE:\s*(%\{[\w:-]+\})\s*=[ \t]*(.*\S)")
_XFAIL = re.compile(r"XFAIL:[^\r\n]*")


def source_digest(path: Path) -> str:
    """Identifies a test, its `lit.local.cfg` files and the files that it names, without XFAILs and plain comments."""
    digest = hashlib.sha256()
    for _, text in _sources(path):
        digest.update(_significant(text).encode(errors="replace"))
    return digest.hexdigest()


def source_files(path: Path) -> set[Path]:
    """The files that go into `source_digest`."""
    return {file.resolve() for file, _ in _sources(path)}


def _sources(path: Path) -> Iterator[tuple[Path, str]]:
    """A test, its `lit.local.cfg` files and the files that it names, each with its text."""
    configs = (folder / LOCAL_CONFIG for folder in path.parents)
    pending, seen = [path, *filter(os.path.isfile, configs)], {path}
    folders = [path.parent]
    for file in pending:
        with suppress(InputError):
            text = TestFile.alone(file).read_text()
            yield file, text
            beside = [path.parent / name for name in _named_beside(text)]
            folders += filter(os.path.isdir, beside)
            included = [folder / name for name in _INCLUDE.findall(text) for folder in (file.parent, *folders)]
            for named in beside + included:
                with suppress(OSError, ValueError, RuntimeError):
                    if (real := named.resolve()) not in seen and real.is_file():
                        seen.add(real)
                        pending.append(real)


def _named_beside(text: str) -> list[str]:
    """The paths that a test's commands give relative to its folder, in any of lit's spellings."""
    for name, value in reversed(_DEFINITION.findall(text)):
        text = text.replace(name, value)
    unquoted = text.replace('"', "").replace("'", "")
    return [name.replace("\\", "/") for name in _BESIDE_TEST.findall(unquoted)]


def is_outdated(cell: Cell, test: TestFile, checkout: Checkout | None) -> bool:
    """Whether the result may be of another version of the test, or its checkout has gone to another branch."""
    run, result = cell.run, cell.result
    if checkout and run.by_hand and run.suite_commit not in ("", checkout.commit):
        same_branch = run.suite_branch == checkout.branch and checkout.branch != DETACHED
        if not same_branch:
            return True
    if result.source_digest:
        return result.source_digest != source_digest(test.path)
    if result.test_digest:
        return result.test_digest != digest_of(test.read_text())
    # Without a digest only a commit says what ran. A file's time does not: an edit can be undone without a trace.
    if run.uncommitted:
        return True
    if (run.suite_root and not run.event) or (_lacks_its_end(run) and not run.suite_commit):
        # It ran in someone's working folder, where a file that the commit lacks may have held anything.
        sources = _sources(test.path)
        return any(_differs(committed_text(file, run.suite_commit) or "", text) for file, text in sources)
    if not checkout or (run.by_hand and not run.suite_commit):
        return False
    # Another machine ran the commit that it names, and never an edit that is not yet committed here.
    commit = run.suite_commit if committed_text(test.path, run.suite_commit) else "HEAD"
    return any(_differs(committed_text(file, commit), text) for file, text in _sources(test.path))


def _lacks_its_end(run: Run) -> bool:
    """Whether it is from our own output, which has `COMPILER/DEVICE` for a suite, without the run's description."""
    return "/" in run.suite


def _differs(then: str | None, now: str) -> bool:
    return then is not None and _significant(then) != _significant(now)


def ran_under_present_xfails(run: Run, test: TestFile) -> bool:
    """Whether the run names a commit at which the test had the XFAIL lines that it has now."""
    then = committed_text(test.path, run.suite_commit)
    return then is not None and _XFAIL.findall(then) == _XFAIL.findall(test.read_text())


def _significant(text: str) -> str:
    lines = (line.rstrip() for line in text.splitlines())
    return "\n".join(line for line in lines if line and (not _COMMENT.match(line) or _DIRECTIVE.search(line)))
