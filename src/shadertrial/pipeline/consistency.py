"""What must hold between the parts of a pipeline. The messages are upstream's, since tests check for them."""

from collections.abc import Container, Sequence

from shadertrial.pipeline.document import Invalid, Trail
from shadertrial.pipeline.model import (
    Buffer,
    Format,
    Pipeline,
    PipelineKind,
    Resource,
    ResourceKind,
    Rule,
    Shader,
    Stage,
)

_RAY_STAGES = {Stage.RAY_GENERATION, Stage.MISS, Stage.CLOSEST_HIT, Stage.ANY_HIT, Stage.INTERSECTION, Stage.CALLABLE}
_MESH_STAGES = {Stage.AMPLIFICATION, Stage.MESH}
_COMPARABLE_FLOATS = {Format.FLOAT16, Format.FLOAT32, Format.FLOAT64}
_MAX_CONTROL_POINTS = 32


def _require(condition: object, cause: str, *trail: str | int) -> None:
    if not condition:
        raise Invalid(cause, *trail)


def classify(shaders: Sequence[Shader]) -> PipelineKind:
    """The kind of pipeline that these shaders make."""
    stages: set[Stage] = set()
    for index, shader in enumerate(shaders):
        repeated = shader.stage in stages - _RAY_STAGES
        _require(not repeated, "Pipeline has multiple shaders of the same type.", "Shaders", index)
        stages.add(shader.stage)

    def require(condition: object, cause: str) -> None:
        _require(condition, cause, "Shaders")

    if stages & _RAY_STAGES:
        require(
            stages.isdisjoint({Stage.COMPUTE, Stage.VERTEX, *_MESH_STAGES}),
            "RayTracing shaders cannot be combined with Compute, Vertex, Amplification, or Mesh shaders.",
        )
        require(Stage.RAY_GENERATION in stages, "RayTracing pipeline requires at least one RayGeneration shader.")
        return PipelineKind.RAY_TRACING
    if Stage.COMPUTE in stages:
        require(len(stages) == 1, "Compute Pipeline is only allowed to have Compute Shader.")
        return PipelineKind.COMPUTE
    if Stage.VERTEX in stages:
        require(not stages & _MESH_STAGES, "Vertex and Mesh/Amplification Shaders cannot be used in the same pipeline.")
        require((Stage.HULL in stages) == (Stage.DOMAIN in stages), "Hull and Domain shaders must be used together")
        return PipelineKind.RASTER
    require(Stage.MESH in stages, "The pipeline misses a Compute, Vertex, Mesh, or RayGeneration Shader.")
    return PipelineKind.MESH


def check(pipeline: Pipeline) -> Pipeline:
    """The pipeline, once its settings suit its kind and every name in it refers to something."""
    buffers = {buffer.name: buffer for buffer in reversed(pipeline.buffers)}
    _check_settings(pipeline)
    for set_index, descriptor_set in enumerate(pipeline.descriptor_sets):
        for index, resource in enumerate(descriptor_set.resources):
            _check_resource(pipeline, buffers, resource, ("DescriptorSets", set_index, "Resources", index, "Name"))
    _check_results(pipeline, buffers)
    _check_root_parameters(pipeline, buffers)
    _check_bindings(pipeline, buffers)
    _check_acceleration_structures(pipeline, buffers)
    return pipeline


def _check_settings(pipeline: Pipeline) -> None:
    kind, dispatch = pipeline.kind, pipeline.dispatch
    _require(
        kind is PipelineKind.RAY_TRACING
        or not (pipeline.hit_groups or pipeline.ray_tracing_config or pipeline.shader_binding_table),
        "HitGroups / RayTracingPipelineConfig / ShaderBindingTable are only valid on a RayTracing pipeline.",
        "Shaders",
    )
    if kind is PipelineKind.RASTER:
        _check_topology(pipeline)
        _require(
            dispatch.group_count == (1, 1, 1),
            "DispatchParameters.DispatchGroupCount set on a TraditionalRaster pipeline. "
            "Only allowed on a Compute pipeline.",
            "DispatchParameters",
        )
    elif dispatch.vertex_count is not None:
        name = "RayTracing" if kind is PipelineKind.RAY_TRACING else "Compute or Mesh Shader"
        raise Invalid(
            f"DispatchParameters.VertexCount set on a {name} pipeline. Only allowed on a TraditionalRaster pipeline.",
            "DispatchParameters",
        )


