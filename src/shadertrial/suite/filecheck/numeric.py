"""The inside of `[[#...]]`: numeric formats, variables and expressions.

block      = ["%" ["#"] ["." digits] [letter] ","] [name ":"] ["=="] [expression]
expression = operand (("+" | "-") operand)*
operand    = literal | name | "@LINE" | "(" expression ")" | function "(" expression "," expression ")"
"""

import operator
import re
from collections.abc import Callable, Mapping
from typing import TypeAlias

from msgspec import Struct

from shadertrial.suite.filecheck.source import CheckSyntaxError

NAME = re.compile(r"[$@]?[A-Za-z_][A-Za-z0-9_]*")
_FORMAT = re.compile(r"[ \t]*%(#?)(?:\.([0-9]{1,3}))?([udxX]?)[ \t]*")
_LITERAL = re.compile(r"(-?)(0[xX][0-9a-fA-F]+|0[bB][01]+|0o[0-7]+|0[0-7]*|[1-9][0-9]*)")
_DIGITS = {"u": "0-9", "d": "0-9", "x": "0-9a-f", "X": "0-9A-F"}
_MAX_OPERANDS = 200


class EvaluationError(Exception):
    """A substitution has no value. The directive fails, whether it is a positive or a negative one."""


class Format(Struct, frozen=True):
    letter: str = "u"
    precision: int = 0
    prefix: str = ""

    def regex(self) -> str:
        digit = f"[{_DIGITS[self.letter]}]"
        number = f"([1{digit[2:]}{digit}*)?{digit}{{{self.precision}}}" if self.precision else f"{digit}+"
        return f"{'-?' if self.letter == 'd' else ''}{self.prefix}{number}"

    def spell(self, value: int) -> str:
        if value < 0 and self.letter != "d":
            raise EvaluationError(_OVERFLOW)
        digits = format(abs(value), self.letter.replace("u", "d")).zfill(self.precision)
        return f"{'-' if value < 0 else ''}{self.prefix}{digits}"

    def read(self, text: str) -> int:
        return int(text, 16 if self.letter in "xX" else 10)


class Operation(Struct, frozen=True):
    function: Callable[[int, int], int]
    left: "Expression"
    right: "Expression"


# A literal, a variable's name, or an operation.
Expression: TypeAlias = int | str | Operation


class Block(Struct, frozen=True):
    format: Format
    defines: str | None
    expression: Expression | None


class Declaration(Struct, frozen=True):
    """The properties of a numeric variable, which its first mention sets."""

    format: Format
    line: int | None


_OVERFLOW = "unable to substitute variable or numeric expression: overflow error"


def _divide(dividend: int, divisor: int) -> int:
    if not divisor:
        raise EvaluationError(_OVERFLOW)
    quotient = abs(dividend) // abs(divisor)
    return quotient if (dividend < 0) == (divisor < 0) else -quotient


_OPERATORS: dict[str, Callable[[int, int], int]] = {"+": operator.add, "-": operator.sub}
_FUNCTIONS: dict[str, Callable[[int, int], int]] = {
    "add": operator.add,
    "sub": operator.sub,
    "mul": operator.mul,
    "div": _divide,
    "min": min,
    "max": max,
}


def evaluate(expression: Expression, values: Mapping[str, int]) -> int:
    if isinstance(expression, int):
        return expression
    if isinstance(expression, Operation):
        return expression.function(evaluate(expression.left, values), evaluate(expression.right, values))
    if expression not in values:
        raise EvaluationError(f"undefined variable: {expression}")
    return values[expression]


