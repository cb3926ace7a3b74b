"""What the built-in back ends can run and upstream's `offloader` cannot, as of offload-test-suite 0703aa82.

Upstream marks a test that needs one of these XFAIL. That line is not stale when the test passes here.
"""

from collections.abc import Iterator

from shadertrial.devices import specs
from shadertrial.pipeline.model import Format, Pipeline, PipelineKind, ResourceKind
from shadertrial.records import Api
from shadertrial.runner.job import Job
from shadertrial.runner.trial import Attempt

# Those that `getVKFormat` in lib/API/VK/Device.cpp has no case for.
_NO_VULKAN_FORMAT = (Format.HEX8, Format.HEX16, Format.HEX32, Format.HEX64, Format.BOOL, Format.FLOAT16)


def why_upstream_fails(job: Job, attempt: Attempt) -> str:
    """For a test that passed under an XFAIL, the gap that the XFAIL stands for; empty if it stands for none."""
    target = job.target
    api = target.configuration.api
    if api is None or target.device is None or target.device.backend == specs.EXTERNAL:
        return ""
    # A gap shows on every device of its API, so an XFAIL for one device or version is about something else.
    if not job.directives.expected_to_fail(frozenset({api, target.configuration.compiler})):
        return ""
    from shadertrial.pipeline.load import load_pipeline  # The pipeline language is slow to import.

    pipelines = (load_pipeline(each.pipeline, str(each.pipeline_path)) for each in attempt.offloads if not each.negated)
    gap = next((gap for pipeline in pipelines for gap in gaps(pipeline, api)), None)
    return f"upstream's offloader lacks {gap} on {api}" if gap else ""


def gaps(pipeline: Pipeline, api: Api) -> Iterator[str]:
    """What the pipeline needs that upstream's back end for this API lacks."""
    return _GAPS[api](pipeline) if api in _GAPS else iter(())


def _vulkan_gaps(pipeline: Pipeline) -> Iterator[str]:
    resources = pipeline.resources
    if any(each.heap_index is not None for each in resources):
        yield "dynamic resources"
    if any(each.is_reserved for each in resources):
        yield "reserved resources"
    if pipeline.kind is PipelineKind.MESH and resources:
        yield "descriptor sets in mesh pipelines"
    if pipeline.kind is PipelineKind.MESH and any(each.specialization_constants for each in pipeline.shaders):
        yield "specialization constants in mesh pipelines"
    typed = (pipeline.buffer(each.name) for each in resources if each.kind.is_typed_buffer or each.kind.is_texture)
    yield from (f"{each.format} typed buffers and textures" for each in typed if each.format in _NO_VULKAN_FORMAT)


def _directx_gaps(pipeline: Pipeline) -> Iterator[str]:
    arrays = [each for each in pipeline.resources if pipeline.array_size(each) > 1]
    if any(each.heap_index is not None for each in arrays):
        yield "arrays with a HeapIndex"
    if not pipeline.root_parameters:
        return
    if pipeline.kind is PipelineKind.RASTER:
        yield "RootParameters in raster pipelines"
    if any(each.kind is ResourceKind.SAMPLER for each in pipeline.resources):
        yield "samplers under RootParameters"
    if any(each in arrays for table in pipeline.descriptor_sets[:-1] for each in table.resources):
        yield "room for an array before another table of RootParameters"
    if sum(each.kind == "Constant" for each in pipeline.root_parameters) > 1:
        yield "a second Constant in RootParameters"


_GAPS = {Api.VULKAN: _vulkan_gaps, Api.DIRECTX: _directx_gaps}
