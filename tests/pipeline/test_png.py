import io
import random

import numpy as np
import pytest
from PIL import Image

from shadertrial.errors import Error, InputError
from shadertrial.pipeline.png_reader import decode_png
from shadertrial.pipeline.png_writer import buffer_as_png, encode_png
from tests.pipeline.images import chunk, png
from tests.pipeline.samples import load, with_buffers

SHAPE = "OutputProps: { Width: 1, Height: 1, Depth: 1 }"


def noise(*shape):
    return np.random.default_rng(5).integers(0, 1 << 16, shape, np.uint16)


def test_a_written_file_is_one_that_pillow_reads():
    samples = noise(700, 600, 4)  # Several bands.
    assert (np.asarray(Image.open(io.BytesIO(b"".join(encode_png(samples))))) == samples >> 8).all()


def test_floats_are_clamped_and_cut_into_equal_steps():
    floats = np.array([[[0.5, 1.0, -3.0], [np.nan, np.inf, 0.99 / 65536]]], np.float32)
    steps = np.array([[[32768, 65535, 0], [0, 65535, 0]]], np.uint16)
    assert list(encode_png(floats)) == list(encode_png(steps))


@pytest.mark.parametrize(
    ("buffer", "cause"),
    [
        (f"Channels: 4, FillSize: 16, ArraySize: 2, {SHAPE}", "array size 2"),
        (f"FillSize: 4, {SHAPE}", "Channels must be 3 or 4"),
        ("Channels: 4, FillSize: 16", "needs OutputProps"),
    ],
)
def test_buffers_that_are_not_images(buffer, cause):
    with pytest.raises(Error, match=cause):
        buffer_as_png(load(with_buffers(f"Name: A, Format: Float32, {buffer}")).buffers[0])


@pytest.mark.parametrize("channels", [1, 2, 3, 4])
@pytest.mark.parametrize("options", [{"filters": (4, 3, 2, 1, 0)}, {"filters": (2,)}, {"interlaced": True}])
def test_filters_and_interlacing_do_not_change_the_pixels(channels, options):
    samples = noise(*((300, 450) if channels == 4 else (9, 3)), channels)
    assert (decode_png(png(samples, **options), "") == decode_png(png(samples), "")).all()


@pytest.mark.parametrize(
    ("samples", "options", "shown"),
    [
        ([0, 0x8000, 0xFFFF], {}, [0, 186, 255]),
        ([0, 0x00C0, 0x0400], {}, [0, 17, 38]),
        ([0, 0x8000, 0xFFFF], {"extra": chunk(b"sRGB", b"\0")}, [0, 128, 255]),
        ([0xFFFF, 0xFFFF, 0, 0x8000], {}, [188, 188, 0]),
        ([0xFFFF, 0xFFFF, 0xFFFF, 0], {}, [0, 0, 0]),
        ([0x8000], {"extra": chunk(b"tRNS", b"\x80\0")}, [0, 0, 0]),
        ([1, 128, 255], {"depth": 8}, [1, 128, 255]),
        ([0, 128, 255], {"depth": 8, "extra": chunk(b"gAMA", (100000).to_bytes(4))}, [0, 186, 255]),
        ([77], {"depth": 8}, [77, 77, 77]),
    ],
)
def test_gamma_and_alpha(samples, options, shown):
    assert decode_png(png(np.array([[samples]]), **options), "").tolist() == [[shown]]


def test_a_huge_image_is_refused_from_its_header():
    with pytest.raises(InputError, match="limit"):
        decode_png(png(noise(1, 1, 3))[:8] + chunk(b"IHDR", b"\0\1\0\0\0\1\0\0\x10\2\0\0\0"), "")


@pytest.mark.parametrize("depth", [8, 16])
def test_damaged_files_are_refused_or_read(depth):
    rng, refused = random.Random(depth), 0
    whole = png(noise(6, 5, 3) >> 16 - depth, depth=depth, filters=(4, 1))
    header, rows = whole[16:29], whole[41:-16]
    for _ in range(300):
        parts = {b"IHDR": bytearray(header), b"IDAT": bytearray(rows)}
        parts = {
            b"IHDR": b"",
            rng.choice((b"gAMA", b"sBIT", b"tRNS", b"PLTE")): rng.randbytes(rng.randrange(7)),
        } | parts
        victim = parts[rng.choice((b"IHDR", b"IDAT"))]
        victim[rng.randrange(3, len(victim))] = rng.randrange(8)
        data = whole[:8] + b"".join(chunk(kind, bytes(part)) for kind, part in parts.items())
        try:
            assert decode_png(data[: rng.choice((None, None, rng.randrange(len(data))))], "a.png").shape[2] == 3
        except InputError:
            refused += 1
    assert refused > 100