def parse_block(text: str, position: int, line: int | None, declared: dict[str, Declaration]) -> Block:
    """Parse what stands at `position` of the check file, adding to `declared` the variables that are new."""
    explicit, precision = None, 0
    specifier, comma, rest = text.partition(",")
    if comma and "(" not in specifier:
        found = _FORMAT.fullmatch(specifier)
        if not found:
            raise CheckSyntaxError("invalid matching format specification in expression", position)
        if found[1] and found[3] not in ("x", "X"):
            raise CheckSyntaxError("alternate form only supported for hex values", position)
        precision = int(found[2] or 0)
        explicit = Format(found[3], precision, "0x" if found[1] else "") if found[3] else None
        text = rest
    name, colon, formula = text.partition(":")
    formula = (formula if colon else text).strip(" \t")
    if formula == "==":
        raise CheckSyntaxError("empty numeric expression should not have a constraint", position)

    parser = _Parser(formula.removeprefix("=="), position, line, declared)
    expression = parser.expression(closers="") if formula else None
    if not explicit and len(parser.formats) > 1:
        raise CheckSyntaxError("implicit format conflict, need an explicit format specifier", position)
    chosen = explicit or next(iter(parser.formats), Format("u", precision))
    if not colon:
        return Block(chosen, None, expression)
    name = name.strip(" \t")
    if not NAME.fullmatch(name) or name.startswith("@"):
        raise CheckSyntaxError("invalid name in numeric variable definition", position)
    if declared.setdefault(name, Declaration(chosen, line)).format != chosen:
        raise CheckSyntaxError("format different from previous variable definition", position)
    return Block(chosen, name, expression)


class _Parser:
    def __init__(self, text: str, position: int, line: int | None, declared: dict[str, Declaration]) -> None:
        self.rest, self.position, self.line, self.declared = text, position, line, declared
        self.formats: set[Format] = set()
        self.operands = 0

    def error(self, cause: str) -> CheckSyntaxError:
        return CheckSyntaxError(cause, self.position)

    def peek(self) -> str:
        self.rest = self.rest.lstrip(" \t")
        return self.rest[:1]

    def expect(self, character: str, otherwise: str) -> None:
        if self.peek() != character:
            raise self.error(otherwise)
        self.rest = self.rest[1:]

    def expression(self, closers: str) -> Expression:
        result = self.operand()
        while (symbol := self.peek()) not in closers:
            if symbol not in _OPERATORS:
                raise self.error(f"unsupported operation '{symbol}'")
            self.rest = self.rest[1:]
            result = Operation(_OPERATORS[symbol], result, self.operand())
        return result

    def operand(self) -> Expression:
        self.operands += 1
        if self.operands > _MAX_OPERANDS:
            raise self.error(f"more than {_MAX_OPERANDS} operands in expression")
        if not self.peek():
            raise self.error("missing operand in expression")
        if self.rest[0] == "(":
            self.rest = self.rest[1:]
            inner = self.expression(closers=")")
            self.expect(")", "missing ')' at end of nested expression")
            return inner
        if found := NAME.match(self.rest):
            self.rest = self.rest[found.end() :]
            return self.call(found[0]) if self.peek() == "(" else self.variable(found[0])
        if found := _LITERAL.match(self.rest):
            self.rest = self.rest[found.end() :]
            return int(found[0], 8 if found[2].startswith("0") and found[2].isdigit() else 0)
        raise self.error("invalid operand format")

    def call(self, name: str) -> Operation:
        if name not in _FUNCTIONS:
            raise self.error(f"call to undefined function '{name}'")
        self.rest = self.rest[1:]
        left = self.expression(closers=",)")
        self.expect(",", f"function '{name}' takes 2 arguments")
        right = self.expression(closers=",)")
        self.expect(")", "missing ')' at end of call expression")
        return Operation(_FUNCTIONS[name], left, right)

    def variable(self, name: str) -> Expression:
        if name == "@LINE":
            self.formats.add(Format())
            return name if self.line is None else self.line
        if name.startswith("@"):
            raise self.error(f"invalid pseudo numeric variable '{name}'")
        declaration = self.declared.setdefault(name, Declaration(Format(), None))
        if self.line is not None and declaration.line == self.line:
            raise self.error(f"numeric variable '{name}' defined earlier in the same CHECK directive")
        self.formats.add(declaration.format)
        return name
