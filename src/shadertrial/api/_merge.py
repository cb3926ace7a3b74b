"""The result files of many machines, as one run."""

from collections.abc import Sequence
from pathlib import Path

from msgspec.structs import replace

from shadertrial.expectations.causes import group_by_cause
from shadertrial.expectations.merging import Merged, merge_shards
from shadertrial.results.shards import gather
from shadertrial.results.workflows import Workflows
from shadertrial.toolchain.settings import load_settings
from shadertrial.triage.saved import verdicts_on_run


def merge(
    paths: Sequence[Path], *, expect: Sequence[str] = (), run: str = "", attempt: int = 1, store: Path | None = None
) -> Merged:
    """Record the files that `run --json` wrote, or the folders of them, as one run, and compare it with main.

    What is there is recorded even if the whole is not: look at `problems`. `expect` names the configurations that
    must be there. `run` is the id to record under, by default that of the earliest shard.
    """
    merged = merge_shards(gather(paths, expect), run, attempt, store)
    settings, cells = load_settings(), [each.cell for each in merged.comparisons]
    verdicts = verdicts_on_run(cells, Workflows(settings), settings.store_path(store))
    return replace(merged, causes=tuple(group_by_cause(verdicts)))
