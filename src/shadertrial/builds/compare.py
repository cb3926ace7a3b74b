"""Sorts each shader by what two builds made of it."""

from collections.abc import Iterator, Sequence
from enum import StrEnum
from itertools import zip_longest

from msgspec import Struct
from msgspec.structs import replace

from shadertrial.builds.outputs import BuildOutputs, Output, TestOutputs
from shadertrial.compilers.model import Compiler
from shadertrial.compilers.module_diff import compare_modules, diff_lines
from shadertrial.routes.validator_check import judge_rejection
from shadertrial.runner.pool import WorkerLostError
from shadertrial.runner.session import Session

_ABSENT = TestOutputs((Output(error="it has no such output"),))


class Category(StrEnum):
    IDENTICAL = "identical"
    DEBUG_ONLY = "debug-only"
    DIFFERENT = "different"
    ONE_SIDED = "accepted-by-one"
    REJECTED = "rejected-by-both"
    NOT_COMPARED = "not-compared"


class Refusal(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """One build's reason for not accepting a shader."""

    build: str
    error: str
    broken_validator: bool = False
    evidence: tuple[str, ...] = ()
    """What the check of the build's validator found, if it was the validator that refused."""


class Comparison(Struct, frozen=True, kw_only=True):
    """How the outputs of two builds differ for one shader."""

    test: str
    line: int | None = None
    """The line of the RUN directive that compiles the shader."""
    category: Category
    diff: tuple[str, ...] = ()
    refusals: tuple[Refusal, ...] = ()
    reason: str = ""
    """Why it was not compared."""

    @property
    def notable(self) -> bool:
        broken = any(refusal.broken_validator for refusal in self.refusals)
        return broken or self.category in (Category.DIFFERENT, Category.ONE_SIDED)


class CompareReport(Struct, frozen=True):
    builds: tuple[BuildOutputs, BuildOutputs]
    comparisons: tuple[Comparison, ...]
    """The shaders, sorted by test and then in the order that the test compiles them."""

    @property
    def ok(self) -> bool:
        return not any(each.notable for each in self.comparisons)


def compare_builds(
    session: Session, first: BuildOutputs, second: BuildOutputs, compilers: Sequence[Compiler] = ()
) -> CompareReport:
    """Compare two builds' outputs, shader by shader. Any of `compilers` may be used to disassemble them."""

    def compare_test(name: str) -> list[Comparison]:
        return list(_compare_test(session, name, (first, second), compilers))

    found = session.map(compare_test, sorted({*first.tests, *second.tests}))
    return CompareReport((first, second), tuple(each for test in found for each in test))


def _compare_test(
    session: Session, name: str, builds: Sequence[BuildOutputs], compilers: Sequence[Compiler]
) -> Iterator[Comparison]:
    one, other = (build.tests.get(name, _ABSENT) for build in builds)
    obstacle = one.obstacle or other.obstacle
    unjudged = Comparison(test=name, category=Category.NOT_COMPARED, reason=obstacle)
    for first, second in zip_longest(one.outputs, other.outputs):
        shader = replace(unjudged, line=(first and first.line) or (second and second.line))
        if not first or not second:
            yield replace(shader, reason=obstacle or "one build did not get as far as this shader")
            continue
        try:
            if first.error or second.error:
                yield _compare_refusals(session, shader, [build.label for build in builds], first, second)
            else:
                yield _compare_accepted(session, shader, first, second, compilers)
        except WorkerLostError as error:
            yield replace(shader, reason=f"the modules could not be read: {error}")
    if len(one.outputs) == len(other.outputs) and (obstacle or not one.outputs):
        yield replace(unjudged, reason=obstacle or "the test compiles nothing")


def _compare_accepted(
    session: Session, shader: Comparison, first: Output, second: Output, compilers: Sequence[Compiler]
) -> Comparison:
    if (first.module, first.text) == (second.module, second.text):
        return replace(shader, category=Category.IDENTICAL, reason="")
    if first.module and second.module:
        difference = session.call(compare_modules, first.module, second.module, compilers)
        return replace(shader, category=Category(difference.similarity), diff=difference.diff, reason="")
    texts = (["(a module)"] if each.module else each.text.splitlines() for each in (first, second))
    return replace(shader, category=Category.DIFFERENT, diff=diff_lines(*texts), reason="")


def _compare_refusals(
    session: Session, shader: Comparison, labels: Sequence[str], first: Output, second: Output
) -> Comparison:
    refusals = []
    for label, output, other in zip(labels, (first, second), (second, first), strict=True):
        if output.rejected:
            check = judge_rejection(session, output.rejected, other.module)
            refusals.append(
                Refusal(build=label, error=output.error, broken_validator=check.broken, evidence=check.evidence)
            )
        elif output.error:
            refusals.append(Refusal(build=label, error=output.error))
    category = Category.ONE_SIDED if len(refusals) == 1 else Category.REJECTED
    return replace(shader, category=category, refusals=tuple(refusals), reason="")
