"""The state of one run, which every part of the back end adds to."""

import ctypes
from collections.abc import Callable, Sequence
from typing import Any

from msgspec.structs import replace

from shadertrial.devices.vulkan.arena import Arena, Span
from shadertrial.devices.vulkan.gpu import Gpu
from shadertrial.devices.vulkan.objects import Objects
from shadertrial.pipeline.model import Buffer, Pipeline
from shadertrial.records import Finding


class Job(Objects):
    """Owns the objects that the run creates."""

    def __init__(self, gpu: Gpu, storage: Arena, staging: Arena, pipeline: Pipeline, modules: Sequence[bytes]) -> None:
        super().__init__(gpu.api, gpu.handle)
        self.gpu, self.adapter, self.commands = gpu, gpu.adapter, gpu.commands
        self.pipeline, self.modules = pipeline, modules
        self.storage = storage
        """For the buffers that shaders see."""
        self.staging = staging
        """For what the device reads or writes once, straight from the host's memory."""
        self.downloads: list[Callable[[], None]] = []
        """Each records a copy to the host, to come after the shaders."""
        self.data: dict[str, list[Span]] = {}
        self.counters: dict[str, list[Span]] = {}
        """By buffer name, where the results will be."""
        self.structures: dict[str, list[int]] = {}
        """The top-level acceleration structures by name."""
        self.findings: list[Finding] = []

    def create_pipeline(self, command: Callable[..., Any], info: Any) -> int:
        handle = ctypes.c_uint64()
        command(self.device, 0, 1, info, None, handle)
        return self.own(self.api.vkDestroyPipeline, handle.value)

    def note_invalid_use(self, message: str) -> None:
        """The test needs what the device does not claim to have, and runs all the same, as it does upstream."""
        self.findings.append(Finding(rule="missing-feature", undefined=True, message=message))

    def results(self) -> tuple[Buffer, ...]:
        return tuple(self._result(buffer) if buffer.name in self.data else buffer for buffer in self.pipeline.buffers)

    def _result(self, buffer: Buffer) -> Buffer:
        written = self.data[buffer.name]
        return replace(
            buffer,
            data=(*(span.read() for span in written), *buffer.data[len(written) :]),
            counters=tuple(int.from_bytes(span.read(), "little") for span in self.counters.get(buffer.name, ())),
        )
