"""Warm compilers and devices, and the tests that run on them. Every method may be called from any thread."""

import hashlib
import time
import traceback
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence, Set
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import Self, TypeVar

from msgspec.structs import replace

from shadertrial.compilers.model import Compiler
from shadertrial.devices.protocol import DeviceInfo, DeviceLostError, DeviceSpec, Execution
from shadertrial.errors import Error, InputError
from shadertrial.pipeline.model import Pipeline
from shadertrial.records import Api, Kind, Outcome, Result, Status, status_of
from shadertrial.runner import device_host
from shadertrial.runner.attempts import Attempts, fingerprint
from shadertrial.runner.confirm import Series
from shadertrial.runner.formats import require_formats
from shadertrial.runner.inputs import Inputs
from shadertrial.runner.job import Job
from shadertrial.runner.options import Options
from shadertrial.runner.places import in_test_file
from shadertrial.runner.pool import Pool, again_if_stopped
from shadertrial.runner.processes import CancelledError, TimeBudget
from shadertrial.runner.targets import LabelledDevice, Target, label_devices, make_target
from shadertrial.runner.trial import Attempt, Trial
from shadertrial.runner.upstream_gaps import why_upstream_fails
from shadertrial.runner.workers import Workers
from shadertrial.suite.directives import Directives, parse_directives
from shadertrial.suite.features import FeatureRules
from shadertrial.suite.local_config import FolderConfig
from shadertrial.suite.testfile import TestFile, digest_of, storable

T = TypeVar("T")
U = TypeVar("U")

_INTERRUPT_SECONDS = 0.2  # On Windows, Ctrl-C does not wake a wait.
_SPARE_THREADS = 2  # These prepare the next tests and wait for the slow ones, so that no worker idles.


class Session:
    """Runs tests in worker processes. Use it as a context manager: leaving it ends every process that it started."""

    def __init__(self, options: Options, workers: Workers | None = None) -> None:
        self.options = options
        self.workers = workers or Workers(options.workers, options.settings.pass_environment)
        self.rules = FeatureRules(options.settings)
        self._attempts = Attempts(options, self.workers)
        # With one worker, tests run strictly in turn.
        self._threads = ThreadPoolExecutor(self.workers.count + _SPARE_THREADS if self.workers.count > 1 else 1)
        self._parsed: dict[Path, tuple[str, Directives]] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._threads.shutdown(wait=False, cancel_futures=True)
        self.workers.supervisor.close()
        self._threads.shutdown()
        self.workers.close()

    def targets(self, compilers: Sequence[Compiler], devices: Sequence[tuple[str, DeviceSpec]]) -> list[Target]:
        """Each compiler on each device, device by device. A device whose label is empty is given one.

        Raises `Error` if a device cannot be opened, or a compiler was built without the format that one takes.
        """
        for _, spec in devices:
            self.workers.open_ahead(spec, self.options.layers)
        found = [LabelledDevice(label, *self.workers.find(spec, self.options.layers)) for label, spec in devices]
        targets = [self._target(compiler, device) for device in label_devices(found) for compiler in compilers]
        # A wrapper's answer cannot be cached, so it is asked only after a test suggests a missing back end.
        require_formats([target for target in targets if target.compiler.identity], self.workers)
        return targets

    def compile_target(self, compiler: Compiler, api: Api | None = None) -> Target:
        """A target without a device: for `build`, given an API, or for tests that only compile."""
        info = DeviceInfo(api=api, description="") if api else None
        return self._target(compiler, LabelledDevice(api.lower() if api else "none", None, info))

    def run(
        self,
        test: TestFile,
        target: Target,
        *,
        trusted: bool = True,
        confirmed: Set[tuple[str, str]] | None = frozenset(),
        stand_ins: Mapping[Pool, Pool] = {},
        inputs: Inputs | None = None,
    ) -> Trial:
        """Run a test under its directives. Nothing that a test, a compiler or a driver does makes this raise.

        Unless `trusted`, only the compiler and the built-in tools run, and `lit.local.cfg` does not.
        `confirmed` has the fingerprints and signatures of failures that need no second attempt; with None, none does.
        `stand_ins` has pools to use in place of the shared ones. `inputs` is told of each file that the test reads.
        """
        began = time.monotonic()
        path = storable(str(test.path))
        cell = Result(test=test.name, configuration=target.name, status=Status.UNSUPPORTED, path=path)
        try:
            config = _config(test, target, trusted)
            if config.unsupported:
                return Trial(replace(cell, reason="Unsupported by lit.local.cfg"))
            job = replace(self._job(test, target, config, trusted), inputs=inputs)
            if reason := job.directives.why_unsupported(config.features):
                return Trial(replace(cell, reason=reason))
            series = self._attempts.settle(job, confirmed, stand_ins)
        except CancelledError:
            raise
        except Exception as error:
            attempt = _unresolved(error, test)
            return Trial(replace(cell, status=Status.UNRESOLVED, outcome=attempt.outcome), attempt)
        return Trial(_judge(replace(cell, seconds=round(time.monotonic() - began, 3)), job, series), series.decisive)

    def build(
        self,
        test: TestFile,
        target: Target,
        compiler_arguments: Sequence[str] = (),
        *,
        trusted: bool = False,
        budget: TimeBudget | None = None,
    ) -> Attempt:
        """Split and compile a test, whatever its conditions say, and note what the offloader would be given."""
        try:
            job = replace(self._job(test, target, _config(test, target, trusted), trusted), budget=budget)
            return self._attempts.once(replace(job, build_only=True, compiler_arguments=tuple(compiler_arguments)))
        except InputError as error:
            return _unresolved(error, test)

    def directives(self, test: TestFile) -> Directives | None:
        """The directives of a test that has been run or built, or None if they are malformed."""
        return self._parsed[test.path][1] if test.path in self._parsed else None

    def execute(self, device: DeviceSpec, pipeline: Pipeline, modules: Sequence[bytes]) -> Execution:
        """Run a pipeline. Raises what `Device.run` does, and `WorkerLostError` for a crash or a timeout."""
        layers = self.options.layers
        return self._call(self.workers.device(device, layers), device_host.execute, device, layers, pipeline, modules)

    def call(self, function: Callable[..., T], *arguments: object, budget: TimeBudget | None = None) -> T:
        """Call a module-level function in a worker process, under the time limit. Raises `WorkerLostError`."""
        return self._call(self.workers.tools, function, *arguments, budget=budget)

    def call_on_device(self, device: DeviceSpec, function: Callable[[], T]) -> T:
        """Like `call`, in the worker that last used the device."""
        return self._call(self.workers.device(device, self.options.layers), function)

    def forget(self) -> None:
        """Drop the compiles and facts that are kept for one run only, so that another can follow."""
        self._attempts = Attempts(self.options, self.workers)
        self._parsed.clear()

    def each(self, function: Callable[[T], U], items: Iterable[T]) -> Iterator[U]:
        """Apply a function in threads that keep the workers busy, and give the values as they come. Never nest it."""
        return self.interleave(map(function, (item,)) for item in items)

    def map(
        self, function: Callable[[T], U], items: Sequence[T], observer: Callable[[int, int], None] | None = None
    ) -> list[U]:
        """Like `each`, with the values in the items' order. `observer` is told how many are done, out of how many."""
        values: dict[int, U] = {}
        for index, value in self.each(lambda index: (index, function(items[index])), range(len(items))):
            values[index] = value
            if observer:
                observer(len(values), len(items))
        return [values[index] for index in range(len(items))]

    def interleave(self, tasks: Iterable[Iterable[U]]) -> Iterator[U]:
        """Exhaust each lazy iterable in one of those threads, and give the values as they come."""
        arrivals: SimpleQueue[tuple[U] | Future[None]] = SimpleQueue()

        def exhaust(task: Iterable[U]) -> None:
            for value in task:
                arrivals.put((value,))

        pending = {self._threads.submit(exhaust, task) for task in tasks}
        for future in list(pending):
            future.add_done_callback(arrivals.put)
        try:
            while pending:
                with suppress(Empty):
                    arrival = arrivals.get(timeout=_INTERRUPT_SECONDS)
                    if isinstance(arrival, Future):
                        pending.remove(arrival)
                        arrival.result()
                    else:
                        yield from arrival
        finally:
            for future in pending:
                future.cancel()

    def _call(self, pool: Pool, function: Callable[..., T], *arguments: object, budget: TimeBudget | None = None) -> T:
        def call() -> T:
            with pool.worker() as worker:
                try:
                    return worker.call(budget or TimeBudget(self.options.timeout), function, *arguments)
                except DeviceLostError:
                    worker.healthy = False
                    raise

        return again_if_stopped(call)

    def _target(self, compiler: Compiler, device: LabelledDevice) -> Target:
        return make_target(compiler, device, self.rules, self.options.layers, self.options.golden_images)

    def _job(self, test: TestFile, target: Target, config: FolderConfig, trusted: bool) -> Job:
        if config.error:
            raise config.error.with_traceback(None)
        text, parsed = test.read_text(), self._parsed.get(test.path)
        if not parsed or parsed[0] != text:
            parsed = self._parsed[test.path] = text, parse_directives(text, test.path)
        environment = config.applied_to(self.workers.environment)
        return Job(
            test=test,
            text=parsed[0],
            directives=parsed[1],
            target=target,
            config=config,
            environment=environment,
            trusted=trusted,
        )


