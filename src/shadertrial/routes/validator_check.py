"""When a compiler's own validator rejects what it made, either the module is invalid or the validator is broken."""

import re
from pathlib import Path

from msgspec import Struct

from shadertrial.compilers.arguments import CommandLine, parse_command_line
from shadertrial.compilers.module_diff import Similarity, compare_modules
from shadertrial.records import Kind, Outcome, Step, StepLog
from shadertrial.routes.route import NO_VALIDATION
from shadertrial.runner.session import Session
from shadertrial.runner.targets import Target
from shadertrial.runner.trial import Compilation
from shadertrial.shaders.capabilities import without
from shadertrial.shaders.spirv import is_spirv, read_module
from shadertrial.shaders.validate import validate
from shadertrial.suite.testfile import TestFile
from shadertrial.symptoms import diagnose

KEEP_MODULE = ("-Fo", "shadertrial-module.o")
"""Makes a compile leave a module even where the test asks only for a listing."""

_ENVIRONMENTS = {"vulkan1.1spirv1.4": "vulkan1.1spv1.4", "universal1.5": "spv1.5"}
_DECLARED_IN_VAIN = re.compile(r"(?:Capability )?(\w+) (?:extension requires SPIR-V version|is not allowed by Vulkan)")
_DEFAULT_ENVIRONMENTS = {"DXC": "vulkan1.0", "Clang": "vulkan1.3"}


class Rejected(Struct, frozen=True, kw_only=True):
    """A module that its compiler's validator refused, made again with `-Vd`."""

    complaint: str
    module: bytes
    objection: str | None
    """What an independent `spirv-val` has against it: empty if nothing, None for DXIL, which has no such validator."""


class ValidatorCheck(Struct, frozen=True):
    rejected: Rejected
    similarity: Similarity | None = None
    """How like it is to the module of a build that accepts the shader, if there is one."""

    @property
    def broken(self) -> bool:
        """Whether the validator is shown to be at fault."""
        return self.rejected.objection == ""

    @property
    def evidence(self) -> tuple[str, ...]:
        objection = self.rejected.objection
        points = [f"its own validator says: {self.rejected.complaint}"]
        if self.similarity:
            how = "differs from" if self.similarity is Similarity.DIFFERENT else "is the same as"
            points.append(f"with -Vd, its module {how} the other build's")
        if objection is None:
            return (*points, "DXIL has no independent validator")
        opinion = f"rejects it too: {objection.splitlines()[0]}" if objection else "accepts the module"
        return (*points, f"an independent spirv-val {opinion}")


def check_validator(
    session: Session, test: TestFile, target: Target, other: Target | None = None
) -> ValidatorCheck | None:
    """Examine the first compile of the test that the target's validator rejects. None if there is no such compile.

    `other` is another build for the same API. Only splitting and compiling are done.
    """
    compilations = session.build(test, target, KEEP_MODULE).compilations
    for index, compilation in enumerate(compilations):
        if not compilation.negated and (rejected := examine_rejection(session, test, target, index, compilation)):
            others = session.build(test, other, KEEP_MODULE).compilations[index:] if other else ()
            return judge_rejection(session, rejected, others[0].module if others else None)
    return None


def examine_rejection(
    session: Session, test: TestFile, target: Target, index: int, first: Compilation
) -> Rejected | None:
    """Repeat the test's compile number `index` without validation. None unless validation is what failed in `first`."""
    outcome = compile_outcome(first)
    if outcome.kind is not Kind.INVALID_MODULE:
        return None
    again = session.build(test, target, (NO_VALIDATION, *KEEP_MODULE)).compilations[index:]
    if not again or not (module := again[0].module):
        return None
    objection = None
    if is_spirv(module):
        line = parse_command_line(first.arguments, Path())
        objection = session.call(_objection, module, line, target.compiler.family)
    complaint = outcome.message.removeprefix("generated SPIR-V is invalid: ")
    return Rejected(complaint=complaint, module=module, objection=objection)


def judge_rejection(session: Session, rejected: Rejected, accepted: bytes | None) -> ValidatorCheck:
    """Compare a rejected module with `accepted`, which another build made of the same shader."""
    return ValidatorCheck(
        rejected, session.call(compare_modules, rejected.module, accepted).similarity if accepted else None
    )


def compile_outcome(compilation: Compilation) -> Outcome:
    """What came of one compile, whatever the test expected of it."""
    step = StepLog(command="compiler", step=Step.COMPILE, line=compilation.line, completed=compilation.completed)
    return diagnose([step], exit_code=compilation.completed.exit_code)


def _objection(module: bytes, line: CommandLine, family: str) -> str:
    """Ask `spirv-val` the question that the compiler asked its own, so that a laxer one acquits nothing."""
    environment = line.value("fspv-target-env=") or _DEFAULT_ENVIRONMENTS[family]
    features = {"scalarBlockLayout"} if line.has("fvk-use-dx-layout", "fvk-use-scalar-layout") else set()
    options = [] if line.has("fvk-use-gl-layout") else ["relax-block-layout"]
    if line.has("fcgl"):
        options.append("before-hlsl-legalization")
    while True:
        error = validate(module, features, _ENVIRONMENTS.get(environment, environment), options).error
        # Before legalization DXC declares capabilities in case they are needed. If one is, the next round says so.
        if not (early := line.has("fcgl") and _DECLARED_IN_VAIN.match(error)):
            return error
        read = read_module(module)
        if early[1] not in (*read.extensions, *read.capabilities):
            return error
        module = without(module, read, {early[1]})
