"""Lowers an entry point and the functions that it calls, block by block."""

from collections.abc import Iterator
from typing import Any

from shadertrial.errors import UnsupportedError
from shadertrial.pipeline.model import Stage
from shadertrial.shaders.dxil import ir, metadata
from shadertrial.shaders.dxil.bitstream import MalformedDxilError
from shadertrial.shaders.dxil.function_reader import successors
from shadertrial.shaders.dxil.ir import Function, Value
from shadertrial.shaders.dxil.lowering.block_order import Contents, order_blocks
from shadertrial.shaders.dxil.lowering.emitter import Draft, Emitter
from shadertrial.shaders.dxil.lowering.graphics import declare_signatures
from shadertrial.shaders.dxil.lowering.waves import waits_for_group
from shadertrial.shaders.dxil.signatures import SystemValue
from shadertrial.shaders.dxil.values import MISFITS

_MODELS = {Stage.COMPUTE: "GLCompute", Stage.VERTEX: "Vertex", Stage.PIXEL: "Fragment"}
_DEPTH_PROMISES = {SystemValue.DepthGreaterEqual: "DepthGreater", SystemValue.DepthLessEqual: "DepthLess"}
_FIRST_WITH_SQUARE_QUADS = (6, 6)


def lower_entry(module: ir.Module, entry: metadata.Entry) -> Emitter:
    """Raises `UnsupportedError`, or `MalformedDxilError` with the instruction that makes no sense."""
    if entry.stage not in _MODELS:
        raise UnsupportedError(f"the reference device does not run {str(entry.stage).lower()} shaders")
    if not isinstance(entry.function, Value) or entry.function not in module.functions:
        raise MalformedDxilError(f"the entry point '{entry.name}' is not a function")
    if entry.has_ordered_views:
        raise UnsupportedError("the reference device does not implement rasterizer-ordered views")
    emitter = Emitter(module, entry)
    emitter.ids[entry.function] = emitter.new_id()
    emitter.callees.append(entry.function)
    try:
        declare_signatures(emitter)
        for callee in emitter.callees:
            _FunctionLowering(emitter, module.functions[callee]).lower()
    except MISFITS as error:
        where = f"{emitter.origin} ({emitter.origin.op})" if emitter.origin else "a function"
        cause = error if type(error) is ValueError else "its operands are not those that it takes"
        raise MalformedDxilError(f"{where} in @{entry.name} makes no sense: {cause}") from None
    id = emitter.ids[entry.function]
    emitter.annotations.append(
        Draft("OpEntryPoint", 0, 0, (_MODELS[entry.stage], id, entry.name, *emitter.interface), (0, 2), None)
    )
    for mode in _modes(emitter, module.functions[entry.function]):
        emitter.annotate("OpExecutionMode", [id], *mode)
    if emitter.uses_waves:
        emitter.annotate("OpCapability", [], "GroupNonUniform")
    emitter.fields.clear()  # These refer to the emitter, so only the garbage collector would free it.
    return emitter


def _modes(emitter: Emitter, function: Function) -> Iterator[tuple[Any, ...]]:
    """Direct3D's rules for floats and quads, as the execution modes with which SPIR-V would ask for them."""
    entry = emitter.entry
    if entry.stage is Stage.COMPUTE:
        yield "LocalSize", *entry.group_size
    for _, element in emitter.elements.values():
        if element.system_value in _DEPTH_PROMISES:
            yield (_DEPTH_PROMISES[element.system_value],)
    if entry.early_depth:
        yield ("EarlyFragmentTests",)
    if "waveops-include-helper-lanes" in function.attributes:
        yield ("WaveOpsIncludeHelperLanes",)
    if entry.wave_sizes:
        yield "WaveSize", *entry.wave_sizes
    # Minimum precision may flush denormals and truncate (Direct3D 11.3, 7.20.2.2.1).
    for width in (16, 32, 64) if entry.native_16_bit else (32, 64):
        yield "SignedZeroInfNanPreserve", width
        yield "RoundingModeRTE", width
        denormals = function.attributes.get("fp32-denorm-mode", "any") if width == 32 else "preserve"
        if denormals != "any":
            yield "DenormPreserve" if denormals == "preserve" else "DenormFlushToZero", width
    is_even = len(entry.group_size) == 3 and not entry.group_size[0] % 2 and not entry.group_size[1] % 2
    if emitter.uses_quads and is_even and metadata.shader_model(emitter.module) >= _FIRST_WITH_SQUARE_QUADS:
        yield ("DerivativeGroupQuadsKHR",)


def _contents(function: Function) -> Contents:
    blocks = list(enumerate(function.blocks)) if function.blocks[1:] else []
    calls = [(number, each) for number, block in blocks for each in block if each.op == "call"]
    return Contents(
        working={number for number, block in blocks if any(each.op != "phi" for each in block[:-1])},
        waves={number for number, call in calls if call.dx_op.startswith(("Wave", "Quad"))},
        barriers={number for number, call in calls if waits_for_group(call)},
    )


