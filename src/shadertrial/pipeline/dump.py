"""From the model to YAML."""

from shadertrial.pipeline.buffers import BUFFER
from shadertrial.pipeline.layout import lay_out
from shadertrial.pipeline.model import Buffer, Pipeline
from shadertrial.pipeline.schema import PIPELINE


def dump_pipeline(pipeline: Pipeline) -> str:
    """Print the pipeline exactly as upstream's offloader does. That rounds floats, so it cannot be loaded back."""
    return lay_out(PIPELINE.write(pipeline, tidy=False), aligned=True)


def dump_buffer(buffer: Buffer) -> str:
    """One buffer as a document of its own, as the offloader prints it for a failed result."""
    return lay_out(BUFFER.write(buffer, tidy=False), aligned=True)


def write_pipeline(pipeline: Pipeline) -> str:
    """The pipeline as a test's input: without defaults, with fills, and loading back to the same model."""
    return lay_out(PIPELINE.write(pipeline, tidy=True), aligned=False).replace(", \n", ",\n")
