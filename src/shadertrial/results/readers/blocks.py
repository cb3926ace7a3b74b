"""From a file's text to blocks of whole lines, without colour or `gh`'s prefixes."""

import re
from collections.abc import Iterable, Iterator

from msgspec import Struct

MAX_LINE = 4 << 20

_TIME = r"2\d\d\d-\d\d-\d\dT\d\d:\d\d:\d\d"
# Looser than `_TIME` and quicker, as it runs on every line.
STAMP = r"2...-..-..T..:..:..\.\d++Z ?+"
_STAMPED_LINE = re.compile(rf"\n{STAMP}", re.ASCII)
# A time that a separator follows is a table's cell.
_FIRST_TIME = re.compile(rf"\n({_TIME})\.\d+Z(?![\t,;])", re.ASCII)
_GH_SIGN = re.compile(rf"\t{_TIME}", re.ASCII)  # Much quicker to rule out than the whole prefix.
_GH_PREFIX = re.compile(rf"\n([^\t\n]{{1,300}})\t[^\t\n]{{0,300}}\t(?={_TIME}(?:\.\d{{7}}Z(?!\t)|\S*Z \S))", re.ASCII)
# Newer versions of `gh` spell the escape character out.
_COLOUR = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]")
_SPELLED_COLOUR = re.compile(r"\^\[\[[0-9;]*[mK]")
_OVERPRINTING_RETURN = re.compile(r"\r(?=[^\r\n])")
# Pasted into GitHub, a line number of the Actions web view becomes a link.
_LINE_NUMBER = re.compile(r"\[\d*\]\(https?://[^\s()]{1,300}#step:\d+:\d+\) ?")
_RUN_HEADER = "-- Testing: "


class Block(Struct, frozen=True):
    raw: str
    """Whole lines, each with a line feed *before* it, so that patterns can start with a literal."""
    job: str = ""
    """The job that printed the lines, as `gh run view --log` names it."""
    time: str = ""
    """The timestamp of the first line, or empty if the lines have none. Each run of lit starts a block."""

    def text(self, start: int = 0) -> str:
        """The lines without carriage returns and timestamps. This is slow, so search `raw` first where possible."""
        text = self.raw[start:]
        if "\r" in text:
            text = _OVERPRINTING_RETURN.sub("\n", text).replace("\r", "")
        return _STAMPED_LINE.sub("\n", text) if self.time else text


def blocks_of(pieces: Iterable[str]) -> Iterator[Block]:
    for lines in _whole_lines(pieces):
        for job, text in _by_job(_without_colour(lines)):
            if _FIRST_TIME.search(text):
                yield from (_timed(part, job) for part in _split_before_runs(text))
            else:
                yield Block(_LINE_NUMBER.sub("", text), job)


def _whole_lines(pieces: Iterable[str]) -> Iterator[str]:
    """The text in parts that hold whole lines. The end of a line longer than `MAX_LINE` is dropped."""
    partial = "\n"
    for piece in pieces:
        if "\n" not in piece:
            piece = _OVERPRINTING_RETURN.sub("\n", piece)
        end = piece.rfind("\n")
        if end >= 0:
            yield partial + piece[:end]
            partial = piece[end:]
        elif len(partial) < MAX_LINE:
            partial += piece
    if partial != "\n":
        yield partial


def _without_colour(text: str) -> str:
    if "\x1b" in text:
        text = _COLOUR.sub("", text)
    return _SPELLED_COLOUR.sub("", text) if "^" in text else text


def _by_job(text: str) -> Iterator[tuple[str, str]]:
    position = 0
    while "\t" in text and _GH_SIGN.search(text, position) and (prefix := _GH_PREFIX.search(text, position)):
        if prefix.start() > position:
            yield "", text[position : prefix.start()]
        job = re.escape(prefix[1])
        other = re.compile(rf"\n(?!{job}\t)[^\t\n]+\t[^\t\n]*\t").search(text, prefix.end())
        position = other.start() if other else len(text)
        yield prefix[1], re.sub(rf"\n{job}\t[^\t\n]*\t", "\n", text[prefix.start() : position])
    if position < len(text):
        yield "", text[position:]


def _split_before_runs(text: str) -> Iterator[str]:
    start = header = 0
    while (header := text.find(_RUN_HEADER, header + 1)) >= 0:
        line = text.rfind("\n", start, header)
        if line > start:
            yield text[start:line]
            start = line
    yield text[start:]


def _timed(text: str, job: str) -> Block:
    time = _FIRST_TIME.search(text)
    return Block(text, job, f"{time[1]}Z" if time else "")
