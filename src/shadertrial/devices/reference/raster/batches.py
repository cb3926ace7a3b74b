"""The vertices or the quads that run side by side."""

from collections.abc import Callable

from shadertrial.devices.reference.batch import Batch, Triple
from shadertrial.devices.reference.choices import Choices


class DrawBatch(Batch):
    """Waves are filled with consecutive vertices, or with consecutive quads whatever their primitives."""

    def __init__(self, size: int, first: int, choices: Choices, name: Callable[[int], Triple]) -> None:
        """`first` counts the lanes of the draw's earlier batches, and `name` gives what a finding calls a lane."""
        super().__init__(range(1), (1, 1, 1), (size, 1, 1), choices, quads=False)
        self.first, self._name = first, name

    def invocation(self, lane: int) -> Triple:
        return self._name(lane)
