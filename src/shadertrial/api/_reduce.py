"""`shadertrial reduce`."""

import time
from collections.abc import Callable, Sequence
from os import PathLike
from pathlib import Path

from shadertrial.records import Run, timestamp
from shadertrial.reduce.candidate_runner import as_configured_for
from shadertrial.reduce.reduction import Ending, Reduction, Size, find_failure, shrink
from shadertrial.reduce.reproducer import reproduce
from shadertrial.reduce.search import Progress
from shadertrial.report.bug import bug_report
from shadertrial.report.bundle import Bundle
from shadertrial.results.names import locate_tests
from shadertrial.results.timeline import Cell
from shadertrial.runner.choices import (
    choose_compilers,
    choose_devices,
    choose_one_test,
    choose_options,
    needs_device,
    with_installed,
)
from shadertrial.runner.session import Session
from shadertrial.toolchain.settings import load_settings
from shadertrial.triage.judge import judge_alone

DEFAULT_BUDGET = 300.0


def reduce(
    test: str | PathLike[str],
    *,
    compilers: Sequence[str] = (),
    devices: Sequence[str] = (),
    output: Path | None = None,
    budget: float = DEFAULT_BUDGET,
    spirv: bool = False,
    features: Sequence[str] = (),
    golden_images: Path | None = None,
    validation: bool = False,
    workers: int | None = None,
    timeout: float | None = None,
    observer: Callable[[Progress], None] | None = None,
) -> Reduction:
    """Shrink a failing test while it fails in the same way, and write a bundle for the vendor to `output`.

    The failure is that of the first compiler and device that have one. The other compilers, and any DXC or Clang that
    is installed, vouch for the candidates. After `budget` seconds (0 for no limit) or on Ctrl-C, the best so far is
    bundled. With `spirv`, `spirv-reduce` then goes on with the module. Raises `Error` if the test passes or is flaky.
    """
    began = time.monotonic()
    settings, file = load_settings(), choose_one_test(*locate_tests([test]))
    bundle = Bundle(output, file.path)
    options = choose_options(
        settings,
        workers=workers,
        timeout=timeout,
        golden_images=golden_images,
        features=features,
        validation=validation,
        cache=False,
    )
    chosen = choose_compilers(compilers, settings)
    with Session(options) as session:
        targets = session.targets(chosen, choose_devices(devices, settings) if devices or needs_device(file) else [])
        failure = find_failure(session, file, targets or list(map(session.compile_target, chosen)))
        helpers = [each for each in with_installed(chosen) if each is not failure.target.compiler]
        deadline = began + (budget or float("inf"))
        shrunk = shrink(
            session, failure, helpers, deadline=deadline, spirv=spirv, observer=observer or (lambda _: None)
        )
        target = as_configured_for(file, failure.target)
        tests = bundle.write_tests(shrunk, target)

    reproducers = [reproduce(path, target, options) for path in tests]
    notes = [*shrunk.notes, *(reproducers[0].validator.evidence if reproducers[0].validator else ())]
    for case, reproducer in zip((shrunk.best, shrunk.module_level or shrunk.best), reproducers, strict=False):
        notes += bundle.write_modules(case, reproducer, target)
    confirmed = all(each.signature == shrunk.signature for each in reproducers)
    if confirmed:
        cell = Cell(Run(id="reduction", configuration=target.configuration, started=timestamp()), reproducers[0].result)
        at_hand = [] if shrunk.ending is Ending.INTERRUPTED else with_installed(chosen)
        standing, verdicts = judge_alone(cell, at_hand, settings, workers)
        report = bug_report(standing, standing.faults[0], verdicts)
        bundle.write_report(report, shrunk, file.name, notes)
        notes.append(f"file the report in {report.tracker.name}")
    return Reduction(
        test=file.name,
        configuration=target.name,
        signature=shrunk.signature,
        before=Size.of(shrunk.start, failure.attempt.offloads[-1].modules if failure.attempt.offloads else ()),
        after=Size.of(shrunk.best, [each.module for each in reproducers[-1].modules]),
        hlsl="\n".join(source.text.decode() for source in shrunk.best.sources),
        tried=shrunk.tried,
        seconds=round(time.monotonic() - began, 2),
        ending=shrunk.ending,
        confirmed=confirmed,
        notes=tuple(notes),
        files=tuple(map(str, bundle.files)),
    )
