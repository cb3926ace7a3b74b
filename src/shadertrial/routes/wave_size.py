"""The wave size at which the reference device runs a test."""

import re

from shadertrial.devices.reference.choices import DEFAULT_WAVE_SIZE, WAVE_SIZES
from shadertrial.routes.subject import Subject

_ATTRIBUTE = re.compile(r"\[WaveSize\((\d{1,3})")


def wave_size_for(subject: Subject, reported: int = 0) -> int:
    """The size that the device in question reports, or else the one that the test requires or its shader asks for."""
    attribute = _ATTRIBUTE.search(subject.text)
    sizes = (reported, required_wave_size(subject), int(attribute[1]) if attribute else None)
    return next((size for size in sizes if size and size in WAVE_SIZES), DEFAULT_WAVE_SIZE)


def required_wave_size(subject: Subject) -> int | None:
    """The size without which the test's REQUIRES and UNSUPPORTED lines let no configuration run it."""
    return next((size for size in WAVE_SIZES if subject.runs_with(failing=(f"WaveSize_{size}",)) is False), None)


def possible_wave_sizes(subject: Subject) -> list[int]:
    """The sizes that the test's directives and its shader's `[WaveSize]` let a device choose."""
    if required_wave_size(subject) or _ATTRIBUTE.search(subject.text):
        return [wave_size_for(subject)]
    return [size for size in WAVE_SIZES if subject.runs_with(f"WaveSize_{size}") is not False]
