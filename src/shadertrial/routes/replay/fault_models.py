"""Ways in which a driver or a compiler gets one instruction wrong. Each is general: it knows types, never values."""

from collections.abc import Callable, Iterator
from enum import Enum, auto
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np
from msgspec import Struct

from shadertrial.devices.reference.ops import OTHER_SIGNEDNESS, traits_of
from shadertrial.devices.reference.swaps import Call, Swap
from shadertrial.devices.reference.traits import Trait
from shadertrial.devices.reference.values import Array, signed, unsigned
from shadertrial.routes.replay.assumptions import descriptor_array
from shadertrial.shaders.spirv import Instruction, Module, Type


class FaultModel(Enum):
    STORE_DROPPED = auto()
    DESCRIPTOR_INDEX = auto()
    SIGNEDNESS = auto()
    WIDTH = auto()
    OPERANDS_SWAPPED = auto()
    OPERATION_DROPPED = auto()
    ZERO_RESULT = auto()
    STRIDE = auto()
    WAVE_SIZE = auto()
    FLUSH_TO_ZERO = auto()


class Mutation(Struct, frozen=True):
    model: FaultModel
    phrase: str
    """What the instruction does instead, in words that follow its name."""
    swap: Swap


_Model = Callable[[Module, Instruction], Iterator[tuple[str, Swap]]]

_EXTENSIONS = (("sign", signed), ("zero", unsigned))
_INDEX_ERRORS = (-1, 1, -2, 2)


def mutations(module: Module, instruction: Instruction) -> Iterator[Mutation]:
    for name, model in MODELS.items():
        for phrase, swap in model(module, instruction):
            yield Mutation(name, phrase, swap)


def _operand_types(module: Module, instruction: Instruction) -> list[Type]:
    operands = instruction.ids[1:] if instruction.op == "OpExtInst" else instruction.ids
    return [module.type_of(id) for id in operands]


def _data_positions(module: Module, instruction: Instruction) -> range:
    """Which operands are computed with: not the scope of a wave operation, or the pointer and scopes of an atomic."""
    traits = traits_of(instruction.name)
    if Trait.MOVES in traits:
        return range(0)
    first = 1 if Trait.WAVE in traits else 3 if Trait.ATOMIC in traits else 0
    return range(first, len(_operand_types(module, instruction)))


def _other_width(module: Module, instruction: Instruction) -> Iterator[tuple[str, Swap]]:
    types, positions = _operand_types(module, instruction), _data_positions(module, instruction)
    number = next((types[n].scalar for n in positions if types[n].scalar.kind in ("Int", "Float")), None)
    if not number:
        return
    chosen = [n for n in positions if (types[n].scalar.kind, types[n].width) == (number.kind, number.width)]
    if number.kind == "Float" and number.width > 16:
        yield f"done at {number.width // 2} bits", partial(_at_lower_precision, chosen, f"f{number.width // 16}")
    for name, view in _EXTENSIONS if number.kind == "Int" else ():
        if number.width < 32:
            yield f"done on the {name}-extended 32-bit value", partial(_widened, chosen, view)
        else:
            yield f"done at {number.width // 2} bits and {name}-extended", partial(_narrowed, chosen, view)


def _changed(call: Call, positions: list[int], change: Callable[[Array], Array]) -> Any:
    return call.run(*(change(each) if n in positions else each for n, each in enumerate(call.operands)))


def _widened(positions: list[int], view: Callable[[Array], Array], call: Call) -> Any:
    return _changed(call, positions, lambda value: view(value).astype(f"{view(value).dtype.kind}4"))


def _narrowed(positions: list[int], view: Callable[[Array], Array], call: Call) -> Any:
    size = call.operands[positions[0]].itemsize

    def narrow(value: Array) -> Array:
        return view(value.astype(f"u{size // 2}")).astype(value.dtype)

    result = _changed(call, positions, narrow)
    return narrow(result) if result.itemsize == size and result.dtype.kind != "f" else result


