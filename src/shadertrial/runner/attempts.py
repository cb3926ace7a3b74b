"""Runs the script of a test, and runs it again where once is not enough."""

import hashlib
import re
import shutil
import threading
from collections.abc import Mapping, Sequence, Set
from contextlib import nullcontext
from pathlib import Path

from msgspec.structs import replace

from shadertrial.compilers.cache import CompileCache
from shadertrial.records import Kind, Outcome, Status, status_of
from shadertrial.runner.confirm import CONFIRMED_KINDS, FLAKY, Series, confirm
from shadertrial.runner.job import Job
from shadertrial.runner.options import Options
from shadertrial.runner.pool import Pool
from shadertrial.runner.processes import Allowance
from shadertrial.runner.script import COMPILER, GOLDEN_IMAGES, OFFLOADER, Paths, parse_script
from shadertrial.runner.shell import Shell
from shadertrial.runner.toolbox import Toolbox, Use
from shadertrial.runner.trial import Attempt
from shadertrial.runner.workers import GPU_WORKERS, Workers
from shadertrial.suite.files import Files
from shadertrial.symptoms import diagnose

_DISK_FULL = re.compile("No space left on device|Disk quota exceeded|not enough space on the disk")
_DISK_RESERVE = 1 << 16
_KILLED = -9  # By a user, or by the kernel for want of memory: once, that says nothing of the test.


class Attempts:
    def __init__(self, options: Options, workers: Workers) -> None:
        self._options = options
        self._workers = workers
        self._cache = CompileCache(persistent=options.cache)
        self._retrying = threading.Semaphore(GPU_WORKERS)

    def once(self, job: Job) -> Attempt:
        return self._attempt(job, {})[0]

    def settle(self, job: Job, confirmed: Set[tuple[str, str]] | None, stand_ins: Mapping[Pool, Pool]) -> Series:
        """Run the job until its outcome can be believed. `confirmed` has the failures that already can; None, all."""
        first, use = self._attempt(job, stand_ins)
        if first.outcome.exit_code == _KILLED and first.outcome.kind is not Kind.TIMEOUT:
            first, use = self._attempt(job, stand_ins)
        outcome = first.outcome
        series = Series((first,), first)
        doubtful = use if outcome.kind in CONFIRMED_KINDS else None
        if doubtful and confirmed is not None and (fingerprint(job, first), outcome.signature) not in confirmed:
            series = confirm(first, doubtful.earlier, lambda earlier: self._retry(job, use, earlier))
        for _ in range(job.directives.allowed_retries or job.config.retries):
            if status_of(series.decisive.outcome, expected_to_fail=False) is not Status.FAIL:
                break
            again = self._retry(replace(job, cached=False), use, ())
            series = Series((*series.attempts, again), again, FLAKY if again.outcome.passed else series.instability)
        return series

    def _retry(self, job: Job, use: Use | None, earlier: Sequence[Job]) -> Attempt:
        if use is None:
            return self.once(job)
        with self._retrying, use.pool.private() as private:
            for other in earlier:
                self._attempt(other, {use.pool: private}, replay=True)
            return self._attempt(job, {use.pool: private})[0]

    def _attempt(self, job: Job, stand_ins: Mapping[Pool, Pool], *, replay: bool = False) -> tuple[Attempt, Use | None]:
        """Also gives the worker that a failure came from."""
        lines = parse_script(job.directives.script, job.config, job.test.path)
        kept = None if replay or job.build_only else self._options.keep_temps
        with _kept_folder(kept, job) if kept else self._workers.scratch.lend() as scratch:
            allowance = job.allowance or Allowance(job.config.timeout or self._options.timeout)
            cache = self._cache if job.cached else None
            files = Files(None if kept else scratch)
            toolbox = Toolbox(job, self._workers, cache, files, scratch, allowance, stand_ins)
            paths = Paths(job.test.path, scratch, self._words(job))
            shell = Shell(toolbox, files, paths, scratch, job.environment)
            exit_code = shell.execute(lines)
            outcome = diagnose(shell.steps, exit_code=exit_code)
            if not outcome.passed or any(each.negated for each in toolbox.compilations):
                outcome = _unless_disk_is_full(outcome, scratch)
        attempt = Attempt(
            outcome=outcome,
            exit_code=exit_code,
            script={line.line: paths.expand(line.text) for line in lines},
            steps=tuple(shell.steps),
            compilations=tuple(toolbox.compilations),
            offloads=tuple(toolbox.offloads),
            scratch=scratch,
        )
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
        parts = [job.target.compiler.identity.encode(), job.target.configuration.api.encode(), job.text.encode()]
    else:
        return ""
    return hashlib.sha256(b"".join(hashlib.sha256(part).digest() for part in parts)).hexdigest()[:32]


def _kept_folder(parent: Path, job: Job) -> nullcontext[Path]:
    """An empty folder, named for the configuration and the test."""
    names = (re.sub(r"[^\w+-]", "_", name) for name in job.target.name.split("/"))
    folder = parent.resolve().joinpath(*names, f"{job.test.name}.d")
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    return nullcontext(folder)


def _unless_disk_is_full(outcome: Outcome, scratch: Path) -> Outcome:
    """A test that could not write its files has not failed, and neither XFAIL nor `not` may absorb that."""
    if not _DISK_FULL.search(outcome.excerpt) and shutil.disk_usage(scratch.parent).free >= _DISK_RESERVE:
        return outcome
    return Outcome(kind=Kind.HARNESS, signature="disk full", message=f"the disk that holds {scratch.parent} is full")
