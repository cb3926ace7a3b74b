"""The table of operations: for each name, its handler and its traits."""

from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar

from msgspec import Struct

from shadertrial.devices.reference.machine import Handler, Machine
from shadertrial.devices.reference.traits import Trait, Traits
from shadertrial.devices.reference.values import Array, Lanes
from shadertrial.errors import UnsupportedError

_Function = TypeVar("_Function", bound=Handler)
Formula = Callable[..., Array]
View = Callable[[Array], Array]
"""How an operation reads an operand's bits: as signed, as unsigned, or as they are."""


class Operation(Struct, frozen=True):
    handler: Handler
    traits: Traits


OPERATIONS: dict[str, Operation] = {}

_SIGNED_AND_UNSIGNED = [
    ("OpSRem", "OpUMod"),
    ("OpShiftRightArithmetic", "OpShiftRightLogical"),
    *(
        (name.replace("*", "S"), name.replace("*", "U"))
        for name in """
            Op*Div Op*Mod Op*LessThan Op*LessThanEqual Op*GreaterThan Op*GreaterThanEqual Op*Convert Op*MulExtended
            Op*Dot Op*DotAccSat OpConvert*ToF OpConvertFTo* OpBitField*Extract OpAtomic*Min OpAtomic*Max
            OpGroupNonUniform*Min OpGroupNonUniform*Max *Min *Max *Clamp Find*Msb
        """.split()  # noqa: SIM905
    ),
]
OTHER_SIGNEDNESS = dict(_SIGNED_AND_UNSIGNED) | {unsigned: signed for signed, unsigned in _SIGNED_AND_UNSIGNED}
"""For an operation on signed integers the same one on unsigned integers, and the reverse."""


def operation(name: str) -> Operation:
    if name not in OPERATIONS:
        raise UnsupportedError(f"the reference device does not implement {name}")
    return OPERATIONS[name]


def traits_of(name: str) -> Traits:
    """A branch or a phi is no operation, and has none."""
    return OPERATIONS[name].traits if name in OPERATIONS else frozenset()


def register(name: str, handler: Handler, *traits: Trait, **parameters: Any) -> None:
    """The parameters go to the handler on each call, so that one handler can serve a family of operations."""
    OPERATIONS[name] = Operation(partial(handler, **parameters) if parameters else handler, frozenset(traits))


def handles(*names: str, traits: tuple[Trait, ...] = ()) -> Callable[[_Function], _Function]:
    def decorate(handler: _Function) -> _Function:
        for name in names:
            register(name, handler, *traits)
        return handler

    return decorate


def total(name: str, formula: Formula, view: View | None, *traits: Trait, mixed: bool = False) -> None:
    """Register an operation that is defined for all operands. `mixed` is as for `Machine.derive`."""

    def handler(m: Machine, *operands: Lanes) -> Lanes:
        data = formula(*[view(operand.data) if view else operand.data for operand in operands])
        return m.derive(data.astype(m.dtype, copy=False), *operands, mixed=mixed)

    register(name, handler, *traits)
