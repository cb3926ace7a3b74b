"""A failing test as the makers of repairs see it: its pipeline, its HLSL and its flags, and edits of each."""

import re
from collections.abc import Iterator
from functools import cached_property
from itertools import accumulate

from msgspec.structs import replace

from shadertrial.errors import Error
from shadertrial.pipeline.document import Document
from shadertrial.pipeline.load import load_pipeline
from shadertrial.pipeline.model import Buffer, Pipeline, Resource
from shadertrial.pipeline.values import spelled
from shadertrial.records import ModuleFormat
from shadertrial.repairs.declarations import Declaration, Slot, declarations
from shadertrial.repairs.model import Edit, edited
from shadertrial.repairs.trials import RouteResult, with_text
from shadertrial.routes.builds import TestBuilds
from shadertrial.routes.route import Route
from shadertrial.shaders.reflection import reflect
from shadertrial.suite.comments import with_blank_comments

_PROFILE = re.compile(r"(?m)(?:RUN|DEFINE):.*?[-/]T[ \t]*[a-z]+_(\d_\d+)\b")
_VALUE = re.compile(r"#.*|([^\s,\[\]#]+)")


class NotEditableError(Error):
    """The test does not spell something in a way that can be edited, so the repair at hand is given up."""


class Draft:
    def __init__(self, builds: TestBuilds, route: Route, result: RouteResult) -> None:
        """`result` is how the test fails on `route`."""
        self.builds, self.route, self.result = builds, route, result
        self.subject, self.text = builds.subject, builds.subject.text
        self.line_end = "\r\n" if "\r\n" in self.text else "\n"
        self._line_starts = [0, *accumulate(len(line) + 1 for line in self.text.split("\n"))]

    def edited(self, edits: list[Edit]) -> "Draft":
        """The same failure in the test after these edits, to compile it otherwise."""
        return Draft(with_text(self.builds, edited(self.text, edits)), self.route, self.result) if edits else self

    @cached_property
    def checks(self) -> str:
        """The test's comments, among which are its CHECK lines, or nothing if FileCheck is not run."""
        comments = re.findall(r"(?m)^[ \t]*(?:#|//|;).*", self.text)
        return "\n".join(comments) if any(self.subject.filecheck_calls()) else ""

    # The HLSL and its compiles

    @cached_property
    def code(self) -> str:
        """The test's text with spaces for all but the code of its HLSL parts."""
        code = ""
        for part in self.subject.parts:
            if not part.name.endswith((".yaml", ".yml", ".txt")) and part.name != "end":
                code = code.ljust(self._line_starts[part.line - 1]) + with_blank_comments(part.text)
        return code

    @cached_property
    def declarations(self) -> list[Declaration]:
        return list(declarations(self.code))

    def module(self, format: ModuleFormat, *arguments: str, route: Route | None = None) -> bytes:
        """What the failing compiler, or that of `route`, makes of the failing shader in a format."""
        wanted = replace(route or self.route, format=format).with_arguments(*arguments)
        if not (shader := self.builds.shader(wanted, self.result.line)) or len(shader.offload.modules) != 1:
            raise NotEditableError(f"there is no {format}")
        return shader.offload.modules[0]

    def flags(self, pattern: str) -> list[re.Match[str]]:
        """Each place where a RUN line has a flag, with the space before it."""
        lines = re.finditer(r"(?:RUN|DEFINE):.*", self.text)
        flag = re.compile(rf"[ \t]+[-/](?:{pattern})(?!\S)")
        return [found for line in lines for found in flag.finditer(self.text, *line.span())]

    def add_flag(self, flag: str) -> list[Edit]:
        """Add a flag to each compile, after its profile."""
        return [Edit(found.end(), "", f" {flag}") for found in self._profiles()]

    def remove_flag(self, pattern: str) -> list[Edit]:
        return [Edit(found.start(), found[0], "") for found in self.flags(pattern)]

    def raise_shader_model(self, minor: int) -> list[Edit]:
        """Make each profile that is below shader model 6.`minor` that one."""
        lower = (each for each in self._profiles() if tuple(map(int, each[1].split("_"))) < (6, minor))
        return [Edit(each.start(1), each[1], f"6_{minor}") for each in lower]

    def _profiles(self) -> list[re.Match[str]]:
        if not (found := list(_PROFILE.finditer(self.text))):
            raise NotEditableError("no RUN line names a profile")
        return found

    # The pipeline

    @cached_property
    def pipeline(self) -> Pipeline:
        return load_pipeline(self._yaml, self.subject.test.path)

    def resource_for(self, name: str) -> Resource | None:
        """The resource that is meant for a declaration: its namesake, or else the one at its register."""
        resources = self.pipeline.resources
        if namesake := next((each for each in resources if each.name == name), None):
            return namesake
        declared = next((each for each in self.declarations if each.name == name), None)
        for each in resources if declared else ():
            at = each.directx_binding
            if (
                declared
                and at
                and (each.kind.register_class, Slot(at.register, at.space)) == (declared.letter, declared.register)
            ):
                return each
        return None

    def buffer_for(self, name: str) -> Buffer | None:
        resource = self.resource_for(name)
        return next((each for each in self.pipeline.buffers if resource and each.name == resource.name), None)

    @cached_property
    def strides(self) -> dict[str, int]:
        """The size of the shader's elements, by the name of the pipeline's buffer."""
        wanted = reflect(self.module(self.route.format or ModuleFormat.SPIRV)).resources
        return {buffer.name: each.stride for each in wanted if (buffer := self.buffer_for(each.name))}

    def compared_with(self, name: str) -> list[Buffer]:
        """The buffers that hold the expected values of this one."""
        names = dict.fromkeys(each.expected for each in self.pipeline.results if each.actual == name)
        return [self.pipeline.buffer(each) for each in names if each != name]

    def written(self, *trail: str | int) -> Edit | None:
        """An edit that changes nothing, of the scalar or `[...]` list at a trail of keys. None if there is none."""
        if not (span := self._document.span(*trail)):
            return None
        start, end = (self.offset(line) + column - 1 for line, column in span)
        return Edit(start, self.text[start:end], self.text[start:end])

    def offset(self, line_in_pipeline: int) -> int:
        """Where a line of the pipeline starts in the test's text."""
        if not (line := self.subject.line_map.line_of_contents(self._yaml, line_in_pipeline)):
            raise NotEditableError("the pipeline is not a part of the test")
        return self._line_starts[line - 1]

    def set(self, trail: tuple[str | int, ...], value: object) -> list[Edit]:
        """Give a key another value. There is no edit if it has that one."""
        if not (found := self.written(*trail)):
            raise NotEditableError(f"the pipeline has no `{trail[-1]}`")
        return [replace(found, new=str(value))] if found.old != str(value) else []

    def set_or_add(self, buffer: Buffer, key: str, value: object) -> list[Edit]:
        """Give a buffer's key a value, and write it before `Format` if it is not there."""
        if self.written(*self.trail(buffer, key)):
            return self.set(self.trail(buffer, key), value)
        line, column = self._document.place(*self.trail(buffer, "Format"))
        start = self.offset(line)
        in_block = not self.text[start : start + column - 1].strip(" -")
        gap = self.line_end + " " * (column - 1) if in_block else ", "
        return [Edit(start + column - 1, "", f"{key}: {value}{gap}")]

    def add_before(self, key: str, lines: list[str]) -> list[Edit]:
        """Put lines above a key of the pipeline's top level."""
        line, column = self._document.place(key)
        return [Edit(self.offset(line), "", "".join(" " * (column - 1) + each + self.line_end for each in lines))]

    def trail(self, buffer: Buffer, key: str) -> tuple[str | int, ...]:
        return "Buffers", [each.name for each in self.pipeline.buffers].index(buffer.name), key

    def set_data(self, buffer: Buffer, blocks: list[bytes]) -> list[Edit]:
        """Give a buffer other contents. If their size is the same, only the values that change are touched."""
        old, new = b"".join(buffer.data), b"".join(blocks)
        if old == new:
            return []
        if self.written(*self.trail(buffer, "FillSize")):
            if new != (old * (len(new) // len(old) + 1))[: len(new)]:
                raise NotEditableError("a fill cannot hold these values")
            return self.set(self.trail(buffer, "FillSize"), len(blocks[0]))
        if len(old) != len(new):
            if len(blocks) > 1:
                raise NotEditableError("an array's data is not written anew")
            return self.set(self.trail(buffer, "Data"), f"[ {', '.join(spelled(buffer.format, new))} ]")
        size, places = buffer.format.size, list(self._values(buffer))
        pairs = ((place, slice(index * size, (index + 1) * size)) for index, place in enumerate(places))
        return [replace(place, new=spelled(buffer.format, new[at])[0]) for place, at in pairs if old[at] != new[at]]

    def _values(self, buffer: Buffer) -> Iterator[Edit]:
        data = self.trail(buffer, "Data")
        for trail in [data] if len(buffer.data) == 1 else [(*data, index) for index in range(len(buffer.data))]:
            if not (found := self.written(*trail)):
                raise NotEditableError("the data is not a `[...]` list")
            yield from (Edit(found.start + each.start(), each[1], "") for each in _VALUE.finditer(found.old) if each[1])

    @cached_property
    def _yaml(self) -> bytes:
        for offload in self.builds.build(self.route).attempt.offloads:
            if offload.line == self.result.line:
                return offload.pipeline
        raise NotEditableError("the test does not get as far as the offloader")

    @cached_property
    def _document(self) -> Document:
        return Document(self._yaml, self.subject.test.path)
