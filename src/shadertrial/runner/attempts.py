"""Runs the script of a test, and runs it again where once is not enough."""

import hashlib
import threading
from collections.abc import Mapping, Sequence, Set

from msgspec.structs import replace

from shadertrial.compilers.cache import CompileCache
from shadertrial.devices.specs import parse_device, reference_device
from shadertrial.records import Api, Kind, Status, status_of
from shadertrial.runner.confirm import FLAKY, Series, confirm, is_bound_to_fail, needs_confirming
from shadertrial.runner.job import Job
from shadertrial.runner.kept_temps import keep
from shadertrial.runner.options import Options
from shadertrial.runner.pool import Pool
from shadertrial.runner.processes import TimeBudget
from shadertrial.runner.script import COMPILER, GOLDEN_IMAGES, OFFLOADER, Paths, parse_script
from shadertrial.runner.shell import Shell
from shadertrial.runner.text_tools import TEXT_TOOLS, load_text_tool
from shadertrial.runner.toolbox import Toolbox, Use
from shadertrial.runner.trial import Attempt
from shadertrial.runner.workers import GPU_WORKERS, Workers
from shadertrial.suite.files import Files
from shadertrial.symptoms import diagnose
from shadertrial.symptoms.machine import ATTEMPTS_WHEN_STOPPED, was_stopped

_REFERENCE_SECONDS = 2  # After this, opening the GPU again is the quicker way.


class Attempts:
    def __init__(self, options: Options, workers: Workers) -> None:
        self._options = options
        self._workers = workers
        self._cache = CompileCache(persistent=options.cache)
        self._retrying = threading.Semaphore(GPU_WORKERS)

    def once(self, job: Job) -> Attempt:
        return self._attempt(job, {})[0]

    def settle(self, job: Job, confirmed: Set[tuple[str, str]] | None, stand_ins: Mapping[Pool, Pool]) -> Series:
        """Run the job, retrying a failure unless `confirmed` lists it. With None, no failure is retried."""
        first, use = self._attempt(job, stand_ins)
        outcome = first.outcome
        series = Series((first,), first)
        doubtful = needs_confirming(outcome, in_worker=use is not None)
        if doubtful and confirmed is not None and (fingerprint(job, first), outcome.signature) not in confirmed:
            series = self._on_reference(job, first) or confirm(
                first, use.earlier if use else (), lambda earlier: self._retry(job, use, earlier)
            )
        for _ in range(job.directives.allowed_retries or job.config.retries):
            if status_of(series.decisive.outcome, expected_to_fail=False) is not Status.FAIL:
                break
            again = self._retry(replace(job, cached=False), use, ())
            series = Series((*series.attempts, again), again, FLAKY if again.outcome.passed else series.instability)
        if not series.instability and any(each.completed.varied for each in series.attempts[-1].compilations):
            return replace(series, instability=FLAKY)
        return series

    def _on_reference(self, job: Job, first: Attempt) -> Series | None:
        """Confirm a GPU's wrong values without opening it again, which is slow and holds up its other workers."""
        info = job.target.info
        if not info or info.software or info.api is Api.METAL or not first.outcome.mismatches:
            return None
        device = parse_device(reference_device(info.api.module_format, info.wave_size))
        again = replace(job, target=replace(job.target, device=device), budget=TimeBudget(_REFERENCE_SECONDS))
        second, _ = self._attempt(replace(again, cached=False), {}, replay=True)
        return Series((first, second), first) if is_bound_to_fail(first, second) else None

    def _retry(self, job: Job, use: Use | None, earlier: Sequence[Job]) -> Attempt:
        if use is None:
            return self.once(job)
        with self._retrying, use.pool.private() as private:
            for other in earlier:
                self._attempt(replace(other, inputs=None), {use.pool: private}, replay=True)
            # A retry compiles again, since the compiler may make the failing module only now and then.
            return self._attempt(replace(job, cached=False), {use.pool: private})[0]

    def _attempt(self, job: Job, stand_ins: Mapping[Pool, Pool], *, replay: bool = False) -> tuple[Attempt, Use | None]:
        """Run the job once, and name the worker that any failure came from.

        An attempt ended from outside is repeated.
        """
        for _ in range(ATTEMPTS_WHEN_STOPPED):
            attempt, use = self._execute(job, stand_ins, replay)
            if attempt.outcome.kind is not Kind.HARNESS or not was_stopped(attempt.outcome.exit_code):
                break
        return attempt, use

    def _execute(self, job: Job, stand_ins: Mapping[Pool, Pool], replay: bool) -> tuple[Attempt, Use | None]:
        lines = parse_script(job.directives.script, job.config, job.test.path)
        for name in TEXT_TOOLS:
            if not job.build_only and any(name in line.text for line in lines):
                self._workers.tools.warm_up(load_text_tool, name)
        kept = None if replay or job.build_only else self._options.keep_temps
        with self._workers.scratch.lend() as scratch:
            budget = job.budget or TimeBudget(job.config.timeout or self._options.timeout)
            files = Files(None if kept else scratch)
            if job.test.edited is not None:
                files.stand_in(job.test.path, job.test.edited.encode())
            toolbox = Toolbox(job, self._workers, self._cache, files, scratch, budget, stand_ins)
            paths = Paths(job.test.path, scratch, self._words(job))
            shell = Shell(toolbox, files, paths, scratch, job.environment)
            exit_code = shell.execute(lines)
            outcome = diagnose(shell.steps, exit_code=exit_code)
            attempt = Attempt(
                outcome=outcome,
                exit_code=exit_code,
                script={line.line: paths.expand(line.text) for line in lines},
                steps=tuple(shell.steps),
                compilations=tuple(toolbox.compilations),
                offloads=tuple(toolbox.offloads),
                scratch=scratch,
            )
            if kept:
                attempt = keep(attempt, kept, job.test, job.target)
        return attempt, toolbox.culprit(outcome)

    def _words(self, job: Job) -> dict[str, str]:
        golden_images = str(self._options.golden_images)
        return {COMPILER: job.target.compiler.path, OFFLOADER: "offloader", GOLDEN_IMAGES: golden_images}


def fingerprint(job: Job, attempt: Attempt) -> str:
    """A digest of what a failure depends on: the driver with what it was given, or else the compiler and the test."""
    if job.target.info and attempt.offloads:
        info = job.target.info
        parts = [repr((info.description, info.driver_version, info.driver_identity)).encode()]
        for offload in attempt.offloads:
            parts += [repr(offload.layers).encode(), offload.pipeline, *offload.modules]
    elif job.target.compiler.identity:
        parts = [
            job.target.compiler.identity.encode(),
            (job.target.configuration.api or "").encode(),
            job.text.encode(),
        ]
    else:
        return ""
    return hashlib.sha256(b"".join(hashlib.sha256(part).digest() for part in parts)).hexdigest()[:32]
