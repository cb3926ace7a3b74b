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
    """The state of one run of a pipeline. It owns the Vulkan objects that the run creates."""

    def __init__(self, gpu: Gpu, storage: Arena, staging: Arena, pipeline: Pipeline, modules: Sequence[bytes]) -> None:
        super().__init__(gpu.api, gpu.handle)
        self.gpu, self.adapter, self.commands = gpu, gpu.adapter, gpu.commands
        self.pipeline, self.modules = pipeline, modules
        self.storage = storage
        """The memory for the buffers that shaders see."""
        self.staging = staging
        """The host memory for data that the device reads or writes only once."""
        self.downloads: list[Callable[[], None]] = []
        """Functions that each record a copy back to the host. They are called after the shaders are recorded."""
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
        """Note that the test needs something that the device does not claim to have. As upstream, it still runs."""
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
