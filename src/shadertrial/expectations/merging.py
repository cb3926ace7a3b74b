"""Recording the shards from many machines as one run, and comparing that with main."""

from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from shadertrial.expectations.baseline import Comparison, compare_with_main
from shadertrial.expectations.causes import Cause
from shadertrial.results.columns import column_for, is_taken_here, kept_apart
from shadertrial.results.shards import Gathered, save_problems
from shadertrial.results.store import Store
from shadertrial.results.timeline import Column
from shadertrial.toolchain.settings import load_settings


class Merged(Struct, frozen=True, kw_only=True):
    run: str = ""
    """The id that the store has it under."""
    problems: tuple[str, ...] = ()
    """Missing, duplicated or unreadable shards."""
    comparisons: tuple[Comparison, ...] = ()
    """Every result, beside main's."""
    causes: tuple[Cause, ...] = ()
    """The unexpected failures, grouped by cause."""

    @property
    def unexpected(self) -> list[Comparison]:
        return [each for each in self.comparisons if each.cell.result.status.unexpected]


def merge_shards(gathered: Gathered, run: str, attempt: int, store: Path | None) -> Merged:
    if not gathered.columns:
        return Merged(problems=gathered.problems)
    run = run or min(column.run.id for column in gathered.columns)
    settings = load_settings()
    with Store(settings.store_path(store)) as opened:
        save_problems(opened, run, gathered.problems)
        columns = [Column(replace(each.run, id=run, attempt=attempt), each.results) for each in gathered.columns]
        named = (
            each.renamed(column_for(each.run, opened)) if is_taken_here(each.run, opened) else each for each in columns
        )
        opened.record_all(list(kept_apart(named)))
        with opened.snapshot():
            keys = [key for key in opened.find_runs(run) if opened.run(key).attempt == attempt]
            comparisons = compare_with_main(opened, keys)
    return Merged(run=run, problems=gathered.problems, comparisons=tuple(comparisons))
