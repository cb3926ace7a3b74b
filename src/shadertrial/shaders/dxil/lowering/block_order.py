"""An order of blocks in which invocations reconverge as the HLSL meant them to, though DXIL does not say where.

The interpreter always runs the first block that has invocations waiting. So every block comes after all that can
lead to it, and a loop's blocks lie together: what follows a loop then waits until the last invocation has left it.
"""

import heapq
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

from msgspec import Struct

from shadertrial.errors import UnsupportedError


class Loop(Struct, frozen=True):
    latches: list[int]
    """The blocks that branch back to the header."""
    blocks: set[int]


class Contents(Struct, frozen=True):
    working: set[int]
    """The blocks that do more than pass values and control on."""
    waves: set[int]
    """The blocks with an operation across a wave or a quad. For no other does reconvergence matter."""
    barriers: set[int] = set()
    """The blocks at which a workgroup waits. All invocations reach those together, so they are on no way out."""


class BlockOrder(Struct, frozen=True):
    blocks: list[int]
    """The blocks that can be reached."""
    loops: Mapping[int, Loop]
    """The loops, by their header."""
    uncertain: frozenset[int]
    """The blocks that may as well be on a way out of a loop as follow it. The order is only a guess for those."""


def order_blocks(successors: Sequence[Sequence[int]], contents: Contents) -> BlockOrder:
    """Blocks are numbered in the order in which the compiler laid them out, and 0 is the entry."""
    if len(successors) == 1 and not successors[0]:
        return BlockOrder([0], {}, frozenset())
    graph = _Graph(successors)
    loops = {header: graph.natural_loop(header, latches) for header, latches in graph.latches.items()}
    uncertain = frozenset[int]().union(*map(graph.behind_some_exits, loops.values()))
    extensions = {header: graph.ways_out(header, loops, contents) for header in loops}
    for loop in loops.values():
        loop.blocks.update(*[blocks for header, blocks in extensions.items() if header in loop.blocks])
    return BlockOrder(graph.loops_together(loops), loops, uncertain)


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

    def behind_some_exits(self, loop: Loop) -> set[int]:
        """The blocks that are reached only through the loop, and not from each block that it leaves for."""
        targets = self._exit_targets(loop)
        if len(targets) < 2:
            return set()
        behind = self._only_after(loop.blocks, targets)
        return behind - set.intersection(*[self._reached(target, behind) for target in targets])

    def ways_out(self, header: int, loops: Mapping[int, Loop], contents: Contents) -> set[int]:
        """The code between a decision to leave the loop and its end, as in `if (c) { WaveOp(); return; }`.

        Invocations run that in the iteration in which they leave, but in the graph it looks just like the code that
        follows the loop. (For a `break`, DXC adds a branch back to the header that is never taken, which makes the
        code part of the natural loop.)
        """
        loop = loops[header]
        targets = self._exit_targets(loop)
        around = [each.blocks for each in loops.values() if each is not loop and header in each.blocks]
        # A loop's end lies in the loop around it. An exit that leaves that one too is a `return`.
        ends = targets & min(around, key=len, default=set()) or targets
        starts = [*(targets - ends), *self._before_the_end(header, loop, ends, contents)]
        regions = [self._only_after(loop.blocks, {start}) for start in starts]
        return set().union(*[each for each in regions if each & contents.waves and not each & contents.barriers])

    def _before_the_end(self, header: int, loop: Loop, targets: set[int], contents: Contents) -> Iterator[int]:
        """Compilers keep the order of the source, so a way out is laid out before the code that follows the loop."""
        if len(targets) < 2:
            return
        starts = {target: self._first_work(target, loop, contents, default=header) for target in targets}
        # The header's exit is the loop's end, unless the loop was rotated. Then a latch tests the condition, and the
        # block that it leaves for is also reached by invocations that skip the loop.
        after_latches = [target for block in loop.latches for target in self.successors[block] if target in targets]
        is_rotated = not all(loop.blocks.issuperset(self.sources[target]) for target in after_latches)
        for target, start in starts.items():
            is_end = (target in self.successors[header] and not is_rotated) or len(self.sources[target]) > 1
            if header < start < max(*loop.blocks, *starts.values()) and not is_end:
                yield target

    def _first_work(self, block: int, loop: Loop, contents: Contents, default: int) -> int:
        """The first block in the layout that does something, among those that only this exit leads to or after them."""
        if own := self._only_after(loop.blocks, {block}) & contents.working:
            return min(own)
        seen = set()
        while block not in contents.working and block not in seen and len(self.successors[block]) == 1:
            seen.add(block)
            (block,) = self.successors[block]
        return block if block in contents.working else default

    def _exit_targets(self, loop: Loop) -> set[int]:
        return {target for block in loop.blocks for target in self.successors[block]} - loop.blocks

    def _only_after(self, loop: set[int], targets: set[int]) -> set[int]:
        """The blocks that can be reached only by leaving the loop for one of these."""
        found = {target for target in targets if self.sources[target] and loop.issuperset(self.sources[target])}
        pending = list(found)
        while pending:
            for target in self.successors[pending.pop()]:
                sources = [each for each in self.sources[target] if not (target in targets and each in loop)]
                if target not in found and target not in loop and sources and found.issuperset(sources):
                    found.add(target)
                    pending.append(target)
        return found

    def _reached(self, start: int, within: set[int]) -> set[int]:
        found, pending = {start}, [start]
        while pending:
            following = within.intersection(self.successors[pending.pop()]) - found
            found |= following
            pending += following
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
