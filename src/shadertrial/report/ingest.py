"""What `ingest` read, for the terminal."""

from collections import Counter
from collections.abc import Iterator, Sequence

from shadertrial.records import Status
from shadertrial.report.text import counted, printable
from shadertrial.results.intake import Received

_MAX_SOURCES = 40


def summary(runs: Sequence[Received], changed: int, store: str) -> Iterator[str]:
    """A line for each file, and one for the whole."""
    by_source: dict[str, list[Received]] = {}
    for received in runs:
        by_source.setdefault(received.source, []).append(received)
    for source, parts in list(by_source.items())[:_MAX_SOURCES]:
        yield printable(f"{source}: {_describe(parts)}")
    if len(by_source) > _MAX_SOURCES:
        yield f"... and {len(by_source) - _MAX_SOURCES} more files"
    if any(Status.PASS_OR_XFAIL in received.statuses for received in runs):
        yield "xunit XML does not tell PASS from XFAIL, so those are recorded as PASS_OR_XFAIL."
    total = sum(sum(received.statuses.values()) for received in runs)
    yield printable(f"{counted(total, 'result')} read, {changed:,} new or updated in {store}")


def _describe(parts: Sequence[Received]) -> str:
    names = {part.run.configuration.name for part in parts}
    runs = {(part.run.id, part.run.configuration.name) for part in parts}
    statuses = sum((Counter(part.statuses) for part in parts), Counter[Status]())
    where = parts[0].run.configuration.name if len(names) == 1 else counted(len(names), "configuration")
    when = f"run {parts[0].run.id}" if len(runs) == 1 else counted(len(runs), "run")
    ordered = sorted(statuses, key=lambda status: (not status.unexpected, status))
    return f"{where}, {when}: {', '.join(f'{statuses[status]:,} {status}' for status in ordered)}"
