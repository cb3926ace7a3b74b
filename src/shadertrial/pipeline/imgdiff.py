"""Upstream's `imgdiff`, with its flags, texts and exit codes."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import PurePath

import numpy as np
from msgspec import Struct

from shadertrial.errors import Error
from shadertrial.pipeline import image_rules
from shadertrial.pipeline.document import MAX_FILE_BYTES
from shadertrial.pipeline.imgdiff_options import IMGDIFF
from shadertrial.pipeline.png_reader import Pixels, decode_png
from shadertrial.pipeline.png_writer import encode_png
from shadertrial.pipeline.tool_io import encoded, error_text, read_file, write_file
from shadertrial.records import Completed, Invocation, Kind, Mismatch
from shadertrial.suite.llvm_options import CommandLine, UsageError

MAX_IMAGE_BYTES = 2 << 30
MAX_KEPT_BYTES = 512 << 10
"""The largest files that a `Mismatch` keeps, for a report to show."""


class _Image(Struct, frozen=True):
    name: str
    file: bytes
    pixels: Pixels


def main(invocation: Invocation) -> Completed:
    """`imgdiff [-mode exact|cie76] [-rules FILE] [-o FILE] IMAGE GOLDEN`"""
    try:
        return _compare(IMGDIFF.parse(invocation.arguments), invocation)
    except UsageError as error:
        return Completed(1, stderr=encoded(f"{error}\n"), kind=Kind.BAD_TEST)
    except Error as error:
        return Completed(1, stderr=encoded(error_text("imgdiff", error)), kind=Kind.BAD_TEST)


def _compare(line: CommandLine, invocation: Invocation) -> Completed:
    if len(line.files) != 2:
        raise Error("Two images are needed. Try: 'imgdiff --help'")
    with ThreadPoolExecutor(2) as pool:
        # The comparison is symmetric. Whatever the usage says, tests name their own output first.
        output, golden = pool.map(lambda name: _load(invocation, name), line.files)

    def failure(text: str, rule: str, differing: int) -> Completed:
        return Completed(
            1, stderr=encoded(text), kind=Kind.WRONG_VALUE, mismatches=(_mismatch(output, golden, rule, differing),)
        )

    if output.pixels.shape != golden.pixels.shape:
        cause = "Image sizes do not match"
        if output.pixels.size == golden.pixels.size:
            cause = "Cannot compute a difference of images with different dimensions."
        return failure(f"imgdiff: error: {cause}\n", "Size", golden.pixels.size // 3)
    if line.values.get("mode") == "exact":
        differing = int(np.count_nonzero((output.pixels != golden.pixels).any(axis=2)))
        return failure("imgdiff: error: Images do not match\n", "Exact", differing) if differing else Completed()

    name = line.values.get("rules")
    rules = image_rules.load_rules(read_file(invocation, name, MAX_FILE_BYTES), name) if name else None
    found = image_rules.measure(output.pixels, golden.pixels)
    stdout = b""
    if destination := line.values.get("o"):
        levels = image_rules.UNIT.astype(np.float32)
        stdout = write_file(invocation, destination, encode_png(abs(levels[output.pixels] - levels[golden.pixels])))
    text = image_rules.describe(found)
    for rule in image_rules.DEFAULT_RULES if rules is None else rules:
        if message := image_rules.violation(rule, found):
            return failure(f"{text}Error: {message}\n", rule.type, found.visible)
    return Completed(stdout=stdout, stderr=encoded(text))


def _load(invocation: Invocation, name: str) -> _Image:
    try:
        data = read_file(invocation, name, MAX_IMAGE_BYTES)
    except Error as error:
        raise Error(f"Failed reading PNG header from file {error}") from None
    return _Image(name, data, decode_png(data, name))


def _mismatch(output: _Image, golden: _Image, rule: str, differing: int) -> Mismatch:
    keep = max(len(output.file), len(golden.file)) <= MAX_KEPT_BYTES
    return Mismatch(
        buffer=PurePath(golden.name).name,
        rule=rule,
        format="PNG",
        expected=golden.file if keep else b"",
        actual=output.file if keep else b"",
        differing=differing,
        length=golden.pixels.size // 3,
    )
