from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from shadertrial.pipeline.imgdiff import main
from shadertrial.records import Invocation, Kind


@pytest.fixture(autouse=True)
def _images():
    """Of 100 pixels, `spotted.png` has one white and one nearly black."""
    pixels = np.zeros((10, 10, 3), np.uint8)
    Image.fromarray(pixels).save("black.png")
    Image.fromarray(pixels.reshape(5, 20, 3)).save("wide.png")
    Image.fromarray(pixels[:5]).save("small.png")
    pixels[0, :2] = [[255] * 3, [1] * 3]
    Image.fromarray(pixels).save("spotted.png")


def imgdiff(*arguments, rules=None):
    flags = () if rules is None else ("-rules", "-")
    return main(Invocation((*arguments, *flags), Path.cwd(), (rules or "").encode()))


def test_equal_images():
    completed = imgdiff("black.png", "black.png")
    assert completed.exit_code == 0
    assert b"RMS Different Pixels Only: nan\nTotal Pixels: 100\n" in completed.stderr


def test_a_visible_difference_fails_by_default_and_keeps_both_images():
    completed = imgdiff("spotted.png", "black.png")
    assert (completed.exit_code, completed.kind) == (1, Kind.WRONG_VALUE)
    assert completed.stderr.endswith(b"check failed: 8.991443e+00 above threshold 2.300000e+00\n")
    (mismatch,) = completed.mismatches
    assert (mismatch.rule, mismatch.differing, mismatch.length) == ("Furthest", 1, 100)
    assert (mismatch.expected, mismatch.actual) == (Path("black.png").read_bytes(), Path("spotted.png").read_bytes())


@pytest.mark.parametrize(
    ("type", "enough", "too_little"),
    [
        ("Furthest", "Val: 9", "Val: 8.9"),
        ("RMS", "Val: 0.31", "Val: 0.3"),
        ("DiffRMS", "Val: 3", "Val: 2.99"),
        ("PixelPercent", "Val: 1", "Val: 0.99"),
        ("Intervals", "Vals: [0, 0, 0, 0, 0, 0, 1]", "Vals: [9, 9, 9, 9, 9, 9]"),
        ("Intervals", "Vals: [0, 0, 0, 0, 0, 0, 1, 0]", "Vals: [9, 9, 9, 9, 9, 9, 0.5]"),
    ],
)
def test_each_rule(type, enough, too_little):
    results = [
        imgdiff("spotted.png", "black.png", rules=f"- {{ Type: {type}, {limit} }}") for limit in (enough, too_little)
    ]
    assert [completed.exit_code for completed in results] == [0, 1]
    assert results[1].mismatches[0].rule == type


def test_the_difference_as_an_image():
    imgdiff("spotted.png", "black.png", "-o", "difference.png")
    assert np.asarray(Image.open("difference.png"))[0, :3, 0].tolist() == [255, 1, 0]


@pytest.mark.parametrize(
    ("arguments", "rules", "message"),
    [
        (("spotted.png", "black.png", "--mode=exact"), None, "imgdiff: error: Images do not match"),
        (("small.png", "black.png"), None, "Image sizes do not match"),
        (("wide.png", "black.png"), None, "different dimensions"),
        (("gone.png", "black.png"), None, "Failed reading PNG header from file"),
        (("black.png",), None, "Two images"),
        (("a", "b", "c"), None, "Too many positional arguments"),
        (("black.png", "black.png"), "- Type: RMS\n  Val: x", "-:2:3: error: invalid floating point number"),
    ],
)
def test_refusals(arguments, rules, message):
    completed = imgdiff(*arguments, rules=rules)
    assert completed.exit_code == 1
    assert message in completed.stderr.decode()
