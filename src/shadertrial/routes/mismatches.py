"""Which elements of a buffer a device got wrong."""

from shadertrial.pipeline.model import Expectation, Format, Rule
from shadertrial.pipeline.rules import differences
from shadertrial.records import Mismatch

MAX_ELEMENTS = 1 << 12
"""How much of a buffer is looked at."""


def wrong_elements(mismatch: Mismatch) -> list[int]:
    """The indices of the elements that break the rule. A mismatch lists only the first, so the rest are found again."""
    if len(mismatch.elements) >= mismatch.differing or not mismatch.actual or mismatch.format not in tuple(Format):
        return [element.index for element in mismatch.elements]
    rule, tolerance = Rule(mismatch.rule or Rule.EXACT), mismatch.tolerance
    result = Expectation(name="", rule=rule, actual="", expected="", ulps=int(tolerance), epsilon=tolerance)
    found = differences(result, Format(mismatch.format), mismatch.expected, mismatch.actual, MAX_ELEMENTS)[1]
    return [element.index for element in found]
