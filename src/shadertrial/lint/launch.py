"""One `%offloader` command of a test: its pipeline, and its modules as one compiler made them for one format."""

import re
from functools import cached_property

from msgspec import Struct

from shadertrial.lint.bindings import Binding, bind
from shadertrial.lint.model import Fix
from shadertrial.pipeline.load import Places
from shadertrial.pipeline.model import Pipeline, Resource
from shadertrial.records import Api, ModuleFormat
from shadertrial.repairs.trials import output_judge
from shadertrial.routes.checks import OutputJudge
from shadertrial.routes.images import ImageCheck, image_check
from shadertrial.routes.subject import Subject
from shadertrial.shaders.reflection import Reflection


class Description(Struct, frozen=True, kw_only=True, dict=True):
    """A pipeline, and where in the test each of its keys is written."""

    subject: Subject
    pipeline: Pipeline
    data: bytes
    command_line: int
    printed: bool
    """Whether the test reads what the offloader prints."""

    @cached_property
    def places(self) -> Places:
        return Places(self.data, self.pipeline)

    @cached_property
    def judge(self) -> OutputJudge | None:
        return output_judge(self.subject, self.command_line, self.pipeline)

    @cached_property
    def image(self) -> ImageCheck | None:
        return image_check(self.subject, self.command_line) if "imgdiff" in self.subject.text else None

    def line(self, line_in_pipeline: int) -> int:
        return self.subject.line_map.line_of_contents(self.data, line_in_pipeline) or self.command_line

    def buffer_line(self, name: str, *keys: str) -> int:
        return self.line(self.places.buffer(name, *keys))

    def resource_line(self, resource: Resource, *keys: str) -> int:
        return self.line(self.places.resource(resource, *keys))

    def new_value(self, line: int, key: str, value: object) -> Fix | None:
        """The fix that gives a key another value. There is none if checks on the printed pipeline might notice."""
        found = re.search(rf"\b({key}:[ \t]*)\w+", self.subject.lines[line - 1])
        if not found or (self.printed and re.search(rf"[A-Z]:.*\b{key}:", self.subject.text)):
            return None
        return Fix.replacing(self.subject.lines, line, found[0], f"{found[1]}{value}")


class Launch(Struct, frozen=True, dict=True):
    description: Description
    reflections: tuple[Reflection, ...]
    """The interface of each of the pipeline's shaders."""
    apis: frozenset[Api]
    """The APIs that take these modules and run the test."""
    stands_in: bool = False
    """Whether these are SPIR-V modules of a test whose DXIL is needed and could not be had."""

    @cached_property
    def bindings(self) -> tuple[Binding, ...]:
        return tuple(bind(self.description.pipeline, self.reflections))

    @property
    def is_dxil(self) -> bool:
        return self.reflections[0].format is ModuleFormat.DXIL
