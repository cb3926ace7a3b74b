"""What the reducer shrinks, the changes that it makes to it, and what smaller means."""

import re
from collections.abc import Callable, Sequence

from msgspec import Struct
from msgspec.structs import replace

from shadertrial.pipeline.model import Buffer, Expectation, Pipeline
from shadertrial.records import Mismatch

_TOKEN = re.compile(rb"[\w.]*\d[\w.]*|\w+|\S")
_HEAD = re.compile(rb"(?:} )?(?:else|(?:else )?(?:if|for|while) ?\(.*\))")
_INDENT = b"  "


class Source(Struct, frozen=True):
    name: str
    text: bytes


class Check(Struct, frozen=True):
    """The one result rule of a candidate with a wrong value."""

    rule: Expectation
    right: Buffer
    """What the checked buffer should hold."""
    unsure: frozenset[int] = frozenset()
    """If it is a render target, the pixels in which a conforming device may differ."""


class Candidate(Struct, frozen=True, kw_only=True, cache_hash=True):
    sources: tuple[Source, ...]
    entries: frozenset[bytes] = frozenset()
    """The functions that are called from outside."""
    pipeline: Pipeline | None = None
    """The pipeline, without its result rules."""
    check: Check | None = None
    mismatches: tuple[Mismatch, ...] = ()
    """How the device breaks the check."""
    module: bytes | None = None
    """SPIR-V that takes the place of the sources."""

    @property
    def lines(self) -> int:
        return sum(source.text.count(b"\n") for source in self.sources)

    @property
    def tokens(self) -> int:
        return sum(len(_TOKEN.findall(source.text)) for source in self.sources)

    @property
    def data_bytes(self) -> int:
        return sum(buffer.size * len(buffer.data) for buffer in self.pipeline.buffers) if self.pipeline else 0

    @property
    def checked_pipeline(self) -> Pipeline | None:
        if not self.pipeline or not self.check:
            return self.pipeline
        expected = replace(self.check.right, name=self.check.rule.expected, counters=())
        return replace(self.pipeline, buffers=(*self.pipeline.buffers, expected), results=(self.check.rule,))

    def size(self) -> tuple[object, ...]:
        """What each step has to lower, so that the search ends. Its last term prefers `float2` to `float4`."""
        text = b"".join(source.text for source in self.sources)
        return self.tokens, len(text), _pipeline_size(self.pipeline), text


class Splice(Struct, frozen=True):
    source: str
    start: int
    end: int
    text: bytes = b""


class Change(Struct, frozen=True):
    splices: Sequence[Splice] = ()
    adjust: Callable[[Pipeline], Pipeline] | None = None


def changed(case: Candidate, changes: Sequence[Change]) -> Candidate:
    """The candidate with these changes made. Where two splices overlap, the outer one is made."""
    splices = sorted((each for change in changes for each in change.splices), key=lambda each: (each.start, -each.end))
    sources = []
    for source in case.sources:
        own = [each for each in splices if each.source == source.name]
        sources.append(Source(source.name, tidy(spliced(source.text, own))) if own else source)
    pipeline = case.pipeline
    for change in changes:
        pipeline = change.adjust(pipeline) if pipeline and change.adjust else pipeline
    return replace(case, sources=tuple(sources), pipeline=pipeline, check=None, mismatches=())


def spliced(text: bytes, splices: Sequence[Splice]) -> bytes:
    pieces, position = [], 0
    for splice in splices:
        if splice.start >= position:
            pieces += [text[position : splice.start], splice.text]
            position = splice.end
    return b"".join([*pieces, text[position:]])


def tidy(text: bytes) -> bytes:
    """The text without empty lines, and indented by its brackets. Lines are otherwise neither joined nor split."""
    text = re.sub(rb"\{\s+\}", b"{}", re.sub(rb"\\\n[ \t]*\n", b"\n", text))
    lines, depth, hanging = [], 0, 0
    for line in filter(None, map(bytes.strip, text.split(b"\n"))):
        own = depth if line.startswith(b"{") else depth + hanging
        own -= 1 if line.startswith((b"}", b")", b"case ", b"default:")) else 0
        own = 0 if line.startswith(b"#") else own
        hanging = hanging + 1 if _HEAD.fullmatch(line) else 0
        lines.append(_INDENT * own + (line if b'"' in line else b" ".join(line.split())) + b"\n")
        depth += sum(map(line.count, b"{(")) - sum(map(line.count, b"})"))
    return b"".join(lines)


def _pipeline_size(pipeline: Pipeline | None) -> tuple[int, ...]:
    if not pipeline:
        return ()
    blocks = [block for buffer in pipeline.buffers for block in buffer.data]
    resources = sum(1 + len(each.resources) for each in pipeline.descriptor_sets)
    things = resources + len(pipeline.buffers) + len(pipeline.samplers) + len(pipeline.push_constants)
    nonzero = sum(len(block) - block.count(0) for block in blocks)
    return things, sum(pipeline.dispatch.group_count), sum(map(len, blocks)), nonzero
