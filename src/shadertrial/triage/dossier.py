"""What the compilers at hand and the reference device make of one test file. Everything is found when first asked for.

Of the test's own commands, only split-file and the compiler are executed.
"""

import re
import shlex
from collections.abc import Callable, Hashable, Sequence
from contextlib import suppress
from functools import cache, cached_property
from typing import Any, TypeVar

from msgspec import Struct

from shadertrial.compilers.model import Compiler
from shadertrial.lint.builder import STRICT_FLOATS, without_strict_floats
from shadertrial.lint.folders import read_folder
from shadertrial.lint.inspection import Build, inspect
from shadertrial.lint.linter import Linter
from shadertrial.lint.model import Defect, Severity
from shadertrial.lint.subject import Subject
from shadertrial.records import Kind
from shadertrial.runner.pool import WorkerLostError
from shadertrial.runner.session import Session
from shadertrial.runner.targets import Target
from shadertrial.runner.trial import Attempt, Offload
from shadertrial.runner.worker import WorkerBugError
from shadertrial.suite.testfile import TestFile

T = TypeVar("T")

_LINES = ("-fspv-debug=line", "-Vd")
_PLAIN_CHECK = re.compile(r"[^|<>&;]*\|\s*FileCheck(?=\s)([^|<>&;]*)")


class NoAnswerError(Exception):
    """A worker died or ran out of time, so a piece of evidence cannot be had."""


class Specimen(Struct, frozen=True, kw_only=True):
    """What one compiler gave to one `%offloader` command."""

    maker: str
    """The compiler, for people."""
    family: str
    offload: Offload
    compiler: Compiler | None = None
    """None for a module that was kept from a run, and that no compiler at hand makes."""
    relaxed: bool = False
    """Whether `-Gis` had to be left out."""


class Laboratory:
    """What the dossiers of one triage share. It may be used from any thread."""

    def __init__(self, session: Session, compilers: Sequence[Compiler]) -> None:
        self.session, self.compilers = session, compilers
        self.linter = Linter(session, compilers)
        self._target = cache(session.compile_target)
        self.folder = cache(read_folder)

    def target(self, compiler: Compiler, api: str) -> Target:
        """Metal takes DXIL."""
        return self._target(compiler, "DirectX" if api == "Metal" else api)

    def name(self, compiler: Compiler) -> str:
        plain = f"{compiler.family} {compiler.version}".strip()
        return plain if compiler.label == compiler.family.lower() else f"{compiler.label} ({plain})"


class Dossier:
    def __init__(self, laboratory: Laboratory, test: TestFile) -> None:
        """Raises `InputError`."""
        self.laboratory, self.test = laboratory, test
        self.subject = Subject.read(test, laboratory.folder(test.root, test.path.parent))
        self._known: dict[Hashable, Any] = {}

    def build(self, compiler: Compiler, api: str, *arguments: str, relaxed: bool = False) -> Attempt:
        def build() -> Attempt:
            target = self.laboratory.target(compiler, api)
            return self.laboratory.session.build(
                self.test, without_strict_floats(target) if relaxed else target, arguments
            )

        return self._once((compiler, api, arguments, relaxed), build)

    def check_options(self, api: str, line: int) -> tuple[str, ...] | None:
        """Those of the FileCheck that reads this command's output and this file. None for anything less plain."""
        compiler = self.laboratory.compilers[0]
        command = self.build(compiler, api).script.get(line, "")
        with suppress(ValueError):
            if found := _PLAIN_CHECK.fullmatch(
                command.replace(str(self.test.path), "%s").replace(self.test.path.as_posix(), "%s")
            ):
                words = shlex.split(found[1])
                words.remove("%s")
                return tuple(words)
        return None

    def accepts(self, compiler: Compiler, api: str) -> bool:
        attempt = self.build(compiler, api)
        return attempt.outcome.kind is Kind.PASSED and bool(attempt.compilations)

    def specimen(self, compiler: Compiler, api: str, line: int | None, *arguments: str) -> Specimen | None:
        """For the command at that line, or for the test's only one."""
        attempt = self.build(compiler, api, *arguments)
        if relaxed := STRICT_FLOATS in attempt.outcome.message:  # An older DXC has the option only for DXIL.
            attempt = self.build(compiler, api, *arguments, relaxed=True)
        offload = offload_at(attempt.offloads, line)
        if not offload or (not attempt.outcome.passed and (attempt.outcome.line or 0) <= offload.line):
            return None
        maker = self.laboratory.name(compiler) + f" without {STRICT_FLOATS}" * relaxed
        return Specimen(maker=maker, family=compiler.family, offload=offload, compiler=compiler, relaxed=relaxed)

    def module_with_lines(self, specimen: Specimen) -> bytes | None:
        """Only DXC writes line numbers into SPIR-V."""
        compilers = (specimen.compiler, *self.laboratory.compilers)
        dxc = (each for each in compilers if each and each.family == "DXC")
        twins = (self.specimen(each, "Vulkan", specimen.offload.line, *_LINES) for each in dxc)
        return next((twin.offload.modules[0] for twin in twins if twin and twin.offload.modules), None)

    def errors_against(self, specimen: Specimen, api: str) -> list[Defect]:
        """What lint has against the pipeline, given these modules, that can change the results of this API."""
        build = Build(offloads=(specimen.offload,), apis=frozenset({api}))
        found = self.call(("inspect", build), inspect, self.subject, [build], False)
        return [each for each in found if isinstance(each, Defect) and _is_error(each) and api in each.apis]

    @cached_property
    def errors(self) -> list[Defect]:
        """Those that can change the results of any API."""
        defects = self.laboratory.linter.review(self.test, reference=False).defects
        return [each for each in defects if _is_error(each) and each.apis]

    def call(self, key: Hashable, function: Callable[..., T], *arguments: object) -> T:
        """Call a function in a worker, once for each key. Raises `NoAnswerError`."""
        try:
            return self._once(key, lambda: self.laboratory.session.call(function, *arguments))
        except (WorkerLostError, WorkerBugError) as error:
            raise NoAnswerError(str(error).strip().splitlines()[-1]) from error

    def _once(self, key: Hashable, find: Callable[[], T]) -> T:
        if key not in self._known:
            self._known[key] = find()
        found: T = self._known[key]
        return found


def offload_at(offloads: Sequence[Offload], line: int | None) -> Offload | None:
    there = [each for each in offloads if each.line == line] or offloads
    return there[0] if len(there) == 1 else None


def _is_error(defect: Defect) -> bool:
    return defect.severity is Severity.ERROR
