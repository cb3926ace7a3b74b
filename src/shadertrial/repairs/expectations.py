"""Repairs that make the test expect what was computed. They mend any failure, so `search` asks most of them."""

import difflib
import math
import re
from collections.abc import Iterable, Iterator

from msgspec.structs import replace

from shadertrial.pipeline import values
from shadertrial.pipeline.dump import dump_pipeline
from shadertrial.pipeline.model import Buffer, Expectation, Format
from shadertrial.pipeline.rules import broken_results, differences
from shadertrial.repairs.draft import Draft, NotEditableError
from shadertrial.repairs.model import Edit, Mistake, Repair
from shadertrial.repairs.trials import RouteResult

_MOST_VALUES = 1 << 14
_NEAR = 2.0**-7
_NEAR_FOR_HALF = 2.0**-4
"""An inexact operation may be off by this much, relative or absolute, without anyone being wrong."""
_CHECK = re.compile(
    r"(?m)^[ \t]*(?:#+|//+|;+)[ \t]*([A-Z][\w-]*?)(-NEXT|-SAME|-LABEL|-DAG|-NOT)?:[ \t]*(\S.*?)[ \t]*\r?$"
)
_NUMBER = re.compile(r"-?\d+(?:\.\d*)?(?:e[-+]?\d+)?")
_LEAST_LIKENESS = 0.4


def expected_values(draft: Draft, *, near_misses: bool = False) -> Iterator[Repair]:
    """Write the computed values over the expected ones and the CHECK lines that they break.

    A value that rounding may explain is replaced only with `near_misses`.
    """
    outcome = replace(draft.pipeline, buffers=draft.result.buffers)
    bound = {each.name for each in outcome.resources}
    edits: list[Edit] = []
    for result, _ in broken_results(outcome):
        if result.expected in bound:
            return
        expected = outcome.buffer(result.expected)
        blocks = _corrected(draft, result, expected, outcome.buffer(result.actual), near_misses)
        edits += draft.set_data(expected, blocks)
        buffers = (replace(each, data=tuple(blocks)) if each is expected else each for each in outcome.buffers)
        outcome = replace(outcome, buffers=tuple(buffers))
    in_results = len(edits)
    if draft.checks:
        edits += _corrected_checks(draft, dump_pipeline(outcome), near_misses)
    if edits:
        first = edits[0]
        where = "an expected value" if in_results else "a CHECK line"
        more = f" ({len(edits)} places in all)" if len(edits) > 1 else ""
        yield Repair(
            mistake=Mistake.EXPECTED_VALUE,
            problem=f"{where} has `{_short(first.old)}`, and the shader computes `{_short(first.new)}`{more}",
            action="expect what it computes, if the shader and its inputs are as meant",
            edits=tuple(edits),
            certain=False,
        )


def _corrected(draft: Draft, result: Expectation, expected: Buffer, actual: Buffer, near_misses: bool) -> list[bytes]:
    """The expected buffer's blocks, with the computed value wherever the rule is broken."""
    format, data, computed = actual.format, bytearray(b"".join(expected.data)), b"".join(actual.data)
    count, elements = differences(result, format, bytes(data), computed, _MOST_VALUES)
    if count > _MOST_VALUES or len(expected.data) != len(actual.data) or expected.format.size != format.size:
        raise NotEditableError("the buffers are too unlike")
    if format in values.FRACTION_BITS and not near_misses:
        pairs = ((values.number(format, each.expected), values.number(format, each.actual)) for each in elements)
        _refuse_near_misses(draft, pairs)
    if len(data) != len(computed):
        return list(actual.data)
    for element in elements:
        at = slice(element.index * format.size, (element.index + 1) * format.size)
        data[at] = computed[at]
    return [bytes(data[start : start + expected.size]) for start in range(0, len(data), expected.size)]


def may_be_rounding(result: RouteResult, expected: float, actual: float) -> bool:
    """Whether another device may well get the expected float, where the reference device got this one."""
    near = _NEAR_FOR_HALF if any(each.format is Format.FLOAT16 for each in result.buffers) else _NEAR
    is_near = math.isclose(expected, actual, rel_tol=near, abs_tol=near) and not result.exact
    return is_near or expected == actual or not math.isfinite(actual)


def _refuse_near_misses(draft: Draft, pairs: Iterable[tuple[float, float]]) -> None:
    if any(may_be_rounding(draft.result, *pair) for pair in pairs):
        raise NotEditableError("the difference may be one of accuracy, and no typo")


def _corrected_checks(draft: Draft, printed: str, near_misses: bool) -> Iterator[Edit]:
    """Follow the CHECK lines through the output, and give each that is not found the text of the line most like it."""
    prefixes = {"CHECK", *re.findall(r"\w+", " ".join(re.findall(r"check-prefix(?:es)?[= ](\S+)", draft.text)))}
    rest = re.sub(r"[ \t]+", " ", printed)
    for check in _CHECK.finditer(draft.text):
        pattern = " ".join(check[3].split())
        if check[1] not in prefixes or check[2] in ("-DAG", "-NOT") or "{{" in pattern or "[[" in pattern:
            continue
        # Data belongs to the buffer that the checks have got to, though a later buffer may have what is written.
        this_buffer = rest.partition("- Name:")[0]
        within = this_buffer if "Data:" in pattern and "Data:" in this_buffer else rest
        if pattern not in within:
            meant = _most_like(pattern, within)
            if not near_misses:
                _refuse_near_misses(draft, _changed_fractions(pattern, meant))
            yield Edit(check.start(3), check[3], meant)
            pattern = meant
        rest = rest.partition(pattern)[2]


def _most_like(pattern: str, text: str) -> str:
    key = pattern.partition(":")[0]
    lines = [line.strip() for line in text.split("\n")]
    keyed = [line[line.index(key) :] for line in lines if ":" in pattern and f"{key}:" in line]
    candidates = keyed[:1] if key.endswith(("Data", "Counter", "Counters")) else keyed
    if not (found := difflib.get_close_matches(pattern, candidates or lines, 1, 0 if keyed else _LEAST_LIKENESS)):
        raise NotEditableError("nothing that is printed is like the check")
    # A check that stops short of the line's end goes on doing so.
    words = found[0].split()
    return found[0] if pattern.endswith("]") else " ".join(words[: len(pattern.split())])


def _changed_fractions(old: str, new: str) -> list[tuple[float, float]]:
    pairs = zip(_NUMBER.findall(old), _NUMBER.findall(new), strict=False)
    return [(float(was), float(now)) for was, now in pairs if float(was) != float(now) and re.search("[.e]", was + now)]


def _short(text: str) -> str:
    text = " ".join(text.split())
    return text if len(text) <= 60 else f"{text[:56]} ..."
