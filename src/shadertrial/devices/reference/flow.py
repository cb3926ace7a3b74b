"""A function's blocks, in the order that makes lanes reconverge as early as they can.

Every block of a construct comes before its merge block, and a loop's body before its continue target. Always running
the first block that has lanes waiting then gives maximal reconvergence (SPV_KHR_maximal_reconvergence). DXIL has no
merge blocks, and its lowering has put the blocks in such an order already.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence

from msgspec import Struct

from shadertrial.devices.reference.machine import Step
from shadertrial.devices.reference.ops import traits_of
from shadertrial.devices.reference.traits import Trait
from shadertrial.shaders.spirv import Instruction, MalformedModuleError, Module

_MERGES = ("OpSelectionMerge", "OpLoopMerge")
_NO_STEP = frozenset(("OpPhi", *_MERGES))
_BRANCHES = {"OpBranch": 0, "OpBranchConditional": 1, "OpSwitch": 1}
"""The branch instructions, each with the number of ids that come before its targets."""
RETURNS = ("OpReturn", "OpReturnValue")
KILLS = ("OpKill", "OpTerminateInvocation")
_EXITS = (*RETURNS, *KILLS, "OpUnreachable")
_WITHOUT_EFFECT = ("OpLine", "OpNoLine", "OpNop", "OpLifetimeStart", "OpLifetimeStop", "OpAssumeTrueKHR")
_EXTENDED = ("OpExtInst", "OpExtInstWithForwardRefsKHR")
_MAYBE_WITHOUT_EFFECT = frozenset((*_WITHOUT_EFFECT, *_EXTENDED))


class Block(Struct, kw_only=True, eq=False):
    label: int
    phis: tuple[Instruction, ...]
    steps: tuple[Step, ...]
    terminator: Instruction
    targets: tuple[int, ...]
    """The places of the blocks that the terminator names, in its order."""
    sealed_merge: int | None = None
    """The place of the merge block, if this heads a construct that lanes can leave in no other way."""
    incoming: dict[int, list[int]] = {}
    """For each predecessor that has run, by its label, the id that each phi takes from it."""


class Function(Struct, frozen=True, eq=False):
    parameters: tuple[int, ...]
    blocks: tuple[Block, ...]


def has_effect(module: Module, instruction: Instruction) -> bool:
    if instruction.op in _EXTENDED:
        imported = module.definitions[instruction.operands[0]]
        return not (imported.op == "OpExtInstImport" and imported.operands[0].startswith("NonSemantic."))
    return instruction.op not in _WITHOUT_EFFECT


def read_function(module: Module, id: int, prepare: Callable[[Instruction, bool], Step]) -> Function:
    """`prepare` takes an instruction and whether its result outlives its block."""
    parameters, bodies = _split(module, id)
    order = list(bodies) if module.blocks_are_ordered else _structured_order(bodies)
    place = {label: index for index, label in enumerate(order)}
    shared = _shared_ids(bodies, order) if len(bodies) > 1 else set()
    blocks = [
        Block(
            label=label,
            phis=tuple([each for each in bodies[label] if each.op == "OpPhi"]),
            steps=tuple(
                [prepare(each, each.result in shared) for each in bodies[label][:-1] if each.op not in _NO_STEP]
            ),
            terminator=bodies[label][-1],
            targets=tuple(place[target] for target in _targets(bodies[label])),
        )
        for label in order
    ]
    latches = {target: source for source, block in enumerate(blocks) for target in block.targets if target <= source}
    for start, label in enumerate(order):
        merges = [place[merge] for merge in _merge_targets(bodies[label])[:1]]
        for end in _implied_merge(blocks, start, latches) if module.blocks_are_ordered else merges:
            if all(_stays_within(block, start, end) for block in blocks[start:end]):
                blocks[start].sealed_merge = end
    return Function(parameters, tuple(blocks))


def _shared_ids(bodies: Mapping[int, Sequence[Instruction]], order: Sequence[int]) -> set[int]:
    """The ids that a phi reads, or an instruction outside the block that defines them."""
    home = {each.result: label for label, body in bodies.items() for each in body}
    shared = {
        id
        for label in order
        for each in bodies[label]
        for id in each.ids
        if each.op == "OpPhi" or home.get(id, label) != label
    }
    # A sum that is fused with a product of another block reads the factors.
    return shared | {id for label in order for each in bodies[label] if each.result in shared for id in _factors(each)}


def _implied_merge(blocks: Sequence[Block], start: int, latches: Mapping[int, int]) -> Iterator[int]:
    """Without merge instructions, a branch or a loop ends at the first block that nothing before it jumps past."""
    if len(blocks[start].targets) < 2 and start not in latches:
        return
    end = latches.get(start, start) + 1
    for place in range(start, len(blocks)):
        if place == end:
            yield end
            return
        if not _stays_within(blocks[place], start, len(blocks)):
            return
        end = max(end, *blocks[place].targets) if blocks[place].targets else end


def _factors(instruction: Instruction) -> tuple[int, ...]:
    return instruction.ids if Trait.PRODUCT in traits_of(instruction.name) else ()


def _stays_within(block: Block, start: int, end: int) -> bool:
    return all(start <= target <= end for target in block.targets) and block.terminator.op not in (*RETURNS, *KILLS)


def _split(module: Module, id: int) -> tuple[tuple[int, ...], dict[int, list[Instruction]]]:
    """A function's parameters, and the instructions of each block by its label."""
    start = module.definitions[id]
    if start.op != "OpFunction":
        raise MalformedModuleError(f"%{id} ({start.op}) is used as a function")
    parameters: list[int] = []
    bodies: dict[int, list[Instruction]] = {}
    body: list[Instruction] | None = None
    for each in module.instructions[start.index + 1 :]:
        if each.op == "OpFunctionEnd" and bodies and body is None:
            return tuple(parameters), bodies
        if each.op in _MAYBE_WITHOUT_EFFECT and not has_effect(module, each):
            continue
        if each.op == "OpFunctionParameter" and not bodies:
            parameters.append(each.result)
        elif each.op == "OpLabel" and body is None:
            body = bodies[each.result] = []
        elif body is None or each.op in ("OpLabel", "OpFunction", "OpFunctionEnd"):
            raise MalformedModuleError(f"{each.op} is out of place in the function %{id}")
        else:
            body.append(each)
            if each.op in _BRANCHES or each.op in _EXITS:
                body = None
    raise MalformedModuleError(f"the function %{id} has no end")


def _targets(body: Sequence[Instruction]) -> tuple[int, ...]:
    return body[-1].ids[_BRANCHES[body[-1].op] :] if body[-1].op in _BRANCHES else ()


def _merge_targets(body: Sequence[Instruction]) -> tuple[int, ...]:
    """The merge block, and then a loop's continue target."""
    return next((each.ids for each in body[-2:] if each.op in _MERGES), ())


def _structured_order(bodies: dict[int, list[Instruction]]) -> list[int]:
    """Reverse postorder of a search that takes the merge block first and the continue target second."""

    def successors(label: int) -> Iterator[int]:
        if label not in bodies:
            raise MalformedModuleError(f"a branch goes to %{label}, which is not a block of its function")
        return iter((*_merge_targets(bodies[label]), *reversed(_targets(bodies[label]))))

    entry = next(iter(bodies))
    seen, finished, path = {entry}, [], [(entry, successors(entry))]
    while path:
        label = next((each for each in path[-1][1] if each not in seen), None)
        if label is None:
            finished.append(path.pop()[0])
        else:
            seen.add(label)
            path.append((label, successors(label)))
    return finished[::-1]
