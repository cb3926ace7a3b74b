"""Rules are small functions, registered by name in the family of what they look at."""

from collections.abc import Callable, Iterable, Iterator
from typing import Generic, TypeVar

from msgspec.structs import replace

from shadertrial.lint.model import Defect

T = TypeVar("T")


class Rules(Generic[T]):
    def __init__(self) -> None:
        self.functions: dict[str, Callable[[T], Iterable[Defect]]] = {}

    def rule(self, function: Callable[[T], Iterable[Defect]]) -> Callable[[T], Iterable[Defect]]:
        """Register a function under its own name, with hyphens."""
        self.functions[function.__name__.replace("_", "-")] = function
        return function

    def check(self, subject: T) -> Iterator[Defect]:
        for name, function in self.functions.items():
            yield from (replace(defect, rule=name) for defect in function(subject))
