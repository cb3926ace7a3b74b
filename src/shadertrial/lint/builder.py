"""Compiles a test to each format that the APIs which run it take."""

from collections.abc import Sequence
from functools import cache

from msgspec import Struct
from msgspec.structs import replace

from shadertrial.compilers.model import Compiler
from shadertrial.lint.inspection import Build
from shadertrial.lint.model import Gap
from shadertrial.records import Kind
from shadertrial.routes.subject import Subject
from shadertrial.runner.processes import TimeBudget
from shadertrial.runner.session import Session
from shadertrial.runner.targets import Target
from shadertrial.runner.trial import Attempt
from shadertrial.suite.local_config import LocalConfigs

STRICT_FLOATS = "-Gis"


class _Format(Struct, frozen=True):
    name: str
    apis: tuple[str, ...]
    """Those that take it. It is compiled as for the first."""
    arguments: tuple[str, ...] = ()
    """For DXC."""


_DXIL = _Format("DXIL", ("DirectX", "Metal"))
_SPIRV = _Format("SPIR-V", ("Vulkan",))
_SPIRV_WITH_LINES = _Format("SPIR-V", ("Vulkan",), ("-fspv-debug=line",))


class Builder:
    def __init__(self, session: Session, compilers: Sequence[Compiler], reserves: Sequence[Compiler]) -> None:
        self._session = session
        self._rounds = [compilers, [*compilers, *reserves]] if reserves else [compilers]
        self._target = cache(self._make_target)

    def build(self, subject: Subject, budget: TimeBudget) -> tuple[list[Build], list[Gap]]:
        """A build or a gap for each format. With no build at all, there is one gap for the whole test."""
        # A test that is switched off everywhere is checked for every API.
        formats = [each for each in (_DXIL, _SPIRV) if not subject.apis or subject.apis.intersection(each.apis)]
        for compilers in self._rounds:
            results = [self._first_to_accept(subject, format, compilers, budget) for format in formats]
            builds = [each for each in results if isinstance(each, Build)]
            gaps = [each for each in results if isinstance(each, Gap)]
            if builds:
                stands_in = isinstance(results[0], Gap) and "DirectX" in subject.apis
                return [replace(each, stands_in=stands_in) for each in builds], gaps
            if any(each.unfinished for each in gaps):
                break
        return [], [Gap(line=gaps[0].line, reason="; ".join(each.reason for each in gaps), whole=True)]

    def with_lines(self, subject: Subject, budget: TimeBudget) -> Build | Gap:
        """SPIR-V that knows its HLSL lines. It names its source's folder, so unlike `build`'s it is never cached."""
        return self._first_to_accept(
            subject, _SPIRV_WITH_LINES, [each for each in self._rounds[0] if each.family == "DXC"], budget
        )

    def _first_to_accept(
        self, subject: Subject, format: _Format, compilers: Sequence[Compiler], budget: TimeBudget
    ) -> Build | Gap:
        apis = subject.apis.intersection(format.apis)
        line, reasons = subject.directives.script[0].line, []
        for compiler in compilers:
            if budget.remaining <= 0:
                break
            if apis and subject.runs_with(compiler.family, " || ".join(format.apis)) is False:
                reasons.append(f"{compiler.label}: the test does not run with it")
                continue
            attempt, relaxed = self._compile(subject, format, compiler, budget)
            if attempt.outcome.passed:
                offloads = tuple(each for each in attempt.offloads if not each.negated)
                return Build(offloads=offloads, apis=apis or frozenset(format.apis), relaxed=relaxed)
            line = attempt.outcome.line or line
            reasons.append(f"{compiler.label}: {attempt.outcome.message}")
        late = budget.remaining <= 0
        why = "; ".join(reasons) or ("no time was left" if late else "no compiler")
        return Gap(line=line, reason=f"no {format.name} ({why})", unfinished=late)

    def _compile(
        self, subject: Subject, format: _Format, compiler: Compiler, budget: TimeBudget
    ) -> tuple[Attempt, bool]:
        """Also says whether `-Gis` had to be left out."""

        def attempt(*arguments: str, relaxed: bool = False) -> Attempt:
            target = self._target(compiler, format.apis[0], relaxed)
            return self._session.build(subject.test, target, arguments, budget=budget)

        if compiler.family != "DXC":
            return attempt(), False
        if format is _DXIL:
            # DXIL is only read, so validating and optimizing it would be wasted. A few shaders need the optimizer.
            quick = attempt("-Vd", "-Od")
            return quick if quick.outcome.kind in (Kind.PASSED, Kind.TIMEOUT) else attempt("-Vd"), False
        first = attempt(*format.arguments)
        if STRICT_FLOATS not in first.outcome.message:
            return first, False
        return attempt(*format.arguments, relaxed=True), True  # An older DXC has the option only for DXIL.

    def _make_target(self, compiler: Compiler, api: str, relaxed: bool) -> Target:
        target = self._session.compile_target(compiler, api)
        return without_strict_floats(target) if relaxed else target


def without_strict_floats(target: Target) -> Target:
    """The target, with `-Gis` taken out of every RUN line."""
    base, removal = target.folders.base, (rf"\s{STRICT_FLOATS}\b", "")
    return replace(target, folders=LocalConfigs(base.features, [*base.substitutions, removal]))
