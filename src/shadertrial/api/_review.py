"""`shadertrial review`."""

from collections.abc import Callable, Collection, Sequence
from os import PathLike
from pathlib import Path

from msgspec.structs import replace

from shadertrial.api._lint import DEFAULT_TIMEOUT
from shadertrial.lint import linter
from shadertrial.lint.findings import chosen_defects
from shadertrial.review.changes import find_change
from shadertrial.review.model import RULE_NAMES, ChangeReview
from shadertrial.review.precedents import stored_results
from shadertrial.review.reviewer import Reviewer
from shadertrial.runner.choices import choose_devices, choose_options, choose_or_installed
from shadertrial.runner.session import Session
from shadertrial.toolchain.settings import Settings, load_settings


def review(
    suite: str | PathLike[str],
    *,
    since: str,
    compilers: Sequence[str] = (),
    devices: Sequence[str] = (),
    errors_only: bool = False,
    ignore: Collection[str] = (),
    features: Sequence[str] = (),
    golden_images: Path | None = None,
    store: Path | None = None,
    workers: int | None = None,
    timeout: float | None = None,
    cache: bool = True,
    observer: Callable[[int, int], None] | None = None,
    settings: Settings | None = None,
) -> ChangeReview:
    """Review the tests of a checkout, or of a folder in it, that have changed since a Git revision.

    They run on the reference device, and on any `devices`. The default compilers are those of the settings, or else
    the installed DXC and Clang. The store is read, if there is one, and nothing is recorded. `observer` is told how
    many tests are done, out of how many.
    """
    settings = settings or load_settings()
    wanted = chosen_defects(linter.RULE_NAMES | RULE_NAMES, ignore, errors_only)
    change = find_change(Path(suite), since)
    if not change.tests:
        return ChangeReview(since=since, other_files=change.other_files)
    timeout = DEFAULT_TIMEOUT if timeout is None else timeout
    options = choose_options(
        settings, workers=workers, timeout=timeout, golden_images=golden_images, features=features, cache=cache
    )
    chosen = choose_or_installed(compilers, settings)
    has_store = store or settings.store_path(None).exists()
    stored = stored_results(settings.store_path(store), change.tests[0].root, settings) if has_store else {}

    with Session(options) as session:
        chosen_devices = choose_devices(devices, settings) if devices else []
        reviewer = Reviewer(session, chosen, chosen_devices, change, stored)
        found = session.map(reviewer.review, change.tests, observer)
    reviews = (replace(each, defects=tuple(filter(wanted, each.defects))) for each in found)
    return ChangeReview(
        since=since,
        tests=tuple(sorted(reviews, key=lambda each: each.test.name)),
        configurations=tuple(column.configuration for column in reviewer.columns.columns),
        unchecked=tuple(reviewer.columns.unchecked),
        other_files=change.other_files,
    )
