"""The records that queries of the store return."""

from collections.abc import Sequence

from msgspec import Struct
from msgspec.structs import replace

from shadertrial.records import Kind, Outcome, Result, Run, Status


class Mark(Struct, frozen=True, array_like=True):
    """A short form of a result, with just enough to tell whether it differs from another."""

    status: Status
    kind: Kind | None = None
    signature: str = ""
    instability: str = ""

    @classmethod
    def of(cls, result: Result) -> "Mark":
        if result.outcome is None:
            return cls(result.status, instability=result.instability)
        return cls(result.status, result.outcome.kind, result.outcome.signature, result.instability)

    def result(self, test: str, configuration: str) -> Result:
        """Expand the mark into a result without details."""
        outcome = Outcome(kind=self.kind, signature=self.signature) if self.kind else None
        return Result(
            test=test, configuration=configuration, status=self.status, outcome=outcome, instability=self.instability
        )


class Timeline(Struct, frozen=True):
    """Every result of one test on one configuration, oldest first. It is never empty."""

    test: str
    configuration: str
    runs: Sequence[int]
    """The key of each result's run, as `Store.run` takes it."""
    marks: Sequence[Mark]
    stored_names: Sequence[str] = ()
    """The name that each run knew the test by, if that is not always `test`."""

    def until(self, end: int) -> "Timeline":
        return replace(self, runs=self.runs[:end], marks=self.marks[:end], stored_names=self.stored_names[:end])

    def followed_by(self, other: "Timeline", index: int) -> "Timeline":
        """This timeline, and then one result from another of the same test."""
        names = [*self.stored_names, other.stored_names[index]] if other.stored_names else ()
        runs, marks = [*self.runs, other.runs[index]], [*self.marks, other.marks[index]]
        return replace(self, runs=runs, marks=marks, stored_names=names)


class Cell(Struct, frozen=True):
    """A result with the run that it came from."""

    run: Run
    result: Result

    def is_of_same_text(self, other: "Cell") -> bool:
        """Whether both ran one version of the test, for all that is known. A pass of another says nothing."""
        ours, theirs = self.result.source_digest, other.result.source_digest
        return ours == theirs or not ours or not theirs


class Column(Struct, frozen=True):
    """A run with its results."""

    run: Run
    results: Sequence[Result]
    saved: str = ""
    """When the file that it was read from was written, which places a run that has no date."""

    def renamed(self, name: str) -> "Column":
        run = replace(self.run, configuration=replace(self.run.configuration, name=name))
        return Column(run, [replace(result, configuration=name) for result in self.results], self.saved)