def _check_topology(pipeline: Pipeline) -> None:
    patches, points = pipeline.bindings.topology == "PatchList", pipeline.bindings.patch_control_points
    tessellated = any(shader.stage is Stage.HULL for shader in pipeline.shaders)
    _require(patches == tessellated, "Tessellation pipelines must use PatchList topology", "Bindings", "Topology")
    if patches:
        cause = f"PatchList topology requires PatchControlPoints in the range 1..{_MAX_CONTROL_POINTS}."
        _require(points and points <= _MAX_CONTROL_POINTS, cause, "Bindings", "PatchControlPoints")
    else:
        cause = "PatchControlPoints is only valid with PatchList topology."
        _require(points is None, cause, "Bindings", "PatchControlPoints")


def _check_resource(pipeline: Pipeline, buffers: dict[str, Buffer], resource: Resource, trail: Trail) -> None:
    name, kind = resource.name, resource.kind
    if kind is ResourceKind.ACCELERATION_STRUCTURE:
        _require(any(name == top.name for top in pipeline.top_levels), f"Referenced TLAS {name} not found!", *trail)
        return
    if kind.has_sampler:
        found = any(name == sampler.name for sampler in pipeline.samplers)
        _require(found, f"Referenced sampler {name} not found!", *trail)
    if kind is not ResourceKind.SAMPLER:
        _require(name in buffers, f"Referenced buffer {name} not found!", *trail)
    if kind.is_texture:
        shape = buffers[name].output_props
        _require(shape.width > 0, f"Texture resource '{name}' requires OutputProps with a non-zero Width.", *trail)
        _require(
            kind.is_texture_array or shape.array_slices == 1,
            f"Resource '{name}' is not an array texture, so ArraySlices must be 1 (got {shape.array_slices}).",
            *trail,
        )


def _check_results(pipeline: Pipeline, buffers: dict[str, Buffer]) -> None:
    for index, result in enumerate(pipeline.results):
        for key, name in (("Actual", result.actual), ("Expected", result.expected)):
            _require(name in buffers, f"Reference buffer {name} not found!", "Results", index, key)
        if result.rule is not Rule.EXACT:
            formats = {buffers[result.actual].format, buffers[result.expected].format}
            _require(formats <= _COMPARABLE_FLOATS, "BufferFloat only accepts Float buffers", "Results", index)
            _require(len(formats) == 1, "Buffers must have the same type", "Results", index)


def _check_root_parameters(pipeline: Pipeline, buffers: Container[str]) -> None:
    trail = ("RuntimeSettings", "DirectX", "RootParameters")
    tables = 0
    for index, parameter in enumerate(pipeline.root_parameters):
        if parameter.kind == "DescriptorTable":
            tables += 1
            continue
        noun, name = ("descriptor", parameter.resource.name) if parameter.resource else ("constant", parameter.name)
        _require(name in buffers, f"Referenced buffer in root {noun} {name} not found!", *trail, index)
    sets = len(pipeline.descriptor_sets)
    cause = f"Expected {sets} DescriptorTable root parameters, found {tables}"
    _require(not pipeline.root_parameters or tables == sets, cause, *trail)


def _check_bindings(pipeline: Pipeline, buffers: Container[str]) -> None:
    bindings = pipeline.bindings
    for key, noun, name in (
        ("VertexBuffer", "vertex", bindings.vertex_buffer),
        ("RenderTarget", "render target", bindings.render_target),
    ):
        _require(not name or name in buffers, f"Referenced {noun} buffer {name} not found!", "Bindings", key)
    if pipeline.kind is PipelineKind.RASTER and pipeline.dispatch.vertex_count is None:
        _require(
            bindings.vertex_buffer and bindings.vertex_attributes,
            "No VertexCount specified and no Vertex Buffer available to imply VertexCount from.",
            "Bindings",
        )


def _check_acceleration_structures(pipeline: Pipeline, buffers: Container[str]) -> None:
    for index, bottom in enumerate(pipeline.bottom_levels):
        references = [("vertex", triangles.vertex_buffer) for triangles in bottom.triangles]
        references += [("index", triangles.index_buffer) for triangles in bottom.triangles if triangles.index_buffer]
        references += [("AABB", boxes.buffer) for boxes in bottom.boxes]
        for noun, name in references:
            cause = f"BLAS '{bottom.name}': referenced {noun} buffer '{name}' not found!"
            _require(name in buffers, cause, "AccelerationStructures", "BLAS", index)
    bottom_levels = {bottom.name for bottom in pipeline.bottom_levels}
    for index, top in enumerate(pipeline.top_levels):
        for name in (instance.bottom_level for instances in top.instances for instance in instances):
            cause = f"TLAS '{top.name}': referenced BLAS '{name}' not found!"
            _require(name in bottom_levels, cause, "AccelerationStructures", "TLAS", index)
