"""The stages that the reference device executes."""

from shadertrial.pipeline.model import Pipeline, Stage

MODELS = {Stage.COMPUTE: "GLCompute", Stage.VERTEX: "Vertex", Stage.PIXEL: "Fragment"}
"""Each with its execution model."""


def missing_stage(pipeline: Pipeline) -> Stage | None:
    """The first of the pipeline's stages that the device cannot execute."""
    return next((each.stage for each in pipeline.shaders if each.stage not in MODELS), None)
