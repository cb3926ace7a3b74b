"""From a pipeline's YAML to its model, and from the model back to places in the YAML."""

from os import PathLike

from shadertrial.pipeline.consistency import check
from shadertrial.pipeline.document import Document
from shadertrial.pipeline.model import Pipeline, Resource
from shadertrial.pipeline.schema import PIPELINE


def load_pipeline(data: bytes, path: str | PathLike[str]) -> Pipeline:
    """Read and check a pipeline. Any fault in it is an `InputError` with the path, line and column."""
    return Document(data, path).read(lambda root: check(PIPELINE.read(root)))


class Places:
    """Lines of a loaded pipeline's YAML, counted from 1. A key that is not written has the line of its entry."""

    def __init__(self, data: bytes, pipeline: Pipeline) -> None:
        self._document, self._pipeline = Document(data, ""), pipeline

    def line(self, *trail: str | int) -> int:
        """The line at the end of a trail of keys and indices, such as `"Results", 0, "ULPT"`."""
        return self._document.place(*trail)[0]

    def buffer(self, name: str, *keys: str) -> int:
        index = [buffer.name for buffer in self._pipeline.buffers].index(name)
        return self.line("Buffers", index, *keys)

    def resource(self, resource: Resource, *keys: str) -> int:
        """The line of one of the pipeline's own resources, in a descriptor set or a root descriptor."""
        for set_index, descriptor_set in enumerate(self._pipeline.descriptor_sets):
            for index, candidate in enumerate(descriptor_set.resources):
                if candidate is resource:
                    return self.line("DescriptorSets", set_index, "Resources", index, *keys)
        index = [parameter.resource for parameter in self._pipeline.root_parameters].index(resource)
        return self.line("RuntimeSettings", "DirectX", "RootParameters", index, "Resource", *keys)
