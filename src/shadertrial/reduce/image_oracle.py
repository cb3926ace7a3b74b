"""Whether a candidate still gets a pixel wrong that no rasteriser is free to change.

An image that differs becomes a wrong value: the render target is made as small as still shows the fault, and a result
rule compares it with the reference device's.
"""

from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from shadertrial.devices.reference import rules
from shadertrial.errors import Error
from shadertrial.pipeline.model import Expectation, Pipeline, Rule
from shadertrial.pipeline.rules import differences
from shadertrial.pipeline.values import FRACTION_BITS
from shadertrial.records import Element, Outcome
from shadertrial.reduce.candidate import Candidate
from shadertrial.reduce.candidate_runner import CandidateRunner
from shadertrial.reduce.value_oracle import AgreementError, ValueOracle, WrongValue
from shadertrial.routes.behaviour import Behaviour, observe, unsure_pixels
from shadertrial.routes.mismatches import MAX_ELEMENTS

_SIDES = (8, 32, 128)
"""The sizes of render target that are tried before the test's own."""
_MOST_PIXELS = 256 * 256
"""Each candidate spells out its expected values, so a larger image would take too long."""
_EPSILON = 1 / 32
"""More than interpolation and filtering can differ by, and less than `imgdiff` sees."""
_AT_EDGES = (rules.FILL_RULE.name, rules.SUBPIXEL_PRECISION.name)


class ImageOracle(ValueOracle):
    def __init__(self, runner: CandidateRunner, start: Candidate, wrong: WrongValue, buffer: str) -> None:
        self._buffer = buffer
        super().__init__(runner, start, wrong)

    @property
    def guard(self) -> str:
        return f"{super().guard}; the pixel that was followed is clear of edges, where devices may differ"

    def _behaviour(self, case: Candidate, modules: Sequence[bytes], watched: str) -> Behaviour:
        return self._runner.session.call(_observe, case.pipeline, modules, self._wave_size, self._buffer)

    def _rule_for_output(self, right: Behaviour, modules: Sequence[bytes]) -> Expectation:
        rule = Expectation(name="Test", rule=Rule.EXACT, actual=self._buffer, expected="")
        is_float = self._original.buffer(self._buffer).format in FRACTION_BITS
        return replace(rule, rule=Rule.EPSILON, epsilon=_EPSILON) if is_float else rule

    def _followed(self, case: Candidate, outcome: Outcome) -> Element | None:
        if not case.check or not outcome.mismatches:
            return None
        right, mismatch = case.check.right, outcome.mismatches[0]
        _, wrong = differences(case.check.rule, right.format, mismatch.expected, mismatch.actual, MAX_ELEMENTS)
        sure = [each for each in wrong if each.index // right.channels not in case.check.unsure]
        return next(filter(self._is_gross, sure), None)


def image_oracle(runner: CandidateRunner, start: Candidate, wrong: WrongValue, buffer: str) -> ImageOracle:
    """The oracle for the smallest image in which the device is clearly wrong."""
    assert start.pipeline
    for pipeline in _smaller_images(start.pipeline, buffer):
        try:
            return ImageOracle(runner, replace(start, pipeline=pipeline), wrong, buffer)
        except AgreementError:
            continue
    raise Error(
        f"no image of up to {_MOST_PIXELS:,} pixels has one that is clearly wrong and clear of edges, "
        "so there is nothing to follow: see `shadertrial triage`"
    )


def _smaller_images(pipeline: Pipeline, name: str) -> Iterator[Pipeline]:
    """Only a render target can be scaled, since the viewport follows its size."""
    buffer = pipeline.buffer(name)
    shape = buffer.output_props
    for side in _SIDES if name == pipeline.bindings.render_target else ():
        if side < max(shape.width, shape.height):
            small = replace(shape, width=min(side, shape.width), height=min(side, shape.height))
            data = bytes(small.width * small.height * buffer.channels * buffer.format.size)
            scaled = replace(buffer, output_props=small, data=(data,))
            yield replace(pipeline, buffers=tuple(scaled if each is buffer else each for each in pipeline.buffers))
    if shape.width * shape.height <= _MOST_PIXELS:
        yield pipeline


def _observe(pipeline: Pipeline, modules: Sequence[bytes], wave_size: int, buffer: str) -> Behaviour:
    """This is called in a worker process."""
    behaviour = observe(pipeline, modules, wave_size, [buffer], skip=_AT_EDGES)
    is_target = buffer == pipeline.bindings.render_target
    return replace(behaviour, unsure=unsure_pixels(pipeline, modules, wave_size)) if is_target else behaviour
