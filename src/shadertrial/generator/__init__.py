"""Generates HLSL programs whose results are known, and are the same on any correct compiler and device.

kernel = make_kernel(random_program(seed))
kernel.source, kernel.flags, kernel.pipeline, kernel.test_file()
"""

from collections.abc import Set
from itertools import count
from random import Random

import numpy as np

from shadertrial.generator import sweep
from shadertrial.generator.kernel import Kernel, UndefinedProgramError, make_kernel
from shadertrial.generator.machine import evaluate
from shadertrial.generator.policy import Policy
from shadertrial.generator.statements import ProgramBuilder
from shadertrial.generator.tree import Program

__all__ = ["Kernel", "Program", "UndefinedProgramError", "make_kernel", "random_program", "sweep_program", "sweep_size"]

_SMALLEST_WAVE = 4


def random_program(
    seed: int | str,
    banned: Set[str] = frozenset(),
    *,
    waves: bool | None = None,
    wave_size: int = _SMALLEST_WAVE,
    length: int = 8,
) -> Program:
    """A program of about `length` statements in its entry point, with none of the `banned` features.

    `waves` says whether it may use wave intrinsics; by default some do. Those need waves of at least `wave_size` lanes.
    """
    for attempt in count():
        with np.errstate(all="ignore"):
            program = ProgramBuilder(Policy(Random(f"{seed}/{attempt}"), banned, waves), wave_size).build(length)
        if not evaluate(program).has_fault:
            break
    return program


def sweep_size() -> int:
    return len(sweep.sweep_entries())


def sweep_program(seed: int | str, entry: int, banned: Set[str] = frozenset()) -> Program | None:
    """One of the `sweep_size()` programs that each try one operation. None if all of its cases are banned."""
    with np.errstate(all="ignore"):
        return sweep.sweep_program(Random(f"{seed}/{entry}"), entry, banned)
