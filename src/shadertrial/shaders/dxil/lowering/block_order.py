"""An order of blocks in which invocations reconverge as the HLSL meant them to, though DXIL does not say where.

The interpreter always runs the first block that has invocations waiting. So every block comes after all that can
lead to it, and a loop's blocks lie together: what follows a loop then waits until the last invocation has left it.
"""

import heapq
from collections import defaultdict
from collections.abc import Mapping, Sequence

from msgspec import Struct

from shadertrial.errors import UnsupportedError


class Loop(Struct, frozen=True):
    latches: list[int]
    """The blocks that branch back to the header."""
    blocks: set[int]


class BlockOrder(Struct, frozen=True):
    blocks: list[int]
    """The blocks that can be reached."""
    loops: Mapping[int, Loop]
    """The loops, by their header."""
    ways_out: frozenset[int]
    """The blocks that are counted as part of a loop although they never lead back to its header."""


def order_blocks(successors: Sequence[Sequence[int]]) -> BlockOrder:
    """Blocks are numbered in the order in which the compiler laid them out, and 0 is the entry."""
    if len(successors) == 1 and not successors[0]:
        return BlockOrder([0], {}, frozenset())
    graph = _Graph(successors)
    loops = {header: graph.natural_loop(header, latches) for header, latches in graph.latches.items()}
    extensions = {header: graph.ways_out(header, loop) for header, loop in loops.items()}
    for loop in loops.values():
        loop.blocks.update(*[blocks for header, blocks in extensions.items() if header in loop.blocks])
    return BlockOrder(graph.loops_together(loops), loops, frozenset().union(*extensions.values()))


class _Graph:
    def __init__(self, successors: Sequence[Sequence[int]]) -> None:
        self.successors = [list(dict.fromkeys(targets)) for targets in successors]
        self.latches: defaultdict[int, list[int]] = defaultdict(list)
        self.sources: defaultdict[int, list[int]] = defaultdict(list)
        """Each block's predecessors, without the latches of the loop that it heads."""
        seen, open_blocks, path = {0}, {0}, [(0, iter(self.successors[0]))]
        while path:
            block, target = path[-1][0], next(path[-1][1], None)
            if target is None:
                open_blocks.remove(path.pop()[0])
                continue
            (self.latches if target in open_blocks else self.sources)[target].append(block)
            if target not in seen:
                seen.add(target)
                open_blocks.add(target)
                path.append((target, iter(self.successors[target])))

    def natural_loop(self, header: int, latches: list[int]) -> Loop:
        blocks, pending = {header}, list(latches)
        while pending:
            block = pending.pop()
            if block not in blocks:
                if block == 0:
                    raise UnsupportedError("a loop has two entries, which DXIL forbids")
                blocks.add(block)
                pending += [*self.sources[block], *self.latches.get(block, ())]
        return Loop(latches, blocks)

    def ways_out(self, header: int, loop: Loop) -> set[int]:
        """The code between a decision to leave the loop and its end, as in `if (c) { WaveOp(); return; }`.

        Invocations run that in the iteration in which they leave. In the graph it looks just like the code that
        follows the loop, but compilers lay it out among the loop's blocks. (For a `break`, DXC adds a branch back to
        the header that is never taken, which makes the code part of the natural loop.)
        """
        exits = [(block, to) for block in loop.blocks for to in self.successors[block] if to not in loop.blocks]
        if len({target for _, target in exits}) < 2:
            return set()
        # Unless a latch tests the loop's condition, the header does, and its exit is the loop's end.
        header_ends = not any(block in loop.latches for block, _ in exits)
        last, found = max(loop.blocks), set[int]()
        for block, target in exits:
            if self.sources[target] == [block] and header < target < last and not (block == header and header_ends):
                found |= self._dominated(target)
        return found

    def _dominated(self, start: int) -> set[int]:
        found, pending = {start}, [start]
        while pending:
            for target in self.successors[pending.pop()]:
                if target not in found and self.sources[target] and found.issuperset(self.sources[target]):
                    found.add(target)
                    pending.append(target)
        return found

    def loops_together(self, loops: Mapping[int, Loop]) -> list[int]:
        """Sort the blocks topologically, finishing each loop before any block outside it."""
        missing = {block: len(sources) for block, sources in self.sources.items()}
        order: list[int] = []
        nest: list[tuple[set[int] | None, list[int]]] = [(None, [0])]
        """The function and the loops that have been entered, each with its blocks that are ready."""
        while nest:
            if not nest[-1][1]:
                nest.pop()
                continue
            block = heapq.heappop(nest[-1][1])
            order.append(block)
            if block in loops:
                nest.append((loops[block].blocks, []))
            for target in self.successors[block]:
                if block not in self.latches.get(target, ()):
                    missing[target] -= 1
                    if not missing[target]:
                        ready = next(ready for blocks, ready in reversed(nest) if blocks is None or target in blocks)
                        heapq.heappush(ready, target)
        return order
