"""Runs the checks over an input."""

import re
from collections.abc import Sequence
from enum import Enum, auto

from msgspec import Struct

from shadertrial.suite.filecheck import numeric
from shadertrial.suite.filecheck.checks import ADJACENT, UNORDERED, Check, CheckType, implicit_checks, read_checks
from shadertrial.suite.filecheck.matcher import joined, search
from shadertrial.suite.filecheck.options import Options
from shadertrial.suite.filecheck.patterns import Names, Use
from shadertrial.suite.filecheck.source import CheckSyntaxError, Source, as_bytes, fold_case

_LINE_END = re.compile("\r\n|\n\r|[\r\n]")


class Span(Struct, frozen=True, order=True):
    start: int
    end: int


class Reason(Enum):
    NOT_FOUND = auto()
    EXCLUDED = auto()
    WRONG_LINE = auto()
    NO_VALUE = auto()


class Substitution(Struct, frozen=True):
    use: Use
    text: str


class Failure(Struct, frozen=True, kw_only=True):
    reason: Reason
    check: Check
    span: Span
    """The match if there is one, else the part of the input that was searched."""
    substitutions: tuple[Substitution, ...] = ()
    repetition: int = 1
    previous_end: int = 0
    """For `WRONG_LINE`, where the match before this one ended."""
    cause: str = ""
    position: int = 0
    """For `NO_VALUE`, why there is none, and for which place in the check file."""


class Variables(Struct):
    strings: dict[str, str] = {}
    numbers: dict[str, int] = {}

    def spell(self, use: Use) -> str:
        if use.block and use.block.expression is not None:
            return use.block.format.spell(numeric.evaluate(use.block.expression, self.numbers))
        if use.spelling not in self.strings:
            raise numeric.EvaluationError(f"undefined variable: {use.spelling}")
        return self.strings[use.spelling]

    def global_only(self) -> "Variables":
        return Variables(
            {name: value for name, value in self.strings.items() if name.startswith("$")},
            {name: value for name, value in self.numbers.items() if name.startswith("$")},
        )


class _Step(Struct, frozen=True):
    """A check that moves on through the input, with the DAG and NOT checks before it."""

    unordered: tuple[Check, ...]
    check: Check | None
    """The check to match, or None for the last step, which runs to the end of the input."""


class Verifier:
    """A parsed check file, which can judge any number of inputs."""

    def __init__(self, source: Source, options: Options) -> None:
        self.options = options
        names = Names()
        self.predefined = _define(options.definitions, names)
        implicit = implicit_checks(names, options)
        self.steps: list[_Step] = []
        pending = list(implicit)
        for check in read_checks(source, names, options):
            if check.type in UNORDERED:
                pending.append(check)
            else:
                self.steps.append(_Step(tuple(pending), check))
                pending = list(implicit)
        if pending:
            self.steps.append(_Step(tuple(pending), None))

    def verify(self, text: str) -> list[Failure]:
        """The failures over a canonical text. The labels cut it into blocks, and each block fails on its own."""
        variables = Variables(dict(self.predefined.strings), dict(self.predefined.numbers))
        scan = _Scan(text, fold_case(text) if self.options.ignore_case else text, variables, self.options)
        first = start = 0
        for index, step in enumerate(self.steps, 1):
            if step.check and step.check.type is CheckType.LABEL:
                label = scan.expect(step.check, start, len(text))
                if not label:
                    break
                end = label.end
            elif index == len(self.steps):
                end = len(text)
            else:
                continue
            if first and self.options.enable_var_scope:
                scan.variables = scan.variables.global_only()
            scan.block(self.steps[first:index], start, end)
            first, start = index, end
        return scan.failures


def _define(definitions: Sequence[str], names: Names) -> Variables:
    """The variables of `-DNAME=TEXT` and `-D#FORMAT,NAME=EXPRESSION`."""
    variables = Variables()
    for definition in map(as_bytes, definitions):
        name, equals, value = definition.partition("=")
        try:
            if not equals:
                raise CheckSyntaxError("missing equal sign in global definition")
            if name.startswith("#"):
                block = names.parse_block(f"{name[1:]}:{value}", 0, None)
                if block.defines is None or block.expression is None:
                    raise CheckSyntaxError("missing operand in expression")
                variables.numbers[block.defines] = numeric.evaluate(block.expression, variables.numbers)
            elif numeric.NAME.fullmatch(name) and not name.startswith("@"):
                names.define_string(name, 0)
                variables.strings[name] = value
            else:
                raise CheckSyntaxError("invalid name in string variable definition")
        except (CheckSyntaxError, numeric.EvaluationError) as error:
            raise CheckSyntaxError(f"in -D{definition}: {error.args[0]}") from None
    return variables


