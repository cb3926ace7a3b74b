"""How old files are, which places the runs in them that have no date."""

import re
import time
from collections.abc import Iterator, Sequence

from shadertrial.records import timestamp

# These numbers do not rise with time: a rotated log's `.1`, and a date that ends in its year.
_NOT_A_SEQUENCE = re.compile(r"\.[a-z]+\.\d+(?:\.gz)?$|(?<!\d)\d\d?[-._]\d\d?[-._]20\d\d(?!\d)")


def in_time_order(names: Sequence[str], modified: Sequence[float]) -> Iterator[tuple[int, str]]:
    """The index of each file to read, with the time that it counts as written.

    Copying changes a file's time. So files whose names differ only in numbers are ordered, and dated, by number.
    """
    series: dict[str, list[int]] = {}
    for index, name in enumerate(names):
        series.setdefault(name if _NOT_A_SEQUENCE.search(name) else re.sub(r"\d+", "0", name), []).append(index)
    placed: dict[int, tuple[int, str]] = {}
    for places in series.values():
        by_number = sorted(places, key=lambda index: [each.zfill(20) for each in re.findall(r"\d+", names[index])])
        times = sorted(modified[index] for index in places)
        placed |= zip(places, zip(by_number, map(saved_at, times), strict=True), strict=True)
    return (placed[place] for place in range(len(names)))


def saved_at(modified: float) -> str:
    """A file's time as runs record it. One from a wrong clock is never later than the present."""
    return timestamp(time.gmtime(max(0, min(time.time(), modified))))
