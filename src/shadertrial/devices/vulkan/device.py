"""The `Device` of the protocol: one pipeline in, its buffers out, through one command buffer."""

from collections.abc import Callable, Sequence

from shadertrial.devices.protocol import DeviceError, DeviceInfo, DeviceLostError, Execution
from shadertrial.devices.vulkan import compute
from shadertrial.devices.vulkan.adapter import Adapter
from shadertrial.devices.vulkan.arena import Arena
from shadertrial.devices.vulkan.gpu import Gpu
from shadertrial.devices.vulkan.job import Job
from shadertrial.devices.vulkan.layout import Layout
from shadertrial.pipeline.model import Buffer, Pipeline, PipelineKind


class VulkanDevice:
    def __init__(self, adapter: Adapter, *, staged: bool) -> None:
        """`staged` puts buffers in device-local memory, as a GPU needs; a CPU device can use the host's copy."""
        self._gpu = Gpu(adapter)
        self._validation = adapter.instance.validation
        self._storage, self._staging = Arena(self._gpu, staged=staged), Arena(self._gpu, staged=False)
        self._lost = False

    @property
    def info(self) -> DeviceInfo:
        return self._gpu.adapter.info

    def run(self, pipeline: Pipeline, modules: Sequence[bytes]) -> Execution:
        if self._lost:
            raise DeviceLostError("The Vulkan device was lost in an earlier run.")
        job, buffers = Job(self._gpu, self._storage, self._staging, pipeline, modules), pipeline.buffers
        try:
            buffers = self._execute(job)
        except DeviceLostError:
            self._lost = True
            raise
        except DeviceError:
            if not self._invalid:  # Otherwise the layer refused the call, and its message says more.
                raise
        finally:
            errors, warnings = self._validation.take() if self._validation else ((), ())
        return Execution(buffers=buffers, log=warnings, validation_errors=errors, findings=tuple(job.findings))

    def close(self) -> None:
        self._storage.close()
        self._staging.close()
        self._gpu.close()
        self._gpu.adapter.instance.close()

    @property
    def _invalid(self) -> bool:
        return bool(self._validation and self._validation.errors)

    def _execute(self, job: Job) -> tuple[Buffer, ...]:
        executed = False
        try:
            try:
                self._record(job)
                if not self._invalid:  # The layer has left out the commands that it refused.
                    self._gpu.submit()
                    executed = True
            finally:  # Before the results are copied, so that a large image is gone by then.
                self._gpu.reset()
                job.destroy()
            return job.results() if executed else job.pipeline.buffers
        finally:
            self._storage.clear(uploaded=executed)
            self._staging.clear(uploaded=executed)

    def _record(self, job: Job) -> None:
        self._gpu.begin()
        if job.pipeline.top_levels:
            from shadertrial.devices.vulkan.acceleration import build_structures

            build_structures(job)
        layout = Layout(job)
        if self._storage.staged:
            self._storage.upload()
            self._gpu.barrier()
        _recorder(job.pipeline.kind)(job, layout)
        self._gpu.barrier()
        for download in job.downloads:
            download()
        if job.downloads:
            self._gpu.barrier()


def _recorder(kind: PipelineKind) -> Callable[[Job, Layout], None]:
    if kind is PipelineKind.COMPUTE:
        return compute.dispatch
    if kind is PipelineKind.RAY_TRACING:
        from shadertrial.devices.vulkan.ray_tracing import trace_rays

        return trace_rays
    from shadertrial.devices.vulkan.raster import draw

    return draw
