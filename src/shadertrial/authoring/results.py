"""From a comparison of routes to a test's results, and to the elements that they disagree on."""

from collections.abc import Iterator

import numpy as np
from msgspec.structs import replace

from shadertrial.authoring.comparison import Comparison, Output
from shadertrial.authoring.model import Difference
from shadertrial.pipeline.model import Expectation, Pipeline, Rule


def with_results(pipeline: Pipeline, outputs: list[Output], comparison: Comparison) -> Pipeline:
    """The pipeline with an expected buffer and a result rule for each of these outputs."""
    buffers, results = list(pipeline.buffers), []
    for output in outputs:
        actual, name = pipeline.buffer(output.name), f"Expected{output.name}"
        while any(each.name == name for each in buffers):
            name += "_"
        data = output.readings[comparison.reference].bits.tobytes()
        blocks = tuple(data[start : start + actual.size] for start in range(0, len(data), actual.size))
        buffers.insert(buffers.index(actual) + 1, replace(actual, name=name, data=blocks))
        rule, amount = output.rule(comparison.reference, comparison.agreeing)
        ulps, epsilon = (0, amount) if rule is Rule.EPSILON else (int(amount), 0)
        results.append(
            Expectation(name=output.name, rule=rule, actual=output.name, expected=name, ulps=ulps, epsilon=epsilon)
        )
    return replace(pipeline, buffers=tuple(buffers), results=tuple(results))


def differences(outputs: list[Output], comparison: Comparison) -> Iterator[Difference]:
    """The elements of these outputs that a dissenting route disputes."""
    for output in outputs if comparison.dissenters else ():
        apart = np.any([output.apart(comparison.reference, each) for each in comparison.dissenters], axis=0)
        for index in np.flatnonzero(apart).tolist():
            bits = tuple(int(each.bits[index]) for each in output.readings)
            yield Difference(buffer=output.name, index=index, format=output.format, bits=bits)