class _Scan(Struct):
    """One pass over one input."""

    text: str
    searched: str
    """The text, in lower case if case is ignored."""
    variables: Variables
    options: Options
    failures: list[Failure] = []
    substitutions: tuple[Substitution, ...] = ()
    """The variables and expressions that were substituted for the latest search."""

    def block(self, steps: Sequence[_Step], start: int, end: int) -> None:
        position: int | None = start
        for step in steps:
            if position is None:
                return
            position = self.step(step, position, end)

    def step(self, step: _Step, start: int, end: int) -> int | None:
        """Match one step's checks, and return where the next step starts, or None after a failure."""
        excluded: list[Check] = []
        group: list[Span] = []
        for index, check in enumerate(step.unordered, 1):
            if check.type is CheckType.NOT:
                excluded.append(check)
                continue
            if not self.place(check, group, start, end):
                return None
            if index == len(step.unordered) or step.unordered[index].type is CheckType.NOT:
                if not self.exclude(excluded, start, group[0].start):
                    return None
                start, excluded, group = max(span.end for span in group), [], []

        found = self.repeat(step.check, start, end) if step.check else Span(end, end)
        if not found or (step.check and not self.on_right_line(step.check, start, found)):
            return None
        return found.end if self.exclude(excluded, start, found.start) else None

    def place(self, check: Check, group: list[Span], start: int, end: int) -> bool:
        """Add to a group of DAG matches, kept in order, the first match that overlaps none of them."""
        later = iter([] if self.options.allow_dag_overlap else group)
        while found := self.expect(check, start, end):
            other = next((span for span in later if found.start < span.end), None)
            if not other or found.end <= other.start:
                group[:] = sorted([*group, found])
                return True
            start = other.end
        return False

    def repeat(self, check: Check, start: int, end: int) -> Span | None:
        first = last = self.expect(check, start, end)
        for repetition in range(2, check.count + 1):
            if not last:
                break
            last = self.expect(check, last.end, end, repetition)
        return first and last and Span(first.start, last.end)

    def on_right_line(self, check: Check, previous_end: int, found: Span) -> bool:
        if check.type not in ADJACENT:
            return True
        wanted = 0 if check.type is CheckType.SAME else 1
        if len(_LINE_END.findall(self.text, previous_end, found.start)) == wanted:
            return True
        self.fail(Reason.WRONG_LINE, check, found, previous_end=previous_end)
        return False

    def exclude(self, checks: Sequence[Check], start: int, end: int) -> bool:
        before = len(self.failures)
        for check in checks:
            if self.substitute(check, start, end) and (found := self.find(check, start, end)):
                self.fail(Reason.EXCLUDED, check, found)
        return len(self.failures) == before

    def expect(self, check: Check, start: int, end: int, repetition: int = 1) -> Span | None:
        if not self.substitute(check, start, end):
            return None
        found = self.find(check, start, end)
        if not found:
            self.fail(Reason.NOT_FOUND, check, Span(start, end), repetition=repetition)
        return found

    def fail(self, reason: Reason, check: Check, span: Span, *, repetition: int = 1, previous_end: int = 0) -> None:
        self.failures.append(
            Failure(
                reason=reason,
                check=check,
                span=span,
                substitutions=self.substitutions,
                repetition=repetition,
                previous_end=previous_end,
            )
        )

    def substitute(self, check: Check, start: int, end: int) -> bool:
        self.substitutions = ()
        for use in check.pattern.uses:
            try:
                self.substitutions += (Substitution(use, self.variables.spell(use)),)
            except numeric.EvaluationError as error:
                span = Span(start, end)
                failure = Failure(
                    reason=Reason.NO_VALUE, check=check, span=span, cause=str(error), position=use.position
                )
                self.failures.append(failure)
                return False
        return True

    def find(self, check: Check, start: int, end: int) -> Span | None:
        """Search with the latest substitutions, and define the pattern's variables from the match."""
        pattern = check.pattern
        values = [fold_case(each.text) if self.options.ignore_case else each.text for each in self.substitutions]
        spans_lines = pattern.spans_lines or "\n" in "".join(values)
        nodes = joined([values.pop(0) if isinstance(piece, Use) else piece for piece in pattern.pieces])
        marks = search(nodes, spans_lines, self.searched, start, end)
        if not marks:
            return None
        for index, capture in enumerate(pattern.captures):
            captured = self.text[marks[2 * index + 1] : marks[2 * index + 2]]
            if capture.format:
                self.variables.numbers[capture.name] = capture.format.read(captured)
            else:
                self.variables.strings[capture.name] = captured
        # An empty line is found by the line end before it, which is no part of the match.
        return Span(marks[0] + 1 if check.type is CheckType.EMPTY else marks[0], marks[-1])
