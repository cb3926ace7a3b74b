"""A reduced test as it is handed over: run once more from its own file, by processes that have run nothing else."""

from pathlib import Path

from msgspec import Struct

from shadertrial.compilers.model import Compiler
from shadertrial.compilers.module_diff import dxil_listing
from shadertrial.errors import Error
from shadertrial.records import Result
from shadertrial.routes.validator_check import ValidatorCheck, check_validator
from shadertrial.runner.options import Options
from shadertrial.runner.session import Session
from shadertrial.runner.targets import Target
from shadertrial.shaders.spirv import is_spirv
from shadertrial.suite.testfile import TestFile
from shadertrial.toolchain import spirv_tools
from shadertrial.triage.kept import with_modules


class Listed(Struct, frozen=True):
    module: bytes
    listing: str
    """The module's disassembly, or nothing if there is none to be had."""


class Reproducer(Struct, frozen=True):
    test: TestFile
    result: Result
    modules: tuple[Listed, ...]
    """The modules that went to the device, or the one that the compiler's validator refused."""
    validator: ValidatorCheck | None = None

    @property
    def signature(self) -> str:
        return self.result.outcome.signature if self.result.outcome else ""


def reproduce(path: Path, target: Target, options: Options) -> Reproducer:
    test = TestFile.alone(path)
    with Session(options) as session:
        trial = session.run(test, target, confirmed=None)
        offloads = trial.attempt.offloads if trial.attempt else ()
        check = None if offloads else check_validator(session, test, target)
        modules = offloads[-1].modules if offloads else (check.rejected.module,) if check else ()
        listed = tuple(Listed(module, _listing(session, module, target.compiler)) for module in modules)
    return Reproducer(test, with_modules(trial), listed, check)


def _listing(session: Session, module: bytes, compiler: Compiler) -> str:
    try:
        return session.call(_disassemble, module, compiler)
    except Error:
        return ""


def _disassemble(module: bytes, compiler: Compiler) -> str:
    return spirv_tools.load().disassemble(module) if is_spirv(module) else dxil_listing(module, [compiler])
