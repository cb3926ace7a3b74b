"""The whole workgroups that run side by side, one lane for each invocation."""

import math
from collections.abc import Callable
from functools import cached_property

import numpy as np

from shadertrial.devices.layout import align_up
from shadertrial.devices.reference.choices import Choices
from shadertrial.devices.reference.values import Array, over_lanes

Triple = tuple[int, int, int]


def _coordinates(index: Array, size: Triple) -> Array:
    return np.stack([index % size[0], index // size[0] % size[1], index // (size[0] * size[1])])


def _column(triple: Triple) -> Array:
    return np.array(triple)[:, None]


class Batch:
    """Each stretch of lanes, a workgroup or one of its rows, forms waves of which only the last may be partial."""

    def __init__(self, groups: range, group_count: Triple, group_size: Triple, choices: Choices, quads: bool) -> None:
        self.groups, self.group_count, self.group_size = groups, group_count, group_size
        self.wave_size, self._quads, self._order = choices.wave_size, quads, choices.invocation_order
        self.group_lanes = math.prod(group_size)
        self._stretch = group_size[0] if choices.row_waves else self.group_lanes
        self._padded = align_up(self._stretch, self.wave_size)
        self.group_waves = self.group_lanes // self._stretch * self._padded // self.wave_size
        self.size = len(groups) * self.group_lanes
        self.first = groups.start * self.group_lanes
        """How many invocations the earlier batches had."""
        self.lanes = np.arange(self.size)
        self.group, self.position = np.divmod(self.lanes, self.group_lanes)
        """For each lane, its workgroup within the batch and its place within that."""

    @cached_property
    def slot(self) -> Array:
        """For each lane, where it would be if partial waves were padded."""
        return np.asarray(self.lanes // self._stretch * self._padded + self.lanes % self._stretch)

    @cached_property
    def wave(self) -> Array:
        return self.slot // self.wave_size

    @cached_property
    def wave_lane(self) -> Array:
        return np.asarray(self.slot % self.wave_size)

    @cached_property
    def wave_length(self) -> Array:
        """For each lane, how many lanes its wave has."""
        return np.asarray(np.bincount(self.wave)[self.wave])

    @cached_property
    def local_id(self) -> Array:
        if not self._quads:
            return _coordinates(np.take(self._order, self.position) if self._order else self.position, self.group_size)
        # Vulkan, "Quad": under DerivativeGroupQuadsKHR, four consecutive lanes are a square of 2 x 2.
        width, height, depth = self.group_size
        x, y, z = _coordinates(self.position // 4, (width // 2, height // 2, depth))
        return np.stack([2 * x + self.position % 2, 2 * y + self.position // 2 % 2, z])

    @cached_property
    def group_id(self) -> Array:
        return _coordinates(self.group + self.groups.start, self.group_count)

    @cached_property
    def global_id(self) -> Array:
        return np.asarray(self.group_id * _column(self.group_size) + self.local_id)

    def invocation(self, lane: int) -> Triple:
        x, y, z = self.global_id[:, lane].tolist()
        return x, y, z

    def to_waves(self, array: Array, padding: object = 0) -> Array:
        """Split the lane axis into (waves, lanes of a wave)."""
        components = array.shape[:-1]
        grid = np.full((*components, self.size // self._stretch, self._padded), padding, array.dtype)
        grid[..., : self._stretch] = over_lanes(array, self.size).reshape(*components, -1, self._stretch)
        return grid.reshape(*components, -1, self.wave_size)

    def from_waves(self, grid: Array) -> Array:
        """Undo `to_waves`. A last axis of length 1 holds one value for each wave."""
        if grid.shape[-1] == 1:
            return grid[..., self.wave, 0]
        return grid.reshape(*grid.shape[:-2], -1)[..., self.slot]

    def lane_mask(self, compare: Callable[[Array, Array], Array]) -> Array:
        """For each lane, a ballot of the wave's lanes whose index compares so with its own."""
        index = np.arange(self.wave_size)
        return pack_ballot(compare(index[None], index[:, None]))[:, self.wave_lane]


def pack_ballot(bits: Array) -> Array:
    """From (n, lanes of a wave) flags to (4, n) words."""
    padded = np.zeros((len(bits), 128), np.bool_)
    padded[:, : bits.shape[1]] = bits
    return np.packbits(padded, axis=1, bitorder="little").view("<u4").T


WAVE_BUILT_INS: dict[str, Callable[[Batch], Array]] = {
    "SubgroupSize": lambda batch: np.array([batch.wave_size]),
    "NumSubgroups": lambda batch: np.array([batch.group_waves]),
    "SubgroupId": lambda batch: batch.wave % batch.group_waves,
    "SubgroupLocalInvocationId": lambda batch: batch.wave_lane,
    "SubgroupEqMask": lambda batch: batch.lane_mask(np.equal),
    "SubgroupGeMask": lambda batch: batch.lane_mask(np.greater_equal),
    "SubgroupGtMask": lambda batch: batch.lane_mask(np.greater),
    "SubgroupLeMask": lambda batch: batch.lane_mask(np.less_equal),
    "SubgroupLtMask": lambda batch: batch.lane_mask(np.less),
}
"""The inputs that depend on the size of a wave."""

BUILT_INS: dict[str, Callable[[Batch], Array]] = {
    "GlobalInvocationId": lambda batch: batch.global_id,
    "LocalInvocationId": lambda batch: batch.local_id,
    "LocalInvocationIndex": lambda batch: np.asarray(
        np.ravel_multi_index(tuple(batch.local_id), batch.group_size, order="F")
    ),
    "WorkgroupId": lambda batch: batch.group_id,
    "NumWorkgroups": lambda batch: _column(batch.group_count),
    "WorkgroupSize": lambda batch: _column(batch.group_size),
    "DeviceIndex": lambda batch: np.array([0]),
    **WAVE_BUILT_INS,
}
