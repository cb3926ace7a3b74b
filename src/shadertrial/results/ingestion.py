"""Handing each source of an ingestion to what reads it: standard input, files on one core or several, or GitHub."""

import os
import sys
from collections.abc import Iterable, Sequence
from itertools import chain, groupby
from pathlib import Path

import webencodings

from shadertrial.results.batches import batches_of, with_large_files_cut
from shadertrial.results.intake import Intake
from shadertrial.results.readers.documents import nothing_found
from shadertrial.results.readers.sections import Hints

_WORTH_SHARING = 4
"""With fewer batches than this, one process has read them all before others could start."""


def read_sources(intake: Intake, sources: Iterable[str | os.PathLike[str]], hints: Hints, workers: int | None) -> None:
    """Read files, archives, folders and standard input (`-`). A folder or an archive may hold other files too."""
    for piped, names in groupby(sources, lambda source: source == "-"):
        if piped:
            intake.read_stream(sys.stdin.buffer, "standard input", hints)
        else:
            _read_paths(intake, [Path(name) for name in names], hints, workers)


def sync_github(intake: Intake, repository: str, hints: Hints, since: str) -> None:
    from shadertrial.results.github import Sync  # httpx is slow to import.
    from shadertrial.results.github_client import Client

    with Client(os.environ, intake.tell) as client:
        Sync(repository, client, intake, hints).run(since)


def _read_paths(intake: Intake, sources: Sequence[Path], hints: Hints, workers: int | None) -> None:
    batches = list(batches_of(sources))
    may_share = workers != 1 and all(each.is_shareable for each in chain(*batches))
    if may_share and len(parts := list(with_large_files_cut(batches))) >= _WORTH_SHARING:
        from shadertrial.results.relay import record_in_turns

        record_in_turns(intake, parts, hints, workers)
    else:
        for batch in batches:
            intake.record(intake.columns_of(batch, hints), hints)
    intake.errors += [nothing_found(str(each), _start_of(each)) for each in sources if each not in intake.fruitful]


def _start_of(source: Path) -> str:
    if not source.is_file():
        return ""
    with source.open("rb") as file:
        return str(webencodings.decode(file.read(1 << 16), "utf-8")[0])
