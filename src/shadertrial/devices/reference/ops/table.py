"""The handlers, by the name of their instruction."""

from collections.abc import Callable
from typing import TypeVar

from shadertrial.devices.reference.machine import Handler, Machine
from shadertrial.devices.reference.values import Array, Lanes
from shadertrial.errors import UnsupportedError

_Function = TypeVar("_Function", bound=Handler)
Formula = Callable[..., Array]

HANDLERS: dict[str, Handler] = {}


def handler_for(name: str) -> Handler:
    if name not in HANDLERS:
        raise UnsupportedError(f"the reference device does not implement {name}")
    return HANDLERS[name]


def handles(*names: str) -> Callable[[_Function], _Function]:
    def register(handler: _Function) -> _Function:
        HANDLERS.update(dict.fromkeys(names, handler))
        return handler

    return register


def total(name: str, formula: Formula, view: Callable[[Array], Array] | None = None, *, mixed: bool = False) -> None:
    """Register an operation that is defined for all operands. `view` gives them the signedness that it reads."""

    def handler(m: Machine, *operands: Lanes) -> Lanes:
        data = formula(*[view(operand.data) if view else operand.data for operand in operands])
        return m.derive(data.astype(m.dtype, copy=False), *operands, mixed=mixed)

    HANDLERS[name] = handler
