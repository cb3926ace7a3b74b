"""Which of the tests found are run: lit's filters and shards."""

import re
from collections.abc import Sequence

from msgspec import Struct

from shadertrial.errors import Error
from shadertrial.suite.testfile import TestFile


class Filter(Struct, frozen=True, kw_only=True):
    only: str = ""
    without: str = ""
    """Regular expressions, looked for in a test's name without regard to case."""
    shard: tuple[int, int] | None = None
    """Which shard, counted from 1, and of how many."""

    def __post_init__(self) -> None:
        for pattern in (self.only, self.without):
            try:
                re.compile(pattern)
            except re.error as error:
                raise Error(f"the filter {pattern!r} is not a regular expression: {error}") from None
        if self.shard and not 1 <= self.shard[0] <= self.shard[1]:
            raise Error(f"there is no shard {self.shard[0]} of {self.shard[1]}")

    def matching(self, tests: Sequence[TestFile]) -> list[TestFile]:
        def found(pattern: str, test: TestFile) -> bool:
            return bool(re.search(pattern, test.name, re.IGNORECASE))

        return [test for test in tests if found(self.only, test) and not (self.without and found(self.without, test))]

    def in_shard(self, tests: list[TestFile]) -> list[TestFile]:
        """The tests of this shard. They are sorted by name, so every machine divides them alike."""
        number, count = self.shard or (1, 1)
        return tests[number - 1 :: count]
