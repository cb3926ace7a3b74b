"""Builds a random program, statement by statement, and keeps those that the machine finds defined in every lane."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from shadertrial.generator import samples, tree
from shadertrial.generator.expressions import Expressions
from shadertrial.generator.features import avoids
from shadertrial.generator.layout import has_open_constant_layout
from shadertrial.generator.machine import ATOMICS, Machine
from shadertrial.generator.operations import SPLITS, overloads_giving
from shadertrial.generator.policy import Policy
from shadertrial.generator.tree import Block, Expression, Space, Statement, Variable
from shadertrial.generator.types import (
    BOOL,
    FLOAT,
    INT,
    INT64,
    UINT,
    UINT64,
    Array,
    Numeric,
    Structure,
    Type,
    Values,
    element_of,
    members,
    size,
)

_LANES = 32
_MOST_BUFFERS = 6
_REPAIRS = 3
_WORD = Numeric(UINT)
_WRITABLE = {Space.LOCAL, Space.IN, Space.STATIC, Space.GROUPSHARED, Space.RW_STRUCTURED, *tree.COPIED_OUT}
_COMPOUND = ("+", "-", "*", "/", "%", "&", "|", "^", "<<", ">>")


class _Context(Struct, frozen=True):
    """Where the next statement goes."""

    nesting: int = 3
    """How many more blocks may be opened."""
    jumps: tuple[Any, ...] = ("return",)
    result: Type | None = None
    """What the function returns; None in the entry point."""
    uniform: bool = True
    """Whether all lanes of a group get here together, as a barrier needs."""
    pure: bool = False


class ProgramBuilder:
    def __init__(self, policy: Policy, wave_size: int) -> None:
        self.policy, self.random = policy, policy.random
        self.threads = wave_size if policy.waves else self.random.choice([4, 8, 32])
        self.groups = max(_LANES // self.threads, 2)
        self.machine = Machine({}, self.threads, self.groups)
        self.make = Expressions(policy, self.machine)
        self.inputs = self.machine.inputs
        self.statics: list[tree.Declare] = []
        self.context = _Context()
        self.trail = Variable(_WORD, "trail")
        """Collects the results of wave operations and exchanges, so that none is lost."""

    def build(self, length: int) -> tree.Program:
        self.make.scope += [tree.THREAD, tree.LANE]
        self._add_buffer(Space.STRUCTURED, Numeric(self.random.choice(self._storable()), (4,)))
        for _ in range(self.random.randint(1, 3)):
            self._add_input()
        for _ in range(2):
            if self.policy.often("static", 0.4):
                self._add_static()
        body = list(self._kept([tree.Declare(self.trail, tree.THREAD)]))
        for number in range(length):
            body += self._statement(self._declaration if number < 2 else None)
        observed = [each for each in self.make.scope if each.space in (Space.LOCAL, Space.STATIC, Space.GROUPSHARED)]
        body += [output for each in observed for output in self._outputs(each) if self._allowed(output)]
        functions = tuple(self.machine.functions.values())
        program = tree.Program(tuple(self.statics), functions, tuple(body), self.inputs, self.threads, self.groups)
        return without_unused(replace(program, row_major=self.policy.row_major))

    def _storable(self) -> list[Any]:
        return [each for each in self.policy.scalars if each != BOOL] or [UINT]

    def _allowed(self, *nodes: tree.Node) -> bool:
        return avoids(self.policy.banned, *nodes)

    def _add_input(self) -> None:
        space = self.policy.pick(
            {
                Space.STRUCTURED: 3,
                Space.BYTES: 1,
                Space.CBUFFER: 1,
                Space.CONSTANT_BUFFER: 0.5,
                Space.TYPED: 0.3,
                Space.RW_TYPED: 0.3,
                Space.RW_STRUCTURED: 1,
                Space.RW_BYTES: 0.7,
            }
        )
        if space in (Space.TYPED, Space.RW_TYPED):
            type: Type = Numeric(self.random.choice([INT, UINT, FLOAT]), () if space is Space.RW_TYPED else (4,))
        elif space is Space.CONSTANT_BUFFER:
            type = self.make.structure()
        else:
            # A written buffer has cells of one type, so that one rule can check it.
            type = self.make.any_type(self.random.choice(self._storable()) if space in tree.WRITTEN_BUFFERS else None)
        if space is Space.CBUFFER or not isinstance(type, Array):
            self._add_buffer(space, type)

    def _add_buffer(self, space: Space, type: Type) -> Variable | None:
        row_major = space not in tree.BYTE_BUFFERS and self.make.row_major(type)
        buffer = Variable(type, self.make.name("In" if space not in tree.WRITTEN_BUFFERS else "Data"), space, row_major)
        if len(self.inputs) == _MOST_BUFFERS or not self._allowed(buffer):
            return None
        if space in tree.UNIFORM_BUFFERS and has_open_constant_layout(type, row_major):
            return None
        values = samples.sample(
            self.random, type, np.array(self.random.choices(self.policy.styles, k=self.machine.lanes))
        )
        if space in tree.UNIFORM_BUFFERS or space is Space.TOTAL:
            values = values[:, :1].repeat(self.machine.lanes, axis=1)
        self.inputs[buffer.name] = self.machine.memory[buffer.name] = values
        if space is not Space.TOTAL:
            self.make.scope.append(buffer)
        return buffer

    def _add_static(self) -> None:
        type, space = self.make.any_type(), self.random.choice([Space.STATIC, Space.STATIC, Space.STATIC_CONST])
        variable = Variable(type, self.make.name("s"), space, self.make.row_major(type))
        self.statics += self._kept([tree.Declare(variable, self.make.initializer(type, 0, constant=True))])

    def _kept(self, block: Sequence[Any]) -> tuple[Any, ...]:
        """Execute statements, and give them back with their variables in scope. If they are undefined, give none."""
        machine, memory, active = self.machine, dict(self.machine.memory), self.machine.active
        if len(block) > 1:
            machine.known.clear()
        is_allowed = self._allowed(*block)
        if is_allowed:
            machine.execute(block)
        machine.known.clear()
        if not is_allowed or machine.has_fault:
            machine.restart(memory, active)
            return ()
        self.make.scope += [each.variable for each in block if isinstance(each, tree.Declare)]
        return tuple(block)

    def _repaired(self, node: Any, memory: dict[Any, Values]) -> Block:
        """Execute a statement with blocks from an earlier state, leaving out the parts that are undefined."""
        machine, active = self.machine, self.machine.active
        machine.known.clear()
        for _ in range(_REPAIRS if self._allowed(node) else 0):
            machine.restart(memory, active)
            machine.execute([node])
            if not (culprit := machine.first_fault):
                # Later statements are built for all lanes, even those that this one may have sent away.
                machine.active = active
                return (node,)
            if culprit is node or isinstance(culprit, tree.Declare):
                break
            node = tree.substituted(node, culprit, ())
        machine.restart(memory, active)
        return ()

    @contextmanager
    def _inside(self, **changes: Any) -> Iterator[None]:
        outer, scope = self.context, list(self.make.scope)
        self.context = replace(outer, nesting=outer.nesting - 1, **changes)
        self.machine.known.clear()
        yield
        self.context, self.make.scope = outer, scope

    def _block(self, most: int = 3) -> Block:
        return tuple(each for _ in range(self.random.randint(1, most)) for each in self._statement())

    def _statement(self, form: Callable[[], Block] | None = None) -> Block:
        context = self.context
        forms: dict[Callable[[], Block], float] = {self._declaration: 3, self._assignment: 6, self._side_effect: 1}
        forms[self._split] = 0.2
        if context.nesting > 0:
            forms |= {self._if: 1.5, self._loop: 1.5, self._switch: 0.6}
        if context.nesting >= 0 and (len(context.jumps) > 1 or context.result):
            forms[self._exit] = 3
        if context.result is None:
            forms |= {self._function: 1.5 if context.nesting > 1 else 0.01, self._atomic: 0.4, self._buffer_store: 1}
            if context.uniform:
                forms[self._exchange] = 0.5
            if self.make.waves and not form and self.random.random() < 0.6:
                # Waves show their bugs where lanes part and meet again.
                parting = [each for each in (self._loop, self._if, self._exit, self._exchange) if each in forms]
                form = self.random.choice([self._wave, self._wave, *parting])
        return (form or self.policy.pick(forms))()

    def _declaration(self) -> Block:
        type = self.make.any_type()
        space = Space.CONST if self.policy.often("const", 0.1) else Space.LOCAL
        variable = Variable(type, self.make.name("v"), space, self.make.row_major(type))
        return self._kept([tree.Declare(variable, self.make.initializer(type, self.policy.depth))])

    def _target(self, *, numeric: bool = False, bit_fields: bool = True) -> Expression | None:
        spaces = _WRITABLE - {Space.STATIC} if self.context.pure else _WRITABLE
        options = [each for each in self.make.scope if each.space in spaces and not each.name.startswith("n")]
        if not options:
            return None
        place = self.make.path(self.random.choice(options), lambda type: not numeric and self.random.random() < 0.25)
        if isinstance(place, tree.Member) and not bit_fields and _is_bit_field(place):
            return None
        while isinstance(place.type, Numeric) and place.type.shape and self.policy.often("swizzled store", 0.6):
            if self.random.random() < 0.4:
                place = self.make.element(place)
            else:
                place = self.make.swizzle(place, self.random.randint(1, min(size(place.type), 4)), distinct=True)
        return place

    def _assignment(self, target: Expression | None = None) -> Block:
        if not (target := target or self._target()) or not (value := self.make.value(target.type, self.policy.depth)):
            return ()
        if isinstance(target.type, Numeric) and self.policy.often("compound", 1):
            operators = [name for name in _COMPOUND if target.type in overloads_giving(name)]
            operators = operators[:2] if _is_bit_field(target) else operators
            if operators:
                operator = self.random.choice(operators)
                for operand in (value, self.make.narrowed(value, positive=True)):
                    if block := self._kept([tree.Evaluate(tree.Assign(target.type, target, operand, operator))]):
                        return block
        return self._kept([tree.Evaluate(tree.Assign(target.type, target, value))])

    def _buffer_store(self) -> Block:
        buffers = [each for each in self.make.scope if each.space in tree.WRITTEN_BUFFERS]
        if not buffers or not (value := self.make.value((buffer := self.random.choice(buffers)).type, 1)):
            return self._assignment()
        return self._kept([tree.Evaluate(tree.Assign(buffer.type, buffer, value))])

    def _side_effect(self) -> Block:
        """An increment or an assignment inside an expression, where the order of evaluation is fixed."""
        target = self._target(numeric=True, bit_fields=False)
        if not target or not isinstance(type := target.type, Numeric) or type.scalar == BOOL:
            return ()
        if type.shape and not isinstance(target, tree.Swizzle) and self.random.random() < 0.3:
            counter, (element, _) = Variable(_WORD, self.make.name("v")), element_of(type)
            assert isinstance(element, Numeric)
            place = tree.Index(element, target, tree.Increment(_WORD, counter, "+", postfix=True))
            update = tree.Assign(element, place, self.make.of(element, 0), self.random.choice(["", "+"]))
            return self._kept([tree.Declare(counter, samples.filled(_WORD, 0)), tree.Evaluate(update)])
        effect: Expression = tree.Increment(type, target, self.random.choice(["+", "-"]), self.random.random() < 0.5)
        if self.random.random() < 0.4:
            effect = tree.Assign(type, target, self.make.of(type, 1), self.random.choice(["", "+"]))
        if self.random.random() < 0.4:
            effect = tree.Apply(type, "?:", (self.make.condition(), effect, self.make.constant(type)))
        return self._kept([tree.Declare(Variable(type, self.make.name("v")), effect)])

    def _split(self) -> Block:
        name, shape = self.random.choice(list(SPLITS)), self.policy.numeric().shape
        source, result = self.random.choice(list(SPLITS[name].results.items()))
        type, operand = Numeric(result, shape), self.make.of(Numeric(source, shape), 1)
        first, second = (Variable(type, self.make.name("v"), row_major=self.make.row_major(type)) for _ in range(2))
        start, target = [tree.Declare(first, None)], self._target(numeric=True, bit_fields=False)
        if not target or target.type != type:
            start, target = [*start, tree.Declare(second, None)], second
        block = self._kept([*start, tree.Split(name, operand, (first, target))])
        return block or self._kept(
            [*start, tree.Split(name, self.make.narrowed(operand, positive=True), (first, target))]
        )

    def _attribute(self, *names: str) -> str:
        name = self.random.choice(names)
        return name if self.policy.often(f"[{name}]", 0.5) else ""

    def _if(self) -> Block:
        condition, memory = self.make.condition(), dict(self.machine.memory)
        if not self._allowed(tree.If(condition, ())):
            return ()
        with self._inside(uniform=False):
            then = self._block()
        with self._inside(uniform=False):
            otherwise = self._block(2) if self.random.random() < 0.4 else ()
        return self._repaired(tree.If(condition, then, otherwise, self._attribute("branch", "flatten")), memory)

    def _exit(self) -> Block:
        """A conditional jump, perhaps after other statements."""
        context, memory = self.context, dict(self.machine.memory)
        keyword = self.random.choice([*context.jumps, *(each for each in context.jumps if each != "return")])
        if context.uniform and context.result is None:
            counters = [each for each in self.make.scope if each.name.startswith("n") and each.type == _WORD]
            turn = tree.Apply(_WORD, "+", (tree.GROUP, self.random.choice(counters or [tree.GROUP])))
            remainder = tree.Apply(_WORD, "%", (turn, samples.filled(_WORD, self.random.randint(3, 5))))
            condition: Expression = tree.Apply(Numeric(BOOL), "==", (remainder, samples.filled(_WORD, 2)))
        else:
            condition = self.make.condition()
        if not self._allowed(tree.If(condition, ())):
            return ()
        with self._inside():
            before = self._block(2) if self.random.random() < 0.5 else ()
            value = self.make.value(context.result, 1) if context.result and keyword == "return" else None
            if keyword == "return" and context.result is None:
                before += (tree.Output(self.trail),) if self.trail in self.make.scope else ()
        self.machine.restart(memory, self.machine.active)
        if keyword == "return" and context.result and not value:
            return ()
        return (tree.If(condition, (*before, tree.Jump(keyword, value))),)

    def _loop(self) -> Block:
        memory, attribute = dict(self.machine.memory), self._attribute("unroll", "unroll", "loop")
        uniform = self.context.uniform and self.policy.often("barrier", 0.3)
        counter = Variable(Numeric(INT if self.random.random() < 0.3 and not uniform else UINT), self.make.name("n"))
        assert isinstance(counter.type, Numeric)
        bound: Expression = samples.filled(counter.type, self.random.randint(1, 4))
        if attribute != "unroll" and not uniform and counter.type == _WORD and self.random.random() < 0.6:
            bound = self.make.below(self.random.randint(3, 5))
        kind: Any = "for" if attribute == "unroll" else self.random.choice(["for", "for", "while", "do", "forever"])
        if not self._allowed(tree.Loop(kind, counter, bound, (), attribute)):
            return ()
        with self._inside(jumps=("break", "continue", "return"), uniform=uniform):
            self.machine.bind(counter, self.machine.value(samples.filled(counter.type, 1)))
            self.make.scope.append(counter)
            body = self._block(4) + (self._exchange() + self._exit() if uniform and not self.context.result else ())
        return self._repaired(tree.Loop(kind, counter, bound, body, attribute), memory)

    def _switch(self) -> Block:
        selector, memory = self.make.below(5), dict(self.machine.memory)
        if not self._allowed(tree.Switch(selector, ())):
            return ()
        labels: list[int | None] = [*self.random.sample(range(5), self.random.randint(1, 3))]
        if self.random.random() < 0.7:
            labels.insert(self.random.randint(0, len(labels)), None)
        cases, waves = [], self.make.waves
        # Whether lanes that fall through meet the others is up to the implementation.
        falls = self.policy.often("fallthrough", 0.5) and not self.policy.waves
        for label in labels:
            with self._inside(jumps=tuple(dict.fromkeys(["break", *self.context.jumps])), uniform=False):
                # Nor need the lanes of the default case, whose selectors differ, run it together.
                self.make.waves = waves and label is not None
                body = self._block(2)
            is_open = falls and label != labels[-1] and self.random.random() < 0.6
            cases.append(tree.Case(label, body if is_open else (*body, tree.Jump("break"))))
        self.make.waves = waves
        return self._repaired(tree.Switch(selector, tuple(cases), self._attribute("branch", "flatten")), memory)

    def _recorded(self, value: Expression | None) -> list[Statement]:
        """Mix a value into the trail."""
        word = self.make.fitted(self.make.path(value), _WORD) if value else None
        if not word or self.trail not in self.make.scope:
            return []
        mixed = tree.Apply(_WORD, "+", (tree.Apply(_WORD, "*", (self.trail, samples.filled(_WORD, 31))), word))
        return [tree.Evaluate(tree.Assign(_WORD, self.trail, mixed))]

    def _wave(self) -> Block:
        name = self.random.choice(self.policy.wave_operations)
        types = [each for each in (self.policy.numeric(), _WORD, Numeric(BOOL)) if each in overloads_giving(name)]
        return self._kept(self._recorded(self.make.operation(name, types[0], 1))) if types else ()

    def _exchange(self) -> Block:
        """Pass a value to another lane through groupshared memory."""
        type = self.make.any_type(nesting=1)
        shared, received = (
            Variable(type, self.make.name("shared"), Space.GROUPSHARED),
            Variable(type, self.make.name("v")),
        )
        if not (value := self.make.value(type, 1)):
            return ()
        neighbour = tree.Neighbour(type, shared, self.random.randrange(1, self.threads))
        store = tree.Evaluate(tree.Assign(type, shared, value))
        block = self._kept(
            [tree.Declare(shared, None), store, tree.Barrier(), tree.Declare(received, neighbour), tree.Barrier()]
        )
        return block + self._kept(self._recorded(received)) if block else ()

    def _atomic(self) -> Block:
        is_wide = any(each.bits == 64 for each in self.policy.scalars)
        type = Numeric(self.random.choice([INT64, UINT64] if is_wide else [INT, UINT]))
        name = self.random.choice(list(ATOMICS))
        operands = tuple(self.make.of(type, 1) for _ in range(2 if name == "CompareExchange" else 1))
        if "Exchange" not in name and self.random.random() < 0.3:
            total = self._add_buffer(Space.TOTAL, type)
            return self._kept([tree.Atomic(name, total, operands)]) if total else ()
        original, start = Variable(type, self.make.name("v")), list[Statement]()
        # Few devices have 64-bit atomics on anything but plain buffers.
        space = self.random.choice(
            [Space.RW_STRUCTURED, Space.RW_BYTES, *([] if is_wide else [Space.GROUPSHARED, Space.RW_TYPED])]
        )
        if space is Space.GROUPSHARED:
            target: Variable | None = Variable(type, self.make.name("shared"), space)
            assert target
            start = [tree.Declare(target, None), tree.Evaluate(tree.Assign(type, target, self.make.of(type, 0)))]
        elif space is Space.RW_BYTES and type.scalar.kind != "uint":
            return ()
        else:
            target = self._add_buffer(space, type)
        if not target:
            return ()
        return self._kept([*start, tree.Declare(original, None), tree.Atomic(name, target, operands, original)])

    def _function(self) -> Block:
        """Define a function for the arguments of its first call."""
        make, machine, memory = self.make, self.machine, dict(self.machine.memory)
        pure, parameters, arguments = self.policy.often("pure", 0.7), list[Variable](), list[Expression]()
        objects = [each for each in make.scope if each.space is Space.LOCAL and isinstance(each.type, Structure)]
        if objects and not pure and self.policy.often("this", 1):
            arguments.append(self.random.choice(objects))
            parameters.append(Variable(arguments[0].type, make.name("p"), Space.THIS))
        for _ in range(self.random.randint(1, 3)):
            space = Space.IN if pure else self.random.choice([Space.IN, Space.INOUT, Space.INOUT, Space.OUT])
            if arguments and self.policy.often("aliasing", 0.4) and space is Space.IN:
                argument: Expression | None = self.random.choice(arguments)
            else:
                argument = make.value(make.any_type(), 1) if space is Space.IN else self._target(bit_fields=False)
            # A method changes its object at once, so it would be unclear what copying part of that back leaves.
            is_in_object = (
                argument
                and parameters[:1]
                and parameters[0].space is Space.THIS
                and tree.root_of(argument) == arguments[0]
            )
            if argument and not (is_in_object and space is not Space.IN):
                arguments.append(argument)
                parameters.append(Variable(argument.type, make.name("p"), space))
        result = make.any_type()
        if not parameters or isinstance(result, Array):
            return ()
        function = tree.Function(make.name("f"), result, tuple(parameters), (), self._style(parameters[0]))
        if not self._allowed(function, tree.Call(result, function.name, tuple(arguments))):
            return ()
        for parameter, argument in zip(parameters, arguments, strict=True):
            machine.bind(parameter, machine.value(argument))
        waves, make.waves = make.waves, make.waves and not pure
        with self._inside(jumps=("return",), result=result, uniform=False, pure=pure):
            statics = [each for each in make.scope if each.space in (Space.STATIC, Space.STATIC_CONST)]
            outs = [each for each in parameters if each.space is Space.OUT]
            make.scope = [*statics, *(each for each in parameters if each not in outs)]
            body = self._function_body(outs) if make.scope else ()
        make.waves = waves
        machine.restart(memory, machine.active)
        function = replace(function, body=body)
        if not body or not self._allowed(function):
            return ()
        machine.functions[function.name] = function
        call = tree.Call(result, function.name, tuple(arguments))
        machine.known.clear()
        block = self._kept([tree.Declare(Variable(result, make.name("v")), call)])
        if block and pure:
            make.pure_functions.append(function)
        return block

    def _function_body(self, outs: Sequence[Variable]) -> Block:
        body: Block = ()
        for parameter in outs:
            if not (value := self.make.value(parameter.type, 1)):
                return ()
            body += self._kept([tree.Evaluate(tree.Assign(parameter.type, parameter, value))])
        self.make.scope += outs
        body += self._block()
        assert self.context.result
        value = self.make.value(self.context.result, self.policy.depth)
        return (*body, tree.Jump("return", value)) if value else ()

    def _style(self, first: Variable) -> Any:
        style = self.policy.pick({"": 3, "template": 1, "overloaded": 1, "noinline": 0.3})
        is_plain = first.space is Space.THIS or isinstance(first.type, Array)
        return "" if is_plain or (style == "overloaded" and not isinstance(first.type, Numeric)) else style

    def _outputs(self, node: Expression) -> Iterator[tree.Output]:
        """Statements that output a few of a variable's cells."""
        type = node.type
        if isinstance(type, Structure):
            for _, field in members(type).values():
                yield from self._outputs(tree.Member(field.type, node, field.name))
        elif isinstance(type, Array):
            for index in range(type.length):
                yield from self._outputs(tree.Index(type.element, node, samples.filled(Numeric(INT), index)))
        elif not type.shape:
            yield tree.Output(node)
        else:
            for cell in sorted(self.random.sample(range(size(type)), min(size(type), 4))):
                yield tree.Output(tree.Swizzle(Numeric(type.scalar), node, (cell,)))


def _is_bit_field(place: Expression) -> bool:
    if not isinstance(place, tree.Member) or not isinstance(place.base.type, Structure):
        return False
    return bool(members(place.base.type)[place.name][1].bits)


def without_unused(program: tree.Program) -> tree.Program:
    """Drop the functions, statics and inputs that the entry point does not reach."""
    functions, reached = list[tree.Function](), tree.walk(*program.body)
    for function in reversed(program.functions):
        if any(isinstance(node, tree.Call) and node.function == function.name for node in reached):
            functions.insert(0, function)
            reached += tree.walk(function)
    names = {node.name for node in reached if isinstance(node, Variable)}
    return replace(
        program,
        statics=tuple(each for each in program.statics if each.variable.name in names),
        functions=tuple(functions),
        inputs={name: values for name, values in program.inputs.items() if name in names},
    )