class _FunctionLowering:
    """Blocks come out in the order in which they run, and each loop ends in one block that branches back."""

    def __init__(self, emitter: Emitter, function: Function) -> None:
        self._emitter, self._function, self._blocks = emitter, function, function.blocks
        self._order = order_blocks([successors(block) for block in function.blocks], _contents(function))
        self._labels = {block: emitter.new_id() for block in self._order.blocks}
        self._continues = {header: emitter.new_id() for header in self._order.loops}
        """The label of the block that is added to each loop, where its invocations gather for the next iteration."""
        self._phis: list[tuple[int, Value, Draft]] = []
        self._passed_on: set[Value] = set()
        """The structures that a phi or a select takes whole."""

    def lower(self) -> None:
        emitter, function = self._emitter, self._function
        start = len(emitter.code)
        self._add("OpFunction", result=emitter.ids[function.value])
        for parameter in function.parameters:
            emitter.ids[parameter] = emitter.emit("OpFunctionParameter", parameter.type)
        self._find_used_fields()
        open_loops: list[int] = []
        for block in self._order.blocks:
            while open_loops and block not in self._order.loops[open_loops[-1]].blocks:
                self._close_loop(open_loops.pop())
            if block in self._order.loops:
                open_loops.append(block)
            self._lower_block(block)
        for header in reversed(open_loops):
            self._close_loop(header)
        self._complete_phis(start)
        self._add("OpFunctionEnd")

    def _find_used_fields(self) -> None:
        """Note which fields of each structure are read, at once or after it has passed through phis and selects."""
        used, instructions = self._emitter.used_fields, (self._blocks[block] for block in self._order.blocks)
        pending = [
            (each.operands[0], each.literals[0]) for body in instructions for each in body if each.op == "extractvalue"
        ]
        while pending:
            source, field = pending.pop()
            if field not in (fields := used.setdefault(source, set())):
                fields.add(field)
                if source.op in ("phi", "select"):
                    choices = source.operands[source.op == "select" :]
                    self._passed_on.update(choices)
                    pending += [(each, field) for each in choices]

    def _make_whole(self, call: Value) -> None:
        """Make the structure that a call returns. The fields that nothing reads are zero."""
        emitter, field = self._emitter, self._emitter.fields[call]
        emitter.origin = call
        parts = [
            field(number) if number in emitter.used_fields[call] else emitter.constant(0, type)
            for number, type in enumerate(call.type.parts)
        ]
        emitter.ids[call] = emitter.emit("OpCompositeConstruct", call.type, *parts)

    def _add(self, name: str, *operands: Any, result: int = 0, literals: tuple[int, ...] = ()) -> Draft:
        self._emitter.code.append(Draft(name, 0, result, operands, literals, self._emitter.origin))
        return self._emitter.code[-1]

    def _lower_block(self, block: int) -> None:
        emitter = self._emitter
        self._add("OpLabel", result=self._labels[block])
        *body, terminator = self._blocks[block]
        first = len(emitter.code)
        for each in body:
            if each.op == "phi":
                emitter.origin = each
                emitter.ids[each] = emitter.emit("OpPhi", each.type)
                self._phis.append((block, each, emitter.code[-1]))
            else:
                emitter.lower(each)
                if each in self._passed_on and each in emitter.fields:
                    self._make_whole(each)
        if block in self._order.uncertain:
            for draft in emitter.code[first:]:
                if draft.name.startswith("OpGroupNonUniform"):
                    emitter.decorate(draft.result, "UncertainReconvergence")
        emitter.origin = terminator
        self._lower_terminator(block, terminator)
        emitter.origin = None

    def _lower_terminator(self, block: int, terminator: Value) -> None:
        targets = [self._target(block, target) for target in terminator.literals]
        ids = [self._emitter.id(each) for each in terminator.operands[:1]]
        if terminator.op == "switch":
            cases = zip([each.integer for each in terminator.operands[1:]], targets[1:], strict=True)
            words = [word for case in cases for word in case]
            self._add("OpSwitch", *ids, targets[0], *words, literals=tuple(range(2, 2 + len(words), 2)))
        elif terminator.op == "br":
            self._add("OpBranchConditional" if ids else "OpBranch", *ids, *targets)
        elif terminator.op == "ret":
            self._add("OpReturnValue" if ids else "OpReturn", *ids)
        else:
            self._add("OpUnreachable")

    def _is_latch(self, block: int, header: int) -> bool:
        return header in self._order.loops and block in self._order.loops[header].latches

    def _target(self, block: int, target: int) -> int:
        return self._continues[target] if self._is_latch(block, target) else self._labels[target]

    def _close_loop(self, header: int) -> None:
        self._add("OpLabel", result=self._continues[header])
        self._add("OpBranch", self._labels[header])

    def _complete_phis(self, start: int) -> None:
        """Give each phi its operands, now that all are lowered. A header's phi gets its latches' through a new one."""
        emitter, gathered = self._emitter, dict[int, list[Draft]]()
        for block, phi, draft in self._phis:
            emitter.origin = phi
            forward: list[int] = []
            back: list[int] = []
            for value, source in zip(phi.operands, phi.literals, strict=True):
                if source in self._labels:
                    (back if self._is_latch(source, block) else forward).extend(
                        (emitter.id(value), self._labels[source])
                    )
            if len(back) > 2:
                joined = Draft("OpPhi", draft.type, emitter.new_id(), tuple(back), (), phi)
                gathered.setdefault(self._continues[block], []).append(joined)
                back = [joined.result]
            draft.operands = (*forward, back[0], self._continues[block]) if back else tuple(forward)
        emitter.origin = None
        if gathered:
            emitter.code[start:] = [
                each for draft in emitter.code[start:] for each in (draft, *gathered.get(draft.result, ()))
            ]
