"""Finds the leftmost, longest match of a sequence of nodes, as POSIX asks.

Python's `re` takes the first match that backtracking finds, which may be shorter and would move every later check.
It would also have to compile each pattern, as each has its own variables' values in it, and that costs ten times what
matching does here. So all the ways to match advance together, one node at a time, best first.
"""

import re
import string
from collections.abc import Iterable, Iterator, Sequence
from enum import Enum, auto
from functools import cache
from typing import TypeAlias

from msgspec import Struct

_WORD = frozenset(string.ascii_letters + string.digits + "_")


class Anchor(Enum):
    LINE_START = auto()
    LINE_END = auto()
    WORD_START = auto()
    WORD_END = auto()


class Run(Struct, frozen=True):
    """A pattern node that matches a run of characters from one set."""

    characters: frozenset[str]
    least: int
    most: int | None


class Choice(Struct, frozen=True):
    branches: "tuple[tuple[Node, ...], ...]"


class Repeat(Struct, frozen=True):
    body: "tuple[Node, ...]"
    least: int
    most: int | None


class Mark(Struct, frozen=True):
    """A pattern node that records where a capture starts or ends. Only the outermost sequence has these."""


class Again(Struct, frozen=True):
    """A back-reference: it matches the text between the mark with this number and the next mark."""

    mark: int


Node: TypeAlias = str | Run | Anchor | Choice | Repeat | Mark | Again

# One way to match so far: its position, and its marks. Mark 0 is where it started.
_Thread: TypeAlias = tuple[int, tuple[int, ...]]


def joined(nodes: Iterable[Node]) -> tuple[Node, ...]:
    """Merge neighbouring literal nodes."""
    result: list[Node] = []
    for node in nodes:
        if isinstance(node, str) and result and isinstance(last := result[-1], str):
            result[-1] = last + node
        elif node != "":
            result.append(node)
    return tuple(result)


def search(nodes: Sequence[Node], spans_lines: bool, text: str, start: int, end: int) -> tuple[int, ...] | None:
    """Find a match in `text[start:end]`, and return the positions of its start, its marks and its end."""
    literals = [node for node in nodes if isinstance(node, str)]
    if len(nodes) == len(literals) == 1:
        found = text.find(literals[0], start, end)
        return None if found < 0 else (found, found + len(literals[0]))

    region = _Region(text, start, end, marks_matter=Again in map(type, nodes))
    head = next((node for node in nodes if not isinstance(node, Mark)), None)
    for first, last in _likely_lines(literals, spans_lines, text, start, end):
        starts = _occurrences(head, text, first, last, end) if isinstance(head, str) else range(first, last + 1)
        if threads := region.advance(nodes, [(position, (position,)) for position in starts]):
            leftmost = threads[0][1][0]
            position, marks = max(threads, key=lambda thread: thread[0] if thread[1][0] == leftmost else -1)
            return (*marks, position)
    return None


def _likely_lines(literals: list[str], spans_lines: bool, text: str, start: int, end: int) -> Iterator[tuple[int, int]]:
    """The first and last position of each line that a match might start in."""
    clue = max(literals, key=len, default="")
    while (found := text.find(clue, start, end)) >= 0:
        if not spans_lines:
            start = max(start, text.rfind("\n", start, found) + 1)
        last = text.find("\n", start, end)
        last = end if last < 0 else last
        yield start, last
        start = last + 1


def _occurrences(literal: str, text: str, first: int, last: int, end: int) -> Iterator[int]:
    end = min(end, last + len(literal))
    while (first := text.find(literal, first, end)) >= 0:
        yield first
        first += 1


@cache
def _scanner(characters: frozenset[str]) -> re.Pattern[str]:
    return re.compile(f"[{re.escape(''.join(sorted(characters)))}]*" if characters else "")


class _Region(Struct):
    """The text being searched. Its borders count as those of a line."""

    text: str
    start: int
    end: int
    marks_matter: bool
    """Whether two partial matches at one position can still end differently because of what they captured."""

    def advance(self, nodes: Sequence[Node], threads: list[_Thread]) -> list[_Thread]:
        """Extend the partial matches over the nodes, and return those that survive, the greediest first."""
        text, end = self.text, self.end
        for node in nodes:
            if isinstance(node, str):
                threads = [(at + len(node), marks) for at, marks in threads if text.startswith(node, at, end)]
            elif isinstance(node, Mark):
                threads = [(at, (*marks, at)) for at, marks in threads]
            elif isinstance(node, Run):
                threads = self.distinct(self.run(node, threads))
            else:
                threads = self.distinct([(to, marks) for at, marks in threads for to in self.ends(node, at, marks)])
            if not threads:
                break
        return threads

    def distinct(self, threads: list[_Thread]) -> list[_Thread]:
        if self.marks_matter or len(threads) < 2:
            return list(dict.fromkeys(threads))
        best: dict[int, tuple[int, ...]] = {}
        for position, marks in threads:
            best.setdefault(position, marks)
        return list(best.items())

    def run(self, node: Run, threads: list[_Thread]) -> list[_Thread]:
        advanced: list[_Thread] = []
        # Partial matches that stop at one place share their ends. Listing those once keeps the time linear.
        lowest: dict[int, int] = {}
        stops = self.stops(node.characters, threads)
        for at, marks in threads:
            stop = stops[at] if node.most is None else min(stops[at], at + node.most)
            highest = stop if self.marks_matter else lowest.get(stop, stop + 1) - 1
            if highest >= at + node.least:
                lowest[stop] = at + node.least
                advanced += [(to, marks) for to in range(highest, at + node.least - 1, -1)]
        return advanced

    def stops(self, characters: frozenset[str], threads: list[_Thread]) -> dict[int, int]:
        """Map each partial match's position to where the run of these characters ends, reading the text only once."""
        scan, stop = _scanner(characters).match, -1
        stops = {}
        for at, _ in sorted(threads):
            if at > stop and (found := scan(self.text, at, self.end)):
                stop = found.end()
            stops[at] = stop
        return stops

    def ends(self, node: Anchor | Choice | Repeat | Again, at: int, marks: tuple[int, ...]) -> list[int]:
        """Where the node can end, farthest first."""
        match node:
            case Anchor():
                return [at] if self.holds(node, at) else []
            case Again(mark):
                captured = self.text[marks[mark] : marks[mark + 1]]
                return [at + len(captured)] if self.text.startswith(captured, at, self.end) else []
            case Choice(branches):
                return sorted({to for branch in branches for to in self.after(branch, {at})}, reverse=True)
            case Repeat():
                return sorted(self.repeat(node, at), reverse=True)

    def after(self, nodes: Sequence[Node], positions: set[int]) -> set[int]:
        return {to for to, _ in self.advance(nodes, [(at, ()) for at in positions])}

    def repeat(self, node: Repeat, at: int) -> set[int]:
        fresh = {at}
        for _ in range(node.least):
            fresh = self.after(node.body, fresh)
        reached, count = set(fresh), node.least
        while fresh and count != node.most:
            fresh = self.after(node.body, fresh) - reached
            reached |= fresh
            count += 1
        return reached

    def holds(self, anchor: Anchor, at: int) -> bool:
        before = self.text[at - 1] if at > self.start else "\n"
        after = self.text[at] if at < self.end else "\n"
        match anchor:
            case Anchor.LINE_START:
                return before == "\n"
            case Anchor.LINE_END:
                return after == "\n"
            case Anchor.WORD_START:
                return before not in _WORD and after in _WORD
            case Anchor.WORD_END:
                return before in _WORD and after not in _WORD