def _at_lower_precision(positions: list[int], dtype: str, call: Call) -> Any:
    result = _changed(call, positions, lambda value: value.astype(dtype).astype(value.dtype))
    return result.astype(dtype) if result.dtype.kind == "f" else result


def _other_signedness(module: Module, instruction: Instruction) -> Iterator[tuple[str, Swap]]:
    if other := OTHER_SIGNEDNESS.get(instruction.name):
        yield f"done as {other}", lambda call: call.run(*call.operands, name=other)


def _dropped_store(module: Module, instruction: Instruction) -> Iterator[tuple[str, Swap]]:
    traits = traits_of(instruction.name)
    if Trait.STORES in traits:
        yield "dropped", lambda call: None
    elif Trait.ATOMIC in traits and Trait.LOADS not in traits:
        yield "storing nothing", lambda call: call.run(*call.operands[:3], name="OpAtomicLoad")


def _dropped_operation(module: Module, instruction: Instruction) -> Iterator[tuple[str, Swap]]:
    types, positions = _operand_types(module, instruction), _data_positions(module, instruction)
    fitting = [n for n in positions if instruction.type and _same_shape(types[n], module.types[instruction.type])]
    for count, position in enumerate(fitting[:2]):
        which = ("its first operand", "its second operand")[count] if fitting[1:] else "its operand"
        yield f"dropped, leaving {which}", partial(_operand, position)


def _operand(position: int, call: Call) -> Any:
    return call.operands[position]


def _same_shape(one: Type, other: Type) -> bool:
    numbers = one.scalar.kind in ("Int", "Float", "Bool")
    return numbers and str(one).replace("i", "u") == str(other).replace("i", "u")


def _swapped_operands(module: Module, instruction: Instruction) -> Iterator[tuple[str, Swap]]:
    types, positions = _operand_types(module, instruction), _data_positions(module, instruction)
    for first, second in () if Trait.COMMUTATIVE in traits_of(instruction.name) else pairwise(positions):
        if _same_shape(types[first], types[second]):
            which = f"operands {first + 1} and {second + 1}" if len(positions) > 2 else "its operands"
            yield f"with {which} swapped", partial(_exchanged, first)


def _exchanged(first: int, call: Call) -> Any:
    operands = list(call.operands)
    operands[first : first + 2] = operands[first + 1], operands[first]
    return call.run(*operands)


def _other_index(module: Module, instruction: Instruction) -> Iterator[tuple[str, Swap]]:
    if variable := descriptor_array(module, instruction):
        name = (
            module.names.get(variable.result) or f"binding {module.decorations(variable.result).get('Binding', '?')[0]}"
        )
        for error in _INDEX_ERRORS:
            yield f"with the descriptor index of {name} off by {error:+}", partial(_reindexed, 1, error)
        yield f"always taking the first descriptor of {name}", partial(_reindexed, 0, 0)


def _reindexed(factor: int, error: int, call: Call) -> Any:
    base, index, *rest = call.operands
    return call.run(base, signed(index) * factor + error, *rest)


def _zero_result(module: Module, instruction: Instruction) -> Iterator[tuple[str, Swap]]:
    computes = _data_positions(module, instruction) or {Trait.LOADS, Trait.MOVES} <= traits_of(instruction.name)
    if computes and instruction.type and module.types[instruction.type].scalar.kind in ("Int", "Float", "Bool"):
        yield "giving zero", lambda call: np.zeros_like(call.run(*call.operands))


MODELS: dict[FaultModel, _Model] = {
    FaultModel.STORE_DROPPED: _dropped_store,
    FaultModel.DESCRIPTOR_INDEX: _other_index,
    FaultModel.SIGNEDNESS: _other_signedness,
    FaultModel.WIDTH: _other_width,
    FaultModel.OPERANDS_SWAPPED: _swapped_operands,
    FaultModel.OPERATION_DROPPED: _dropped_operation,
    FaultModel.ZERO_RESULT: _zero_result,
}
"""Where several models reproduce a buffer, the one that is earlier here is named first."""
