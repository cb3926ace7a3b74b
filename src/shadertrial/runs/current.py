"""The results of a watch that still hold, each with the files that it depends on."""

from collections.abc import Iterable, Sequence
from functools import cache

from msgspec import Struct

from shadertrial.compilers.stamps import stamp
from shadertrial.records import Result, Run
from shadertrial.results.timeline import Column
from shadertrial.runner.inputs import Inputs

Key = tuple[str, str]
"""A test's name and a configuration's."""


class Entry(Struct, frozen=True):
    run: Run
    result: Result
    inputs: Inputs
    tools: Inputs
    """The files of its compiler and driver, and the settings."""


class CurrentResults:
    def __init__(self) -> None:
        self.entries: dict[Key, Entry] = {}
        self._overtaken: dict[Key, set[str]] = {}
        """For each test, the files that its commands name and that changed during its last attempt."""
        self._outputs: set[str] = set()

    def changed_in(self, inputs: Inputs) -> list[str]:
        """What has changed of the inputs, apart from the files that tests write."""
        return [path for path in inputs.changed() if path not in self._outputs]

    def holds(self, key: Key, inputs: Inputs) -> bool:
        """Whether a result that has just come is of the files as they are.

        A file that a command names, and that changes during two attempts in a row, is taken for that test's output.
        Otherwise a test that writes beside itself would run for ever.
        """
        changed = set(self.changed_in(inputs))
        self._outputs |= changed & self._overtaken.pop(key, set())
        if changed := changed - self._outputs:
            self._overtaken[key] = changed & inputs.possible_outputs
        return not changed

    def add(self, entries: Iterable[Entry]) -> None:
        """Take the results of a round that has ended."""
        self.entries |= {(each.result.test, each.result.configuration): each for each in entries}
        for path in self._outputs:
            for entry in self.entries.values():
                entry.inputs.accept(path)

    def drop_stale(self) -> list[str]:
        """Forget the results whose files have changed, and return those files."""
        stamp_of, changed = cache(stamp), set()
        rebuilt = {tools: tools.changed(stamp_of) for tools in {entry.tools for entry in self.entries.values()}}
        for key, entry in list(self.entries.items()):
            if paths := entry.inputs.changed(stamp_of) + rebuilt[entry.tools]:
                changed.update(paths)
                del self.entries[key]
        return sorted(changed)

    def columns(self) -> Sequence[Column]:
        """The results, by the run that they came from."""
        runs: dict[tuple[str, str], list[Entry]] = {}
        for key in sorted(self.entries):
            entry = self.entries[key]
            runs.setdefault((key[1], entry.run.id), []).append(entry)
        return [Column(entries[0].run, [each.result for each in entries]) for entries in runs.values()]
