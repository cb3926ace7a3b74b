"""From a tree to what is needed to run it: HLSL, the compiler's flags, and a pipeline with the expected values."""

from collections.abc import Sequence

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from shadertrial.generator import tree
from shadertrial.generator.arithmetic import TOLERANCES
from shadertrial.generator.hlsl import OutputSlot, print_program
from shadertrial.generator.layout import encode, has_open_constant_layout, layout_of
from shadertrial.generator.machine import evaluate
from shadertrial.generator.operations import OPERATIONS, Accuracy
from shadertrial.generator.tree import Space, Variable
from shadertrial.generator.types import BOOL, ENUMERATIONS, UINT, Array, Numeric, Scalar, Values, cells, packed, size
from shadertrial.pipeline import model
from shadertrial.pipeline.dump import write_pipeline
from shadertrial.pipeline.model import Format, ResourceKind, Rule

_LIT_FEATURES = {
    "int16_t": "Int16",
    "uint16_t": "Int16",
    "int64_t": "Int64",
    "uint64_t": "Int64",
    "half": "Half",
    "double": "Double",
}
_WIDE_ATOMICS = ("SM_6_6", "!Vulkan || VulkanInt64BufferAtomics")
_KINDS = {Space.CBUFFER: ResourceKind.CONSTANT_BUFFER, Space.TOTAL: ResourceKind.RW_STRUCTURED_BUFFER}
_DX_LAYOUT = "-fvk-use-dx-layout"


class UndefinedProgramError(Exception):
    """HLSL does not fix what the program computes. Only an edited tree can be like that."""


class Kernel(Struct, frozen=True, kw_only=True):
    source: str
    flags: tuple[str, ...]
    """The compiler's flags for either format."""
    spirv_flags: tuple[str, ...]
    """More flags for SPIR-V, besides those that select it."""
    pipeline: model.Pipeline
    """Its `results` compare each written buffer with the values that the tree computes."""
    requires: tuple[str, ...]
    """The lit features that a device must have."""

    def test_file(self, flags: Sequence[str] = (), comment: str = "") -> str:
        """A test in the offload test suite's format, compiled with some more flags."""
        for_vulkan = [f"%if Vulkan %{{ {' '.join(self.spirv_flags)} %}}"] if self.spirv_flags else []
        lines = [
            *(f"# {line}".rstrip() for line in comment.splitlines()),
            *([f"# REQUIRES: {', '.join(self.requires)}"] if self.requires else []),
            "# RUN: split-file %s %t",
            f"# RUN: %dxc_target {' '.join([*self.flags, *flags, *for_vulkan])} -Fo %t.o %t/source.hlsl",
            "# RUN: %offloader %t/pipeline.yaml %t.o",
            "",
            "#--- source.hlsl",
            self.source,
            "#--- pipeline.yaml",
            write_pipeline(self.pipeline),
        ]
        return "\n".join(lines)


def make_kernel(program: tree.Program) -> Kernel:
    """Evaluate and print a program. Raises `UndefinedProgramError`."""
    machine = evaluate(program)
    if machine.has_fault:
        raise UndefinedProgramError
    nodes = tree.walk(program)
    operations = [OPERATIONS[name] for name in {node.operation for node in nodes if isinstance(node, tree.Apply)}]
    scalars = {
        cell.scalar for type in {n.type for n in nodes if isinstance(n, tree.Expression)} for cell in cells(type)
    }
    used = {node.name: node for node in nodes if isinstance(node, Variable) and node.space in tree.BUFFERS}
    before, after, slots = dict(program.inputs), dict(machine.memory), dict[int, OutputSlot]()
    buffers = list(used.values())
    for buffer, outputs in _output_buffers([node for node in nodes if isinstance(node, tree.Output)]).items():
        buffers.append(buffer)
        slots |= {id(output): OutputSlot(buffer, index) for index, output in enumerate(outputs)}
        unwritten = np.zeros((1, program.lanes), np.int64)
        after[buffer.name] = np.concatenate([packed(machine.outputs.get(id(each), unwritten)) for each in outputs])
        before[buffer.name] = np.zeros_like(after[buffer.name])
    approximate = any(operation.accuracy is Accuracy.APPROXIMATE for operation in operations)
    written = [buffer for buffer in buffers if buffer.space in tree.WRITTEN_BUFFERS]
    # `Load<T>` cannot name an order, so it has the program's.
    laid_out = {each: replace(each, row_major=program.row_major) for each in buffers if each.space in tree.BYTE_BUFFERS}
    pipeline = model.Pipeline(
        kind=model.PipelineKind.COMPUTE,
        shaders=(model.Shader(stage=model.Stage.COMPUTE, entry="main"),),
        buffers=(
            *(_buffer(laid_out.get(each, each), each.name, before[each.name]) for each in buffers),
            *(_buffer(laid_out.get(each, each), f"Expected{each.name}", after[each.name]) for each in written),
        ),
        results=tuple(_expectation(each, approximate) for each in written),
        descriptor_sets=(model.DescriptorSet(resources=tuple(map(_resource, buffers, range(len(buffers))))),),
        dispatch=model.DispatchParameters(group_count=(program.groups, 1, 1)),
    )
    is_16_bit = any(scalar.bits == 16 for scalar in scalars)
    has_wide_atomics = any(
        isinstance(node, tree.Atomic) and cells(node.target.type)[0].scalar.bits == 64 for node in nodes
    )
    oldest = "6_6" if has_wide_atomics else "6_2" if is_16_bit else "6_0"
    shader_model = max([oldest, *(operation.model for operation in operations)])
    requires = sorted({_LIT_FEATURES[each.name] for each in scalars if each.name in _LIT_FEATURES})
    return Kernel(
        source=print_program(program, buffers, slots),
        flags=(
            "-T",
            f"cs_{shader_model}",
            *(["-enable-16bit-types"] if is_16_bit else []),
            *(["-Zpr"] if program.row_major else []),
        ),
        spirv_flags=(_DX_LAYOUT,) if any(map(_layouts_differ, used.values())) else (),
        pipeline=pipeline,
        requires=(*requires, *(_WIDE_ATOMICS if has_wide_atomics else ())),
    )


