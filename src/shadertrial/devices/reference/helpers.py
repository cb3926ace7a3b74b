"""Helper lanes: those of a pixel shader that run only so that their quad has derivatives."""

import numpy as np

from shadertrial.devices.reference.values import Array, Taint


class Helpers:
    """A lane is a helper from the start if its pixel is not covered, and from when its pixel is discarded."""

    def __init__(self, lanes: Array) -> None:
        self.lanes = lanes
        self.stopped = np.zeros(len(lanes), np.bool_)
        """The lanes that no longer run at all."""
        self.cause: Taint = None
        """For each lane, the taint of what decided whether its pixel is discarded."""
        self.idle_steps = 0
        """How many instructions in a row were skipped, because only helpers reached them."""

    def stop(self, lanes: Array) -> None:
        self.lanes, self.stopped = self.lanes | lanes, self.stopped | lanes
