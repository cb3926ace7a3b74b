"""One program for each operation or conversion and each scalar type, over shapes and constant or loaded operands."""

from collections.abc import Iterator, Set
from functools import cache
from random import Random

import numpy as np

from shadertrial.generator import samples, tree
from shadertrial.generator.features import avoids
from shadertrial.generator.machine import Machine
from shadertrial.generator.operations import OPERATIONS, Overload, overloads_of
from shadertrial.generator.tree import Expression, Space, Variable
from shadertrial.generator.types import BOOL, SCALARS, SHAPES, UINT, Numeric, Scalar, size

_CONVERSION = "conversion"
_CANDIDATES, _THREADS, _GROUPS = 512, 4, 8
"""Inputs are drawn for many more lanes than a program has, and those for which it is defined are kept."""
_CASES = 8


@cache
def sweep_entries() -> list[tuple[str, tuple[Overload, ...]]]:
    """Each operation with its overloads for one choice of scalar types."""
    groups: dict[tuple[str, tuple[Scalar, ...]], list[Overload]] = {}
    for name in OPERATIONS:
        for overload in overloads_of(name):
            groups.setdefault((name, tuple(each.scalar for each in overload.parameters)), []).append(overload)
    for source in SCALARS:
        for target in SCALARS:
            if source != target:
                overloads = [Overload(Numeric(target, shape), (Numeric(source, shape),)) for shape in SHAPES]
                groups[_CONVERSION, (source, target)] = overloads
    return [(name, tuple(overloads)) for (name, _), overloads in groups.items()]


def sweep_program(random: Random, entry: int, banned: Set[str]) -> tree.Program | None:
    """None if every case of the entry has a banned feature."""
    name, overloads = sweep_entries()[entry]
    sources = [
        Variable(Numeric(UINT if each.scalar == BOOL else each.scalar, (4,)), letter, Space.STRUCTURED)
        for each, letter in zip(overloads[0].parameters, "ABC", strict=False)
    ]
    cases = [
        (overload, [_loaded(source, type) for source, type in zip(sources, overload.parameters, strict=True)])
        for overload in _chosen(random, overloads)
    ]
    cases = [(overload, operands) for overload, operands in cases if avoids(banned, _applied(name, overload, operands))]
    if not cases:
        return None
    # Lanes are kept or dropped by whole groups, since a wave operation joins the lanes of one.
    styles = np.array(random.choices(range(len(samples.STYLES)), k=_CANDIDATES // _THREADS)).repeat(_THREADS)
    inputs = {}
    for source, parameter in zip(sources, overloads[0].parameters, strict=True):
        values = samples.sample(random, Numeric(parameter.scalar, (4,)), styles)
        inputs[source.name] = values.astype(np.uint32) if parameter.scalar == BOOL else values
    together = _THREADS if name != _CONVERSION and OPERATIONS[name].wave else 1
    machine = Machine(inputs, _THREADS, _CANDIDATES // _THREADS)
    usable, body = machine.active, list[tree.Statement]()

    def defined_lanes(expression: Expression) -> np.ndarray:
        machine.restart(machine.memory, machine.active)
        machine.value(expression)
        return ~machine.faulty.reshape(-1, together).any(axis=1).repeat(together)

    for number, (overload, operands) in enumerate(cases):
        defined = defined_lanes(_applied(name, overload, operands))
        if not (lanes := np.flatnonzero(defined)).size:
            continue
        lane, mode = random.choice(lanes), random.choice(["loaded", "loaded", "constant", "mixed"])
        for position, type in enumerate(overload.parameters):
            if mode == "constant" or (mode == "mixed" and random.random() < 0.5):
                operands[position] = samples.constant_in_lane(type, machine.value(operands[position]), lane)
        result = Variable(overload.result, f"r{number}")
        case = [tree.Declare(result, value := _applied(name, overload, operands)), *_outputs(random, result)]
        remaining = usable & (defined if mode == "loaded" else defined_lanes(value))
        if remaining.sum() >= max(_THREADS, usable.sum() // 64) and avoids(banned, *case):
            usable, body = remaining, body + case
    kept = np.flatnonzero(usable)[: _THREADS * _GROUPS]
    kept = kept[: len(kept) // _THREADS * _THREADS]
    inputs = {name: values[:, kept] for name, values in inputs.items()}
    return tree.Program((), (), tuple(body), inputs, _THREADS, len(kept) // _THREADS) if body else None


def _chosen(random: Random, overloads: tuple[Overload, ...]) -> list[Overload]:
    """Scalars and vectors mostly, since there are many more shapes of matrix."""
    plain = [each for each in overloads if not any(type.is_matrix for type in each.parameters)]
    return random.choices(plain or overloads, k=_CASES - 3) + random.choices(overloads, k=3)


def _applied(name: str, overload: Overload, operands: list[Expression]) -> Expression:
    if name == _CONVERSION:
        return tree.Cast(overload.result, operands[0])
    return tree.Apply(overload.result, name, tuple(operands))


def _loaded(source: Variable, type: Numeric) -> Expression:
    assert isinstance(source.type, Numeric)
    scalar = source.type.scalar
    stored = Numeric(scalar, type.shape)
    if type.is_matrix:
        rows, columns = type.shape
        picks = [tuple((row + column) % 4 for column in range(columns)) for row in range(rows)]
        row_type = Numeric(scalar, (columns,) if columns > 1 else ())
        value: Expression = tree.Construct(stored, tuple(tree.Swizzle(row_type, source, each) for each in picks))
    elif type.shape == (1,):
        value = tree.Construct(stored, (tree.Swizzle(Numeric(scalar), source, (0,)),))
    else:
        value = source if type.shape == (4,) else tree.Swizzle(stored, source, tuple(range(size(type))))
    return value if stored == type else tree.Cast(type, value)


def _outputs(random: Random, result: Variable) -> Iterator[tree.Output]:
    assert isinstance(result.type, Numeric)
    scalar, count = Numeric(result.type.scalar), size(result.type)
    for cell in sorted(random.sample(range(count), min(count, 4))):
        yield tree.Output(tree.Swizzle(scalar, result, (cell,)) if result.type.shape else result)
