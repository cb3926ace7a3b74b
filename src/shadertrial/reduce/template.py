"""Takes a test apart into the candidate to shrink and the template around it, and puts the two together again."""

import os
import re
from collections.abc import Sequence
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from shadertrial.compilers.arguments import parse_command_line
from shadertrial.errors import InputError
from shadertrial.pipeline.dump import dump_pipeline, write_pipeline
from shadertrial.pipeline.load import load_pipeline
from shadertrial.pipeline.model import Buffer, Pipeline
from shadertrial.records import Step
from shadertrial.reduce.candidate import Candidate, Source, tidy
from shadertrial.routes.checks import without_filecheck
from shadertrial.runner.trial import Attempt, Offload
from shadertrial.suite.comments import without_comments
from shadertrial.suite.directives import ScriptLine, read_directives
from shadertrial.suite.expressions import holds
from shadertrial.suite.split_file import Part, split
from shadertrial.suite.testfile import TestFile
from shadertrial.writing import is_inside

MODULE_FILE = "reduced-spirv.spv"
"""The file beside the test that holds a candidate's module, where it has one in place of sources."""

_GOLDEN = {"goldenimage"}
"""A reduced test compares no image."""
_NEGATION = re.compile(r"^not\s+")
_OWN_FOLDER = re.compile(r"%/?[Sp]\b")


class TestTemplate(Struct, frozen=True, kw_only=True):
    script: tuple[str, ...]
    """The directives that lead to the failure, and no others."""
    folder: Path | None = None
    """The test's own folder, which the script spells out."""
    requires: tuple[str, ...] = ()
    pipeline_name: str = ""
    is_split: bool = True
    """Whether the test has parts for split-file. If not, it is its own HLSL, as DXC's tests are."""
    prints: bool = False
    """Whether the candidate's check is written as CHECK lines, not as a result rule."""

    @property
    def file_name(self) -> str:
        return "reduced.test" if self.is_split else "reduced.hlsl"

    def kept_in(self, place: Path) -> "TestTemplate":
        """The template for a test that is handed over. A whole path would hold only here, and may name the user."""
        if not self.folder or self.folder.resolve().drive != place.resolve().drive:
            return self
        home = Path(os.path.expanduser("~"))  # noqa: PTH111 (does not fail for a user without a home)
        if is_inside(self.folder, home) and not is_inside(place, home):
            return self  # A relative path would name the user too, in a form that reports cannot hide.
        way = Path(os.path.relpath(self.folder.resolve(), place.resolve())).as_posix()
        return replace(self, script=tuple(line.replace(_quoted(self.folder), f'"%S/{way}"') for line in self.script))

    def write(self, case: Candidate, *, conditions: bool = False) -> str:
        directives = [f"REQUIRES: {each}" for each in self.requires if conditions]
        if not self.is_split:
            return "".join(f"// {line}\n" for line in (*directives, *self.script)) + case.sources[0].text.decode()
        parts = [] if case.module else [(source.name, source.text.decode()) for source in case.sources]
        if pipeline := case.pipeline if self.prints else case.checked_pipeline:
            parts.append((self.pipeline_name, write_pipeline(pipeline)))
        by_module = ("RUN: split-file %s %t", f"RUN: %offloader %t/{self.pipeline_name} %S/{MODULE_FILE}")
        directives += by_module if case.module else self.script
        if self.prints and case.pipeline and case.check:
            offloader = max(index for index, line in enumerate(directives) if line.startswith("RUN:"))
            directives[offloader] += " | FileCheck %s"
            directives += _check_lines(case.pipeline, case.check.right)
        body = "".join(f"#--- {name}\n{text}\n" for name, text in (*parts, ("end", "")))
        return body + "".join(f"# {line}\n" for line in directives)


