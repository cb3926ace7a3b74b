"""`shadertrial ingest`: CI logs, pasted reports and result files into the store."""

import os
from collections.abc import Callable, Iterable
from pathlib import Path

from msgspec import Struct

from shadertrial.errors import InputError
from shadertrial.results.ingestion import read_sources, sync_github
from shadertrial.results.intake import Intake, Received
from shadertrial.results.readers.sections import Hints
from shadertrial.results.shards import absent_shards
from shadertrial.results.store import Store
from shadertrial.toolchain.settings import Settings, load_settings

__all__ = ["Hints", "Ingested", "Received", "ingest"]


class Ingested(Struct, frozen=True, kw_only=True):
    store: Path
    runs: tuple[Received, ...]
    changed: int
    """How many results were new to the store, or added to what it knew."""
    errors: tuple[InputError, ...]
    """One for each source that could not be read. The others are in the store all the same."""


def ingest(
    sources: Iterable[str | os.PathLike[str]] = (),
    *,
    github: str | None = None,
    since: str = "",
    hints: Hints | None = None,
    store: Path | None = None,
    workers: int | None = None,
    settings: Settings | None = None,
    tell: Callable[[str], None] = lambda note: None,
) -> Ingested:
    """Read files, archives, folders and standard input (`-`), then sync the workflow runs of a GitHub repository.

    `hints` supply what a source does not say, such as its configuration. `github` is `OWNER/REPO`; its runs are
    synced back to `since` (UTC, as `2026-01-31T00:00:00Z`) or else as far as earlier syncs leave anything to do.
    `tell` is given a sentence whenever something was assumed, left out or waited for. Ingesting twice changes nothing.
    Many files are read by `workers` processes, by default one for each core, with the same result as by one.
    """
    settings, hints = settings or load_settings(), hints or Hints()
    with Store(settings.store_path(store)) as opened:
        intake = Intake(opened, settings, tell)
        read_sources(intake, sources, hints, workers)
        if github:
            sync_github(intake, github, hints, since)
    for note in absent_shards(each.run for each in intake.received):
        tell(note)
    return Ingested(store=opened.path, runs=tuple(intake.received), changed=intake.changed, errors=tuple(intake.errors))
