"""The numbered programs of a seed."""

from functools import cache
from random import Random

from msgspec import Struct

from shadertrial.generator import Kernel, Program, make_kernel, random_program, sweep_program, sweep_size
from shadertrial.generator.features import features

_LENGTHS = (3, 4, 6, 10)
DXC_LEVELS = ((), (), (), (), (), ("-Od",), ("-Od",), ("-O1",))


class Recipe(Struct, frozen=True):
    """All that decides a program, so that only one that fails has to leave the worker as a tree."""

    seed: int
    number: int
    banned: frozenset[str] = frozenset()

    @property
    def sweep_entry(self) -> int | None:
        """Two programs in three come from the sweep until it is done, and then one in nine, with new cases."""
        position = self.number - self.number // 3
        if position < sweep_size():
            return _sweep_order(self.seed)[position] if self.number % 3 < 2 else None
        return None if self.number % 9 else _sweep_order(self.seed)[self.number // 9 % sweep_size()]

    def program(self) -> Program:
        seed = f"{self.seed}/{self.number}"
        if self.sweep_entry is not None and (program := sweep_program(seed, self.sweep_entry, self.banned)):
            return program
        return random_program(seed, self.banned, length=_LENGTHS[self.number % len(_LENGTHS)])


def generate(recipe: Recipe) -> tuple[Kernel, frozenset[str]]:
    program = recipe.program()
    return make_kernel(program), features(program)


def dxc_level(seed: int, number: int) -> tuple[str, ...]:
    """The flags that set DXC's optimisation level for a program."""
    return Random(f"{seed}/{number}/level").choice(DXC_LEVELS)


@cache
def _sweep_order(seed: int) -> list[int]:
    return Random(seed).sample(range(sweep_size()), sweep_size())
