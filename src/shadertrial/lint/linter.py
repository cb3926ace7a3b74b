"""Builds a test for each format that it runs with, and puts it before every rule."""

from collections.abc import Iterator, Sequence
from functools import cache

from msgspec import Struct
from msgspec.structs import replace

from shadertrial.compilers.model import Compiler
from shadertrial.devices.reference import rules as reference_rules
from shadertrial.errors import InputError
from shadertrial.lint import interface_rules, result_rules, text_rules
from shadertrial.lint.findings import reported
from shadertrial.lint.folders import read_folder
from shadertrial.lint.inspection import MALFORMED, Build, inspect
from shadertrial.lint.model import Defect, Gap, Review
from shadertrial.lint.subject import Subject
from shadertrial.records import Kind
from shadertrial.runner.bench import Bench
from shadertrial.runner.pool import WorkerLostError
from shadertrial.runner.worker import WorkerBugError
from shadertrial.suite.testfile import TestFile

RULE_NAMES = frozenset[str]().union(
    *(family.RULES.functions for family in (text_rules, result_rules, interface_rules)),
    (each.name for each in vars(reference_rules).values() if isinstance(each, reference_rules.Rule)),
)


class _Format(Struct, frozen=True):
    name: str
    apis: tuple[str, ...]
    """Those that take it. It is compiled as for the first."""
    arguments: dict[str, tuple[str, ...]]
    """What each family of compilers is given beyond the test's own arguments."""


# DXIL is only read, so the time that its validation takes is spared.
_DXIL = _Format("DXIL", ("DirectX", "Metal"), {"DXC": ("-Vd",)})
_SPIRV = _Format("SPIR-V", ("Vulkan",), {"DXC": ("-fspv-debug=line",)})


class Linter:
    """`review` may be called from any thread. Of a test's commands, only split-file and the compiler are executed."""

    def __init__(self, bench: Bench, compilers: Sequence[Compiler]) -> None:
        """For each test and format, the first compiler that accepts the test is used."""
        self._bench = bench
        self._compilers = compilers
        self._target = cache(bench.compile_target)
        self._folder = cache(read_folder)

    def review(self, test: TestFile, *, reference: bool = True) -> Review:
        """Without `reference`, no module is executed."""
        try:
            subject = Subject.read(test, self._folder(test.root, test.path.parent))
        except InputError as error:
            return Review(test=test, defects=(Defect(line=error.line or 1, rule=MALFORMED, message=error.cause),))
        found: list[Defect | Gap] = [*text_rules.RULES.check(text_rules.Text(subject, self._bench.rules))]
        if any("%offloader" in each.text for each in subject.directives.script):
            found += self._with_shaders(subject, reference)
        return Review(
            test=test,
            defects=reported((each for each in found if isinstance(each, Defect)), subject.lines),
            gaps=tuple(each for each in found if isinstance(each, Gap)),
        )

    def _with_shaders(self, subject: Subject, reference: bool) -> Iterator[Defect | Gap]:
        dxil, spirv = self._build(subject, _DXIL), self._build(subject, _SPIRV)
        if isinstance(dxil, Gap) and isinstance(spirv, Build) and "DirectX" in subject.apis:
            spirv = replace(spirv, stands_in=True)
        builds = [each for each in (dxil, spirv) if isinstance(each, Build)]
        gaps = [each for each in (dxil, spirv) if isinstance(each, Gap)]
        if gaps and not builds:
            gaps = [Gap(line=gaps[0].line, reason="; ".join(each.reason for each in gaps), whole=True)]
        yield from gaps
        yield from self._inspect(subject, builds, reference)

    def _build(self, subject: Subject, format: _Format) -> Build | Gap | None:
        """None if only other APIs run the test. One that is switched off everywhere is checked for them all."""
        apis = subject.apis.intersection(format.apis)
        if not apis and subject.apis:
            return None
        line, reasons = subject.directives.script[0].line, []
        for compiler in self._compilers:
            if apis and subject.runs_with(compiler.family, " || ".join(format.apis)) is False:
                reasons.append(f"{compiler.label}: the test does not run with it")
                continue
            target = self._target(compiler, format.apis[0])
            attempt = self._bench.build(subject.test, target, format.arguments.get(compiler.family, ()))
            if attempt.outcome.kind is Kind.PASSED:
                return Build(
                    offloads=tuple(each for each in attempt.offloads if not each.negated),
                    apis=apis or frozenset(format.apis),
                )
            line = attempt.outcome.line or line
            reasons.append(f"{compiler.label}: {attempt.outcome.message}")
        return Gap(line=line, reason=f"no {format.name} ({'; '.join(reasons)})")

    def _inspect(self, subject: Subject, builds: Sequence[Build], reference: bool) -> list[Defect | Gap]:
        try:
            return self._bench.call(inspect, subject, builds, reference)
        except (WorkerLostError, WorkerBugError) as error:
            reason = f"{'its execution' if reference else 'its check'} did not finish: {str(error).splitlines()[-1]}"
        gap = Gap(line=subject.directives.script[-1].line, reason=reason, whole=not reference)
        return [gap, *self._inspect(subject, builds, reference=False)] if reference else [gap]
