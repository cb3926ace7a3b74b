"""Applies passes until none helps, trying as many candidates at once as there are workers."""

import sys
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from itertools import islice

from msgspec import Struct

from shadertrial.reduce.candidate import Candidate, changed
from shadertrial.reduce.passes import DEAD_CODE, Pass
from shadertrial.reduce.syntax import dangles

Judge = Callable[[Candidate], Candidate | None]
"""Gives the candidate, with its expected values, if it still has the failure. It is called from several threads."""

_INTERRUPT_SECONDS = 0.2  # On Windows, Ctrl-C does not wake a wait.


class OutOfTimeError(Exception):
    pass


class Progress(Struct, frozen=True):
    best: Candidate
    tried: int
    activity: str


class Search:
    """`best` always has the failure, so the search can be stopped at any moment."""

    def __init__(self, start: Candidate, workers: int, deadline: float, observer: Callable[[Progress], None]) -> None:
        self.best = start
        self.best_module: Candidate | None = None
        self.tried = 0
        self._workers = workers
        self._deadline = deadline
        self._observer = observer
        self._activity = ""
        self._threads = ThreadPoolExecutor(2 * workers)  # Candidates that have been overtaken take a moment to end.
        self._refused: set[int] = set()

    def close(self) -> None:
        self._threads.shutdown(wait=False, cancel_futures=True)

    def run(self, passes: Sequence[Pass], judge: Judge) -> None:
        self._refused.clear()
        before = None
        while before is not self.best:
            before = self.best
            for each in passes:
                self._activity = each.name
                self._apply(each, judge)

    def try_module(self, candidate: Candidate, judge: Judge) -> bool:
        """Judge one candidate of `spirv-reduce`, which does its own searching."""
        self._activity = "spirv-reduce"
        self._check_time()
        accepted = self._await(self._threads.submit(judge, candidate))
        self.best_module = accepted or self.best_module
        return bool(accepted)

    def _apply(self, pass_: Pass, judge: Judge) -> None:
        """Delta debugging over the pass's changes: all at once, then in halves, and so on down to each alone."""
        width = len(list(pass_.changes(self.best))) if pass_.combines else 1
        while width:
            position = 0
            while found := self._first(self._candidates(pass_, position, width), judge):
                position, self.best = found
                if pass_.orphans:
                    self._sweep(judge)
            width = (min(width, len(list(pass_.changes(self.best)))) + 1) // 2 if width > 1 else 0

    def _sweep(self, judge: Judge) -> None:
        """Remove at once all code that the last step left without a use, so that no time is spent on reducing it."""
        if found := self._first(self._candidates(DEAD_CODE, 0, sys.maxsize), judge):
            self.best = found[1]

    def _candidates(self, pass_: Pass, position: int, width: int) -> Iterator[tuple[int, Candidate]]:
        best, size = self.best, self.best.size()
        changes = list(pass_.changes(best))
        for start in range(position, len(changes), width):
            self._check_time()
            candidate = changed(best, changes[start : start + width])
            if hash(candidate) not in self._refused and candidate.size() < size and not dangles(best, candidate):
                yield start, candidate

    def _first(self, candidates: Iterator[tuple[int, Candidate]], judge: Judge) -> tuple[int, Candidate] | None:
        """The earliest candidate in order that still fails, so that timing does not affect the result."""
        running: deque[tuple[int, Candidate, Future[Candidate | None]]] = deque()
        while True:
            for position, candidate in islice(candidates, self._workers - len(running)):
                running.append((position, candidate, self._threads.submit(judge, candidate)))
            if not running:
                return None
            position, candidate, future = running.popleft()
            if accepted := self._await(future):
                return position, accepted
            self._refused.add(hash(candidate))

    def _await(self, future: Future[Candidate | None]) -> Candidate | None:
        self._observer(Progress(self.best, self.tried, self._activity))
        while wait([future], _INTERRUPT_SECONDS).not_done:
            self._check_time()
        self.tried += 1
        return future.result()

    def _check_time(self) -> None:
        if time.monotonic() > self._deadline:
            raise OutOfTimeError
