"""How much room a test's checks leave: for other wave sizes, for permitted inaccuracy, and for wrong values.

These functions are called in worker processes. The main process imports this module, so NumPy is imported late.
"""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from msgspec import Struct
from msgspec.structs import replace

from shadertrial.errors import Error
from shadertrial.lint.launch import Description
from shadertrial.lint.model import Defect, Severity
from shadertrial.pipeline import values
from shadertrial.pipeline.load import load_pipeline
from shadertrial.pipeline.model import Buffer, Expectation, Pipeline, Rule
from shadertrial.pipeline.rules import compare
from shadertrial.review.model import LOOSE_TOLERANCE, TIGHT_TOLERANCE
from shadertrial.routes.replay.records import Request
from shadertrial.routes.subject import Subject
from shadertrial.routes.wave_size import possible_wave_sizes
from shadertrial.runner.trial import Offload

if TYPE_CHECKING:
    from shadertrial.routes.replay.experiment import Experiment

_TOLERANCE_KEYS = {Rule.ULP: "ULPT", Rule.EPSILON: "Epsilon"}
_GROSS_FACTOR = 1.5
"""A result that is this many times the expected one is wrong by any API's measure."""


class Margins(Struct, frozen=True, kw_only=True):
    wave_sizes: dict[int, bool] = {}
    """Whether the test passes at each wave size; empty if the shader uses no waves."""
    defects: tuple[Defect, ...] = ()
    obstacle: str = ""
    """Why there is no answer."""


def measure(request: Request) -> Margins:
    """Replay a shader at each wave size, and at the ends of the accuracy that its API permits."""
    import numpy as np

    from shadertrial.routes.replay.experiment import Experiment

    try:
        with np.errstate(all="ignore"):
            experiment = Experiment(request)
            return Margins(wave_sizes=_wave_sizes(experiment), defects=tuple(_tight_tolerances(experiment)))
    except Error as error:
        return Margins(obstacle=str(error))


def loose_tolerances(subject: Subject, offload: Offload) -> list[Defect]:
    """The results that a shader which is plainly wrong would pass. Nothing is executed."""
    try:
        pipeline = load_pipeline(offload.pipeline, subject.test.path)
    except Error:
        return []  # lint reports it.
    defects = []
    for result in pipeline.results:
        expected, initial = pipeline.buffer(result.expected), pipeline.buffer(result.actual)
        if result.rule is Rule.EXACT or expected.format not in values.FRACTION_BITS:
            continue
        wrong = {"writes nothing": initial, f"is off by {_GROSS_FACTOR - 1:.0%} in every value": _scaled(expected)}
        strict = replace(result, rule=Rule.ULP, ulps=0, zero_tolerance=0)
        for fault, actual in wrong.items():
            if compare(strict, expected, actual) and not compare(result, expected, actual):
                message = f"`{result.name}` passes even if the shader {fault}"
                defects.append(_defect(subject, offload, pipeline, result, LOOSE_TOLERANCE, message))
                break
    return defects


def _wave_sizes(experiment: "Experiment") -> dict[int, bool]:
    if not any(name.startswith("GroupNonUniform") for name in experiment.module.capabilities):
        return {}
    sizes = possible_wave_sizes(experiment.request.subject)
    choices = (replace(experiment.choices, wave_size=size) for size in sizes)
    return {each.wave_size: experiment.passes(experiment.replay(each)) for each in choices}


def _tight_tolerances(experiment: "Experiment") -> Iterator[Defect]:
    """The results that the reference device passes, and that another conforming device may not."""
    import numpy as np

    from shadertrial.routes.replay import accuracy
    from shadertrial.routes.replay.tolerance import least_tolerance

    request, pipeline, clean = experiment.request, experiment.pipeline, experiment.clean.buffers
    if not pipeline.results or not experiment.passes(clean):
        return
    replays = accuracy.replays_within_accuracy(experiment)
    broken = {mismatch.result: mismatch for buffers in replays for mismatch in experiment.broken(buffers)}
    for result in pipeline.results:
        for seen in experiment.place(broken[result.name]) if result.name in broken else ():
            makers = accuracy.inexact(experiment, experiment.traced.makers(seen.buffer, seen.start + seen.wrong))
            if not seen.is_float or not makers:
                continue
            permitted = np.stack([seen.within(buffers) for buffers in replays])
            expected = np.broadcast_to(seen.expected, permitted.shape)
            found = least_tolerance(seen.format, expected, permitted, result.rule)
            names = ", ".join(dict.fromkeys(map(experiment.module.mnemonic, makers)))
            message = f"`{result.name}` is tighter than {experiment.program.api.name} permits for {names}"
            if found:
                rule, amount = found
                message += f"; `Rule: {rule}` and `{_TOLERANCE_KEYS[rule]}: {amount:g}` would hold"
            yield _defect(request.subject, request.offload, pipeline, result, TIGHT_TOLERANCE, message)


def _scaled(buffer: Buffer) -> Buffer:
    import numpy as np

    kind = np.dtype(f"<f{buffer.format.size}")
    with np.errstate(all="ignore"):
        blocks = (np.frombuffer(each, kind, len(each) // kind.itemsize) * _GROSS_FACTOR for each in buffer.data)
        return replace(buffer, data=tuple(each.astype(kind).tobytes() for each in blocks))


def _defect(
    subject: Subject, offload: Offload, pipeline: Pipeline, result: Expectation, rule: str, message: str
) -> Defect:
    description = Description(
        subject=subject, pipeline=pipeline, data=offload.pipeline, command_line=offload.line, printed=offload.printed
    )
    key = _TOLERANCE_KEYS.get(result.rule, "Rule")
    line = description.line(description.places.line("Results", pipeline.results.index(result), key))
    return Defect(line=line, rule=rule, message=message, severity=Severity.WARNING)
