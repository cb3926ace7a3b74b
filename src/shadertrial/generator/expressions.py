"""Builds random expressions. It knows each value as it goes, so it guards only what would otherwise be undefined."""

import itertools
from collections.abc import Callable, Sequence

from shadertrial.generator import samples, tree
from shadertrial.generator.features import node_features
from shadertrial.generator.machine import Machine
from shadertrial.generator.operations import overloads_giving
from shadertrial.generator.policy import Policy
from shadertrial.generator.tree import Expression, Variable
from shadertrial.generator.types import (
    BOOL,
    ENUMERATIONS,
    INT,
    INTEGERS,
    UINT,
    Array,
    Field,
    Numeric,
    Scalar,
    Structure,
    Type,
    cells,
    element_of,
    holds_matrices,
    members,
    parts,
    size,
)

_TRIES = 3
_MOST_CELLS = 24
_MOST_FIELDS = 4
_BIT_WIDTHS = (1, 2, 3, 5, 8, 13, 16, 31, 33, 47)
_COMPARISONS = ("<", "<=", ">", ">=", "==", "!=")


class Expressions:
    """The expressions that it gives have no side effects, and are defined in the machine's present state."""

    def __init__(self, policy: Policy, machine: Machine) -> None:
        self.policy, self.random, self.machine = policy, policy.random, machine
        self.scope: list[Variable] = []
        self.pure_functions: list[tree.Function] = []
        self.structures: list[Structure] = []
        self.waves = policy.waves
        self._numbers = itertools.count()

    def name(self, prefix: str) -> str:
        return f"{prefix}{next(self._numbers)}"

    def admitted(self, node: Expression | None) -> Expression | None:
        """The node, if it is neither banned nor undefined. Its value is then remembered."""
        machine = self.machine
        if node is None or (self.policy.banned and not self.policy.banned.isdisjoint(node_features(node))):
            return None
        values = machine.value(node)
        if machine.has_fault:
            machine.restart(machine.memory, machine.active)
            return None
        machine.known[id(node)] = node, values
        return node

    def any_type(self, scalar: Scalar | None = None, nesting: int = 2) -> Type:
        """With a `scalar`, all cells have that type and none is a bit-field."""
        kind = self.policy.pick({"numeric": 5, "array": 1, "struct": 2}) if nesting else "numeric"
        type: Type = self.policy.numeric()
        assert isinstance(type, Numeric)
        type = Numeric(scalar or type.scalar, type.shape)
        if kind == "array" and kind not in self.policy.banned:
            type = Array(self.any_type(scalar, nesting - 1), self.random.randint(1, 3))
        elif kind == "struct" and kind not in self.policy.banned:
            type = self.structure(scalar, nesting)
        return type if size(type) <= _MOST_CELLS else self.any_type(scalar, 0)

    def structure(self, scalar: Scalar | None = None, nesting: int = 2) -> Structure:
        if self.structures and not scalar and self.random.random() < 0.5:
            return self.random.choice(self.structures)
        fields = []
        if nesting and self.policy.often("inheritance", 0.4):
            fields.append(Field("", self.structure(scalar, nesting - 1)))
        for _ in range(self.random.randint(1, 3)):
            if not scalar and self.policy.often("bit-field", 0.3):
                word = self.random.choice([each for each in INTEGERS if each.bits == self.policy.bit_field_size])
                widths = self.random.choices([n for n in _BIT_WIDTHS if n < word.bits], k=self.random.randint(1, 3))
                fields += [Field(self.name("b"), Numeric(word), bits) for bits in widths]
            else:
                type = self.any_type(scalar, max(nesting - 1, 0))
                fields.append(Field(self.name("m"), type, row_major=self.row_major(type)))
        self.structures.append(Structure(self.name("S"), tuple(fields[:_MOST_FIELDS])))
        return self.structures[-1]

    def row_major(self, type: Type) -> bool:
        return holds_matrices(type) and self.policy.row_major != self.policy.often("row_major", 0.7)

    def constant(self, type: Numeric) -> Expression:
        return samples.constant(self.random, type, self.random.choice(self.policy.styles))

    def initializer(self, type: Type, depth: int, *, constant: bool = False) -> Expression:
        if isinstance(type, Numeric):
            return self.constant(type) if constant else self.of(type, depth)
        if not constant and self.random.random() < 0.4 and (whole := self.aggregate(type)):
            return whole
        items = (
            self.initializer(part, min(depth, 1) * self.random.getrandbits(1), constant=constant)
            for part in parts(type)
        )
        return tree.Construct(type, tuple(items))

    def aggregate(self, type: Type) -> Expression | None:
        """A value of an array or a structure type: a copy, or a cast of something else."""
        for _ in range(2 * _TRIES):
            source = self.path(
                self.random.choice(self.scope), stop=lambda each: each == type or self.random.random() < 0.3
            )
            if source.type == type:
                return self.admitted(source)
            if size(source.type) >= size(type) > 1 and self.policy.often("flat cast", 1):
                return self.admitted(tree.Cast(type, source))
        return self.admitted(tree.Cast(type, self.of(Numeric(cells(type)[0].scalar), 0)))

    def value(self, type: Type, depth: int) -> Expression | None:
        return self.of(type, depth) if isinstance(type, Numeric) else self.aggregate(type)

    def of(self, type: Numeric, depth: int) -> Expression:
        forms: dict[Callable[[Numeric, int], Expression | None], float] = {
            self._operation: 8,
            self._conversion: 2,
            self._constructor: 1,
            self._component: 1,
            self._call: 1,
            self._flat_cast: 0.3,
            self._enumeration: 0.2,
        }
        for _ in range(_TRIES if depth > 0 else 0):
            if node := self.policy.pick(forms)(type, depth - 1):
                return node
        for _ in range(_TRIES if self.random.random() > self.policy.constants else 0):
            if node := self.fitted(self._leaf(type), type):
                return node
        return self.constant(type)

    def condition(self) -> Expression:
        """A test on which the lanes disagree, if one is found soon."""
        truth = Numeric(BOOL)
        for _ in range(_TRIES if self.policy.allows(truth) else 0):
            type = Numeric(self.random.choice(self.policy.scalars))
            operands = self.of(type, self.random.randint(0, 1)), self.of(type, 0)
            node = self.admitted(tree.Apply(truth, self.random.choice(_COMPARISONS), operands))
            if node and 0 < self.machine.value(node).sum() < self.machine.lanes:
                if self.policy.often("&&", 0.2):
                    return tree.Apply(truth, self.random.choice(["&&", "||"]), (node, self.of(truth, 1)))
                return node
        return tree.Apply(truth, "==", (self.below(3), samples.filled(Numeric(UINT), 0)))

    def below(self, limit: int) -> Expression:
        """An unsigned value that is less than the limit whatever the variables hold."""
        word = Numeric(UINT)
        return tree.Apply(word, "%", (self.of(word, 0), samples.filled(word, limit)))

    def path(self, node: Expression, stop: Callable[[Type], bool] = lambda type: False) -> Expression:
        """Go down through members and elements, to a numeric value or until `stop` says so."""
        while not isinstance(node.type, Numeric) and (_is_constant_buffer(node) or not stop(node.type)):
            if isinstance(node.type, Structure):
                _, field = self.random.choice(list(members(node.type).values()))
                node = tree.Member(field.type, node, field.name)
            else:
                node = self.element(node)
        return node

    def element(self, base: Expression) -> Expression:
        type, length = element_of(base.type)
        if self.policy.often("dynamic index", 0.3):
            word, numbers = Numeric(UINT), [each for each in self.scope if each.type in (Numeric(UINT), Numeric(INT))]
            if numbers:
                index = self.random.choice(numbers)
                unsigned = index if index.type == word else tree.Cast(word, index)
                return tree.Index(type, base, tree.Apply(word, "%", (unsigned, samples.filled(word, length))))
        return tree.Index(type, base, samples.filled(Numeric(INT), self.random.randrange(length)))

    def swizzle(self, base: Expression, count: int, *, distinct: bool = False) -> Expression:
        assert isinstance(base.type, Numeric)
        available = range(size(base.type))
        chosen = self.random.sample(available, count) if distinct else self.random.choices(available, k=count)
        return tree.Swizzle(Numeric(base.type.scalar, (count,) if count > 1 else ()), base, tuple(chosen))

    def fitted(self, node: Expression, type: Numeric) -> Expression | None:
        """Bring a numeric value to another shape and scalar type."""
        assert isinstance(node.type, Numeric)
        shaped = self.admitted(self._reshaped(node, Numeric(node.type.scalar, type.shape)))
        if not shaped or shaped.type == type:
            return shaped
        implicit = self.policy.often("implicit", 0.5)
        if isinstance(shaped, tree.Cast) and (direct := self.admitted(tree.Cast(type, shaped.operand, implicit))):
            return direct
        return self.guarded(lambda operands: tree.Cast(type, operands[0], implicit), [shaped])

    def guarded(
        self, make: Callable[[Sequence[Expression]], Expression], operands: Sequence[Expression]
    ) -> Expression | None:
        """Make a node from the operands as they are, or else from ones that are brought into a small range."""
        if node := self.admitted(make(operands)):
            return node
        if not operands or not self.policy.banned.isdisjoint(node_features(make(operands))):
            return None
        last = self.narrowed(operands[-1], positive=self.random.random() < 0.5)
        return self.admitted(make([*operands[:-1], last])) or self.admitted(
            make([self.narrowed(each, positive=True) for each in operands])
        )

    def narrowed(self, node: Expression, *, positive: bool) -> Expression:
        type = node.type
        assert isinstance(type, Numeric)
        if type.scalar == BOOL:
            return node
        if isinstance(node, tree.Constant):
            return samples.constant(self.random, type, 0 if positive else 1)
        if type.scalar.is_float:
            limits = samples.filled(type, 1 if positive else -4), samples.filled(type, 4)
            return tree.Cast(type, tree.Cast(Numeric(INT, type.shape), tree.Apply(type, "clamp", (node, *limits))))
        masked = tree.Apply(type, "&", (node, samples.filled(type, self.random.choice([3, 7, 7, 14]))))
        if positive or type.scalar.kind == "uint":
            return tree.Apply(type, "+", (masked, samples.filled(type, 1)))
        return tree.Apply(type, "-", (masked, samples.filled(type, 4)))

    def operation(self, name: str, type: Numeric, depth: int) -> Expression | None:
        usable = {*self.policy.scalars, type.scalar, BOOL, INT, UINT}
        options = [each for each in overloads_giving(name).get(type, ()) if all(p.scalar in usable for p in each)]
        if not options:
            return None
        operands = [self.of(each, self.random.randint(0, depth)) for each in self.random.choice(options)]
        return self.guarded(lambda operands: tree.Apply(type, name, tuple(operands)), operands)

    def _leaf(self, type: Numeric) -> Expression:
        """Part of a variable. Recent ones are preferred, and those that need no conversion."""
        candidates = self.random.choices(self.scope, range(1, len(self.scope) + 1), k=3)
        alike = (each for each in candidates if cells(each.type)[0].scalar == type.scalar)
        return self.path(next(alike, candidates[0]))

    def _reshaped(self, node: Expression, type: Numeric) -> Expression:
        source = node.type
        assert isinstance(source, Numeric)
        if source == type and (self.random.random() < 0.8 or not type.shape):
            return node
        is_smaller = len(source.shape) == len(type.shape) and all(map(int.__le__, type.shape, source.shape))
        is_rearranged = size(source) == size(type) and len(source.shape) + len(type.shape) == 3
        if source != type and (not source.shape or is_smaller or is_rearranged) and self.policy.often("reshape", 1):
            return tree.Cast(type, node, implicit=not is_rearranged and self.policy.often("implicit", 0.5))
        if source.shape and source.shape[1:] == type.shape and self.policy.often("index", 0.7):
            return self.element(node)
        if type.is_matrix and not isinstance(tree.root_of(node), Variable):
            return tree.Cast(type, self.swizzle(node, 1))
        if type.is_matrix or type.shape == (1,):
            rows, columns = type.shape if type.is_matrix else (1, 1)
            return tree.Construct(type, tuple(self.swizzle(node, columns) for _ in range(rows)))
        return self.swizzle(node, size(type))

    def _operation(self, type: Numeric, depth: int) -> Expression | None:
        is_wave = self.waves and self.random.random() < 0.15
        names = self.policy.wave_operations if is_wave else self.policy.operations
        names = [name for name in names if name not in self.policy.banned and type in overloads_giving(name)]
        return self.operation(self.random.choice(names), type, depth) if names else None

    def _conversion(self, type: Numeric, depth: int) -> Expression | None:
        scalar = self.random.choice([*self.policy.scalars, *self.policy.scalars, BOOL, INT, UINT])
        return self.fitted(self.of(Numeric(scalar, type.shape), depth), type)

    def _constructor(self, type: Numeric, depth: int) -> Expression | None:
        if self.random.random() < 0.3:
            other = self.of(Numeric(self.random.choice([*self.policy.scalars, INT, UINT]), type.shape), depth)
            converted = self.admitted(other if other.type == type else tree.Cast(type, other, implicit=True))
            return self.admitted(tree.Construct(type, (converted,))) if converted else None
        items, left = [], size(type)
        while left and type.shape:
            count = self.random.randint(1, min(left, 4))
            part = Numeric(type.scalar, (count,) if count > 1 else ())
            items.append(self.of(part, depth if left == size(type) else 0))
            left -= count
        return self.admitted(tree.Construct(type, tuple(items))) if items else None

    def _enumeration(self, type: Numeric, depth: int) -> Expression | None:
        """An enumerator, or a number that is cast to an enumeration, converted to another type."""
        enumeration, underlying = self.random.choice(list(ENUMERATIONS.items()))
        number = self.of(Numeric(underlying), depth)
        value: Expression = tree.Cast(Numeric(enumeration), number)
        if isinstance(number, tree.Constant):
            value = tree.Constant(value.type, number.cells)
        scalar = self.admitted(value) and self.admitted(
            tree.Cast(Numeric(type.scalar), value, self.policy.often("implicit", 0.5))
        )
        return self.fitted(scalar, type) if scalar else None

    def _component(self, type: Numeric, depth: int) -> Expression | None:
        return self.fitted(self.of(Numeric(type.scalar, self.policy.numeric().shape), depth), type)

    def _flat_cast(self, type: Numeric, depth: int) -> Expression | None:
        sources = [each for each in self.scope if not isinstance(each.type, Numeric) and size(each.type) >= size(type)]
        sources = [each for each in sources if not _is_constant_buffer(each)]
        return self.admitted(tree.Cast(type, self.random.choice(sources))) if sources else None

    def _call(self, type: Numeric, depth: int) -> Expression | None:
        if not self.pure_functions:
            return None
        function = self.random.choice(self.pure_functions)
        arguments = [self.value(each.type, 0) for each in function.parameters]
        if None in arguments:
            return None
        call = self.admitted(tree.Call(function.result, function.name, tuple(filter(None, arguments))))
        return self.fitted(self.path(call), type) if call else None


def _is_constant_buffer(node: Expression) -> bool:
    """A `ConstantBuffer<T>` has the members of a `T`, and is not one."""
    return isinstance(node, Variable) and node.space is tree.Space.CONSTANT_BUFFER
