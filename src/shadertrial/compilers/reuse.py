"""When an earlier compile may stand for a new one, and what is kept of the new one."""

import re
from collections.abc import Callable, Sequence
from pathlib import Path

from msgspec.structs import replace

from shadertrial.compilers.cache import VARIED, CompileCache, Entry, Known
from shadertrial.compilers.stamps import Stamped, stamp
from shadertrial.records import Completed, Kind
from shadertrial.suite.files import Files
from shadertrial.symptoms.crashes import has_crashed

# Clang exits with 1 for an error in the source. `dxc` exits with E_FAIL, E_INVALIDARG or DXC_E_IR_VERIFICATION_FAILED,
# of which POSIX keeps the low byte.
_ORDINARY_EXITS = {0, 1, 0x05, 0x57, 0x09, 0x80004005, 0x80070057, 0x80AA0009}
_FAILED_HELPER = re.compile(rb"command failed (due to|with exit)")
_ACCIDENT = re.compile(
    rb"out of memory|bad_alloc|unable to (open output|execute command|rename|make temporary)|IO failure|Is a directory"
    rb"|Permission denied|Access is denied|Read-only file system|No such file or directory|cannot find the (path|file)",
    re.IGNORECASE,
)
"""Signs that an error came from the state of the machine, and so says nothing of the next attempt."""
_UNNAMED_FRAMES = b"Stack dump without symbol names"

Run = Callable[[bool], Completed]
"""Runs the compiler. The argument says whether it should name the frames of a crash."""


def through_cache(
    cache: CompileCache,
    key: str,
    run: Run,
    *,
    files: Files,
    outputs: Sequence[str],
    scratch: tuple[bytes, ...],
    lasting: bool,
    fresh: bool,
    still_holds: Callable[[], bool],
) -> Completed:
    """Serve the compile from the cache, or else run it and keep what it shows.

    `lasting` says whether the key means the same in another run, and `fresh` that the compiler must be asked.
    `still_holds` tells whether the sources, the compiler and the machine stayed sound while it ran.
    """
    with cache.turn(key):
        recent = cache.in_this_run(key)
        known = recent or (cache.on_disk(key) if lasting else None)
        earlier = known if isinstance(known, Entry) and not fresh and (recent or cache.persistent) else None
        if earlier and earlier.servable and (completed := _replay(earlier, files, outputs, scratch)):
            return completed
        if any(files.held(path) is not None for path in outputs):
            files.flush()
        before = [stamp(path) for path in outputs]
        completed = _crash_again(earlier, run, scratch) if earlier and _is_crash(earlier.completed) else run(True)
        if _is_compilers_own(completed) and still_holds() and (entry := _record(completed, files, before, scratch)):
            for_this_run, known = _learn(known, entry)
            cache.keep_for_this_run(key, for_this_run)
            if lasting and (cache.persistent or cache.on_disk(key)):
                cache.keep_on_disk(key, known)
        return replace(completed, varied=known == VARIED)


def _crash_again(earlier: Entry, run: Run, scratch: tuple[bytes, ...]) -> Completed:
    """Ask a compiler that crashed last time.

    LLVM takes longer to name the frames of a crash than to compile, so a crash with the same report keeps its names.
    """
    completed, named = run(False), _stderr_in(earlier, scratch)
    report, _, frames = completed.stderr.partition(_UNNAMED_FRAMES)
    if not frames:
        return completed
    same = completed.exit_code == earlier.completed.exit_code and named.startswith(report)
    return replace(completed, stderr=named) if same else run(True)


def _learn(known: Known | None, entry: Entry) -> tuple[Known, Known]:
    """What to keep for the rest of this run, and what for later runs, now that the compiler has answered.

    A later run never gets a crash. Within a run, the other devices share one that has just happened a second time.
    """
    crashed = _is_crash(entry.completed)
    if known == VARIED or (isinstance(known, Entry) and _differ(known, entry)):
        return VARIED, VARIED
    lasting = replace(entry, servable=not crashed)
    return (entry if known else lasting), lasting


def _differ(old: Entry, new: Entry) -> bool:
    if _is_crash(old.completed) or _is_crash(new.completed):
        return _is_crash(old.completed) != _is_crash(new.completed)
    if old.completed.exit_code != new.completed.exit_code:
        return True
    comparable = old.scratch == new.scratch or not _holds_its_folder(old)
    return comparable and (old.completed.stdout, old.outputs) != (new.completed.stdout, new.outputs)


def _holds_its_folder(entry: Entry) -> bool:
    return any(folder in data for folder in entry.scratch for data in (entry.completed.stdout, *entry.outputs) if data)


def _is_compilers_own(completed: Completed) -> bool:
    """Whether the result is the compiler's own answer to the source, and not caused by the state of the machine."""
    if completed.kind not in (None, Kind.CRASH):
        return False
    if completed.exit_code == 0 or _is_crash(completed):
        return True
    refused = completed.exit_code in _ORDINARY_EXITS and bool(completed.stderr)
    return refused and not _ACCIDENT.search(completed.stderr) and not _FAILED_HELPER.search(completed.stderr)


def _is_crash(completed: Completed) -> bool:
    return bool(completed.exit_code) and has_crashed(completed, completed.stderr.decode(errors="replace"))


def _record(completed: Completed, files: Files, before: Sequence[Stamped], scratch: tuple[bytes, ...]) -> Entry | None:
    """Make a cache entry, or return None if an output file may be left from before or is no ordinary file."""
    outputs: list[bytes | None] = []
    for old in before:
        path = Path(old.path)
        if (held := files.held(old.path)) is not None:
            outputs.append(held)
        elif not stamp(path).exists:
            outputs.append(None)
        elif stamp(path) != old and path.is_file():
            outputs.append(path.read_bytes())
        else:
            return None
    return Entry(completed, tuple(outputs), scratch)


def _replay(entry: Entry, files: Files, outputs: Sequence[str], scratch: tuple[bytes, ...]) -> Completed | None:
    """Reproduce a compile from its cache entry, or return None if the compiler has to run after all."""
    # Only diagnostics can be rewritten: in anything else, a path of another length would move what follows.
    if entry.scratch != scratch and _holds_its_folder(entry):
        return None
    try:
        for path, data in zip(outputs, entry.outputs, strict=True):
            if data is not None:
                files.write(path, data)
            elif files.held(path) is not None or stamp(path).exists:
                return None  # A failing Clang deletes an old output file, and DXC does not.
    except OSError:
        return None
    return replace(entry.completed, stderr=_stderr_in(entry, scratch))


def _stderr_in(entry: Entry, scratch: tuple[bytes, ...]) -> bytes:
    """A cached compile's diagnostics, with the old temporary folder replaced by the present one."""
    stderr = entry.completed.stderr
    for old, new in dict(zip(entry.scratch, scratch, strict=True)).items():
        stderr = stderr.replace(old, new)
    return stderr
