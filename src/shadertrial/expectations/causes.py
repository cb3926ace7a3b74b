"""The one grouping of failures by cause, which every view shows."""

from collections.abc import Iterable

from msgspec import Struct

from shadertrial.records import Verdict


class Cause(Struct, frozen=True):
    """The faults, of any number of tests, that have one verdict."""

    verdicts: tuple[Verdict, ...]
    """They are sorted by test, and differ only in their tests, places and evidence."""

    @property
    def verdict(self) -> Verdict:
        """The verdict whose evidence is shown for all."""
        return self.verdicts[0]

    @property
    def signature(self) -> str:
        """The first signature among the faults. It is empty if none of them has a log."""
        return next((each.signature for each in self.verdicts if each.signature), "")

    @property
    def tests(self) -> list[str]:
        return list(dict.fromkeys(each.test for each in self.verdicts))

    @property
    def configurations(self) -> list[str]:
        return sorted({name for each in self.verdicts for name in each.configurations})

    @property
    def conditions(self) -> list[str]:
        return list(dict.fromkeys(each.condition for each in self.verdicts if each.condition))


def group_by_cause(verdicts: Iterable[Verdict]) -> list[Cause]:
    """The causes, beginning with the one that has the most faults."""
    groups: dict[tuple[str, ...], list[Verdict]] = {}
    for each in sorted(verdicts, key=lambda verdict: verdict.test):
        groups.setdefault((each.blame, each.confidence, each.cause, each.scope), []).append(each)
    return sorted((Cause(tuple(group)) for group in groups.values()), key=lambda cause: -len(cause.verdicts))