def _output_buffers(outputs: Sequence[tree.Output]) -> dict[Variable, list[tree.Output]]:
    """A buffer for each type that is output. Its variable is an array, with an element for each statement."""
    by_scalar: dict[Scalar, list[tree.Output]] = {}
    for output in outputs:
        scalar = cells(output.value.type)[0].scalar
        by_scalar.setdefault(UINT if scalar == BOOL else ENUMERATIONS.get(scalar, scalar), []).append(output)
    buffers = {}
    for scalar, group in by_scalar.items():
        name = "Out" if len(by_scalar) == 1 else f"Out{scalar.name.removesuffix('_t').capitalize()}"
        buffers[Variable(Array(Numeric(scalar), len(group)), name, Space.RW_STRUCTURED)] = group
    return buffers


def _layouts_differ(buffer: Variable) -> bool:
    """Whether SPIR-V's default layout might not be Direct3D's."""
    return not (isinstance(buffer.type, Numeric) and buffer.type.shape in ((), (2,), (4,)))


def _buffer(variable: Variable, name: str, values: Values) -> model.Buffer:
    is_uniform = variable.space in tree.UNIFORM_BUFFERS
    if is_uniform and has_open_constant_layout(variable.type, variable.row_major):
        raise UndefinedProgramError
    layout = layout_of(variable.type, constant_buffer=is_uniform, row_major=variable.row_major)
    data = encode(values[:, :1] if is_uniform or variable.space is Space.TOTAL else values, variable.type, layout)
    first, *others = set(cells(variable.type))
    if others or first.bits:
        format = Format.HEX16 if layout.size % 4 else Format.HEX32
    else:
        kind = {"int": "Int", "float": "Float"}.get(first.scalar.kind, "UInt")
        format = Format(f"{kind}{first.scalar.bits}")
    if variable.space in (Space.TYPED, Space.RW_TYPED):
        return model.Buffer(name=name, format=format, data=(data,), channels=size(variable.type))
    if is_uniform or variable.space in tree.BYTE_BUFFERS:
        return model.Buffer(name=name, format=format, data=(data + bytes(-len(data) % 4),))
    stride = format.size if isinstance(variable.type, Array) else layout.size
    return model.Buffer(name=name, format=format, data=(data,), stride=stride)


def _expectation(buffer: Variable, approximate: bool) -> model.Expectation:
    """Floats are compared as numbers, because the sign of a zero is not promised."""
    scalar, name = cells(buffer.type)[0].scalar, buffer.name
    if scalar.is_float and approximate:
        return model.Expectation(
            name=name, rule=Rule.EPSILON, actual=name, expected=f"Expected{name}", epsilon=TOLERANCES[scalar.bits]
        )
    rule = Rule.ULP if scalar.is_float else Rule.EXACT
    return model.Expectation(name=name, rule=rule, actual=name, expected=f"Expected{name}")


def _resource(buffer: Variable, register: int) -> model.Resource:
    return model.Resource(
        name=buffer.name,
        kind=_KINDS.get(buffer.space) or ResourceKind(buffer.space),
        directx_binding=model.DirectXBinding(register=register, space=0),
        vulkan_binding=model.VulkanBinding(binding=register),
    )
