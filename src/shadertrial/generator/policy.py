"""The leanings of one random program. Bugs need a few features to meet often, which an even mix seldom achieves."""

from collections.abc import Mapping, Sequence, Set
from random import Random
from typing import TypeVar

from shadertrial.generator import types
from shadertrial.generator.features import type_features
from shadertrial.generator.operations import OPERATIONS, Accuracy
from shadertrial.generator.samples import STYLES
from shadertrial.generator.types import Numeric

T = TypeVar("T")

_SKEWS = (0, 0, 0.3, 1, 1, 4)
_EXACT = [name for name, each in OPERATIONS.items() if each.accuracy is not Accuracy.APPROXIMATE and not each.wave]
_OPERATORS = [name for name in _EXACT if OPERATIONS[name].is_operator]
_WAVES = [name for name, each in OPERATIONS.items() if each.wave]


class Policy:
    def __init__(self, random: Random, banned: Set[str], waves: bool | None) -> None:
        self.random, self.banned = random, banned
        self._skews: dict[object, float] = {}
        self.waves = "wave" not in banned and (random.random() < 0.2 if waves is None else waves)
        common, rare = [types.INT, types.UINT, types.FLOAT], types.SCALARS if random.random() < 0.5 else ()
        self.scalars = self._some([each for each in (*common, *common, *rare) if self.allows(Numeric(each))], 3)
        self.scalars = self.scalars or [types.UINT]
        matrices = self._some(types.MATRICES, 2) if random.random() < 0.4 else []
        self.shapes = [(), *self._some([(), *types.VECTORS, *types.VECTORS[1:]], 3), *matrices, *matrices]
        self.row_major = bool(matrices) and self.often("-Zpr", 0.2)
        """The order of matrices whose declaration names none."""
        # Compilers pack neighbouring bit-fields of different sizes in different ways.
        self.bit_field_size = random.choice([each.bits for each in self.scalars])
        self.operations = self._some(_OPERATORS, 10) + self._some(_EXACT, 10) + self._some(["+", "-", "*", "^"], 2)
        self.wave_operations = self._some(_WAVES, 6)
        self.styles = self._some(range(len(STYLES)), 3)
        self.depth = random.choice([1, 2, 2, 3])
        self.constants = random.choice([0.05, 0.2, 0.2, 0.7])
        """The share of leaves that are constants."""

    def pick(self, weights: Mapping[T, float]) -> T:
        """Choose by the given weights, each multiplied by a factor that is fixed for this program."""
        skewed = [weight * self._skew(option) for option, weight in weights.items()]
        return self.random.choices(list(weights), skewed)[0]

    def often(self, what: str, weight: float) -> bool:
        """True about `weight` times for each False, but much more or less often in some programs."""
        if what in self.banned:
            return False
        odds = weight * self._skew(what) / self._skew(f"no {what}")
        return self.random.random() * (odds + 1) < odds

    def numeric(self) -> Numeric:
        type = Numeric(self.random.choice(self.scalars), self.random.choice(self.shapes))
        return type if self.allows(type) else Numeric(type.scalar)

    def _skew(self, option: object) -> float:
        if option not in self._skews:
            self._skews[option] = self.random.choice(_SKEWS) + 0.01
        return self._skews[option]

    def allows(self, type: Numeric) -> bool:
        return self.banned.isdisjoint(type_features(type))

    def _some(self, options: Sequence[T], most: int) -> list[T]:
        return self.random.choices(options, k=self.random.randint(1, most)) if options else []