def _check_lines(pipeline: Pipeline, right: Buffer) -> list[str]:
    printed = dump_pipeline(replace(pipeline, buffers=(right,))).partition("\nBuffers:")[2].partition("OutputProps:")[0]
    name, *rest = (" ".join(line.split()) for line in printed.strip().splitlines())
    return [f"CHECK: {name}{{{{$}}}}", *(f"CHECK-NEXT: {line}" for line in rest)]


def take_apart(test: TestFile, attempt: Attempt, features: frozenset[str]) -> tuple[TestTemplate, Candidate]:
    """Only what led to the failure is kept: no check, no other compile, and no pipeline if a compile failed."""
    text, directives = test.read_text(), read_directives(test)
    offload = attempt.offloads[-1] if attempt.offloads and attempt.outcome.step is not Step.COMPILE else None
    compiles = [
        each
        for each in attempt.compilations
        if (each.module in offload.modules if offload else each.line == attempt.outcome.line)
    ]
    needed = {each.line for each in compiles} | {each.line for each in attempt.steps if each.step is Step.SPLIT}
    needed |= {offload.line} if offload else set()
    kept = [each for each in directives.script if each.line in needed or each.keyword != "RUN:"]
    is_split = any(each.step is Step.SPLIT for each in attempt.steps)
    commands = [parse_command_line(each.arguments, attempt.scratch) for each in compiles]
    inputs = [Path(name) for command in commands for name in command.inputs]

    parts = split(text, test.path) if is_split else ()
    sources = _sources(parts, inputs)
    if not is_split and test.path in inputs:
        sources = [_source(test.path.name, text)]
    if not sources:
        raise InputError("there is nothing to shrink: the failing shader's HLSL is not in the test file", test.path)
    outer_includes = not is_split and re.search(r'#\s*include\s*"', text)
    template = TestTemplate(
        script=tuple(_directive(each, test.path.parent, include=bool(outer_includes)) for each in kept),
        folder=test.path.parent,
        requires=tuple(each.expression for each in directives.requires if holds(each.expression, features - _GOLDEN)),
        pipeline_name=_pipeline_name(test, parts, offload) if offload else "",
        is_split=is_split,
    )
    pipeline = load_pipeline(offload.pipeline, test.path) if offload else None
    entries = {command.value("E") or "main" for command in commands if not command.value("T").startswith("lib")}
    entries |= {shader.entry for shader in pipeline.shaders} if pipeline else set()
    case = Candidate(sources=tuple(sources), entries=frozenset(map(str.encode, entries)))
    return template, replace(case, pipeline=replace(pipeline, results=())) if pipeline else case


def _source(name: str, text: str) -> Source:
    return Source(name, tidy(without_comments(text.replace("\r\n", "\n")).encode()))


def _sources(parts: Sequence[Part], inputs: Sequence[Path]) -> list[Source]:
    """The parts that are compiled, and those that they name."""
    kept = [part for part in parts if any(path.as_posix().endswith(f"/{part.name}") for path in inputs)]
    for part in kept:  # It grows as includes are found.
        included = {Path(name).name for name in re.findall(r'#\s*include\s*["<]([^">]+)', part.text)}
        kept += [other for other in parts if other not in kept and Path(other.name).name in included]
    return [_source(part.name, part.text) for part in kept]


def _pipeline_name(test: TestFile, parts: Sequence[Part], offload: Offload) -> str:
    for part in parts:
        if offload.pipeline_path.as_posix().endswith(f"/{part.name}"):
            return part.name
    raise InputError("the pipeline has to be a part of the test file to be reduced with it", test.path, offload.line)


def _directive(line: ScriptLine, folder: Path, *, include: bool) -> str:
    """Candidates are written elsewhere, so the test's own folder is spelled out."""
    text = _NEGATION.sub("", without_filecheck(line.text)) if line.keyword == "RUN:" else line.text
    text = text.replace("%s", "%s -I %S") if include else text
    return f"{line.keyword} " + _OWN_FOLDER.sub(lambda _: _quoted(folder), text)


def _quoted(folder: Path) -> str:
    return f'"{folder.as_posix()}"'