def _config(test: TestFile, target: Target, trusted: bool) -> FolderConfig:
    return target.folders.config(test.root, test.path.parent) if trusted else target.folders.base


def _judge(cell: Result, job: Job, series: Series) -> Result:
    attempt = series.decisive
    outcome = in_test_file(attempt.outcome, job)
    status = status_of(outcome, expected_to_fail=job.directives.expected_to_fail(job.config.features))
    reason = outcome.message if outcome.kind is Kind.LIMIT else ""
    if status is Status.XPASS and (reason := why_upstream_fails(job, attempt)):
        status = Status.PASS
    return replace(
        cell,
        status=status,
        outcome=outcome,
        attempts=tuple(each.outcome for each in series.attempts) if len(series.attempts) > 1 else (),
        instability=series.instability,
        reason=reason,
        test_digest="" if outcome.passed else digest_of(job.text),
        modules=tuple(hashlib.sha256(module).hexdigest() for each in attempt.offloads for module in each.modules),
        fingerprint=fingerprint(job, attempt) if attempt.offloads or not outcome.passed else "",
        findings=tuple(finding for step in attempt.steps for finding in step.completed.findings),
    )


def _unresolved(error: Exception, test: TestFile) -> Attempt:
    """Turn an exception into an attempt's result. This is the only place where that happens."""
    if isinstance(error, InputError):
        line = error.line if error.path == test.path else None
        signature, message = storable(f"bad test: {error.cause}"), storable(str(error))
        outcome = Outcome(kind=Kind.BAD_TEST, line=line, signature=signature, message=message)
    else:
        details = "" if isinstance(error, Error | OSError) else "".join(traceback.format_exception(error))
        signature, message = f"harness error: {type(error).__name__}", storable(f"{type(error).__name__}: {error}")
        outcome = Outcome(kind=Kind.HARNESS, signature=signature, message=message, excerpt=storable(details))
    return Attempt(outcome=outcome, exit_code=1)
