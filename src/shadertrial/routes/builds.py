"""Builds a test on any route, and asks the reference device about the result. No answer is worked out twice.

Of a test's own commands, only split-file and the compiler are executed.
"""

from collections.abc import Callable, Hashable, Sequence
from contextlib import suppress
from functools import cache
from typing import Any, TypeVar

from msgspec.structs import replace

from shadertrial.compilers.model import Compiler
from shadertrial.errors import InputError
from shadertrial.records import Kind, ModuleFormat
from shadertrial.routes import replay
from shadertrial.routes.checks import output_check
from shadertrial.routes.folders import read_folder
from shadertrial.routes.images import image_check
from shadertrial.routes.replay.records import DeviceRun, Explanation, ReferenceResult, Request
from shadertrial.routes.route import COMPILED_AS, STRICT_FLOATS, Build, CompiledShader, Route
from shadertrial.routes.subject import Subject
from shadertrial.routes.targets import without_strict_floats
from shadertrial.runner.pool import WorkerLostError
from shadertrial.runner.processes import TimeBudget
from shadertrial.runner.session import Session
from shadertrial.runner.targets import Target
from shadertrial.runner.trial import Attempt
from shadertrial.runner.worker import WorkerBugError
from shadertrial.suite.testfile import TestFile
from shadertrial.writing import is_inside

T = TypeVar("T")

_NO_DEVICE = DeviceRun()


class NoAnswerError(Exception):
    """A worker died or ran out of time, so a piece of evidence cannot be had."""


class Builder:
    """The compilers at hand, and what the builds of all tests share. It may be used from any thread."""

    def __init__(self, session: Session, compilers: Sequence[Compiler]) -> None:
        self.session, self.compilers = session, compilers
        self.folder = cache(read_folder)
        self._target = cache(self._make_target)

    def target(self, route: Route, *, relaxed: bool = False) -> Target:
        """The runner's target for a route's compiler and format. With `relaxed`, its RUN lines lose `-Gis`."""
        return self._target(route.compiler, route.format, relaxed)

    def _make_target(self, compiler: Compiler, format: ModuleFormat | None, relaxed: bool) -> Target:
        target = self.session.compile_target(compiler, COMPILED_AS[format] if format else None)
        return without_strict_floats(target) if relaxed else target


class TestBuilds:
    """One test file on all the routes that it has been asked about."""

    __test__ = False  # pytest would otherwise collect it.

    def __init__(self, builder: Builder, test: TestFile, budget: TimeBudget | None = None) -> None:
        """Raises `InputError` for a malformed test. With a `budget`, all of its compiles share that time limit."""
        if not is_inside(test.path, test.root):
            raise InputError("the test is a link that leads out of the suite, so it is not read", test.path)
        self.builder, self.test, self.budget = builder, test, budget
        self.subject = Subject.read(test, builder.folder(test.root, test.path.parent))
        self._known: dict[Hashable, Any] = {}

    @property
    def is_out_of_time(self) -> bool:
        return self.budget is not None and self.budget.remaining <= 0

    def attempt(self, route: Route, *, relaxed: bool = False) -> Attempt:
        """Split and compile the test as it is written or, with `relaxed`, without `-Gis`."""
        session, target = self.builder.session, self.builder.target(route, relaxed=relaxed)
        return self.once(
            (route, relaxed), lambda: session.build(self.test, target, route.arguments, budget=self.budget)
        )

    def accepts(self, route: Route) -> bool:
        """Whether the test, as it is written, compiles on this route."""
        attempt = self.attempt(route)
        return attempt.outcome.kind is Kind.PASSED and bool(attempt.compilations)

    def build(self, route: Route) -> Build:
        """Compile the test, leaving out `-Gis` if the compiler objects to it, as an older DXC does for SPIR-V."""
        relaxed = STRICT_FLOATS in self.attempt(route).outcome.message
        return Build(route, self.attempt(route, relaxed=relaxed), relaxed)

    def shader(self, route: Route, line: int | None = None) -> CompiledShader | None:
        """What the route gives to the `%offloader` command at this line, or to the test's only one."""
        return self.build(route).shader(line)

    def unoptimized(self, shader: CompiledShader) -> CompiledShader | None:
        """The same shader from the same compiler without its optimiser, if that can be had."""
        route = shader.route.unoptimized() if shader.route else None
        return self.shader(route, shader.offload.line) if route else None

    def execute(
        self, shader: CompiledShader, device: DeviceRun = _NO_DEVICE, *, locate: bool = False, lenient: bool = False
    ) -> ReferenceResult:
        """Run a shader on the reference device, and hold the result against the test's checks and a device's run.

        `locate` is for the shader that the device ran. The test is then compiled once more, so that findings can name
        their source lines. `lenient` is as in `Request`.
        """
        request = replace(self._request(shader, device, locate), is_devices=locate, lenient=lenient)
        try:
            return self.call(("execute", shader.offload, device, locate, lenient), replay.execute, request)
        except NoAnswerError as error:
            return ReferenceResult(obstacle=f"the reference device did not finish: {error}")

    def could_give(self, shader: CompiledShader, device: DeviceRun) -> bool:
        """Whether a choice that the API leaves open would make this shader give the device's values."""
        request = self._request(shader, device, locate=False)
        with suppress(NoAnswerError):
            return bool(self.call(("permitted", shader.offload, device), replay.find_permitted, request))
        return False

    def explain(self, shader: CompiledShader, device: DeviceRun, *, repair: bool = False) -> tuple[Explanation, ...]:
        """The single faults that reproduce the device's values or, with `repair`, that make a wrong shader pass."""
        request = self._request(shader, device, locate=True)
        with suppress(NoAnswerError):
            return self.call(("explain", shader.offload, device, repair), replay.explain, request, repair)
        return ()

    def call(self, key: Hashable, function: Callable[..., T], *arguments: object) -> T:
        """Call a function in a worker, once for each key. Raises `NoAnswerError`."""
        try:
            return self.once(key, lambda: self.builder.session.call(function, *arguments))
        except (WorkerLostError, WorkerBugError) as error:
            raise NoAnswerError(str(error).strip().splitlines()[-1]) from error

    def once(self, key: Hashable, find: Callable[[], T]) -> T:
        """Call `find` the first time that a key is asked for, and remember its answer."""
        if key not in self._known:
            self._known[key] = find()
        found: T = self._known[key]
        return found

    def _request(self, shader: CompiledShader, device: DeviceRun, locate: bool) -> Request:
        compilers = (shader.route.compiler, *self.builder.compilers) if shader.route else self.builder.compilers
        routes = [Route(compiler, shader.format) for compiler in compilers]
        command = self.attempt(routes[0]).script.get(shader.offload.line, "") if routes else ""
        image = image_check(self.subject, shader.offload.line)
        kept = next((each.expected for each in device.mismatches if each.format == "PNG"), b"")
        folder = self.builder.session.options.golden_images
        return Request(
            image=image,
            golden=kept or (image.read_golden(self.subject, folder) if image else b""),
            subject=self.subject,
            offload=shader.offload,
            check=output_check(command, self.test.path),
            device=device,
            with_lines=self._modules_with_lines(routes, shader.offload.line) if locate else (),
        )

    def _modules_with_lines(self, routes: Sequence[Route], line: int) -> tuple[bytes, ...]:
        """The modules of the first route that can write source lines. They need not be valid to show those."""
        for route in filter(None, map(Route.with_lines, routes)):
            if (twin := self.shader(route.unvalidated(), line)) and twin.offload.modules:
                return twin.offload.modules
        return ()
