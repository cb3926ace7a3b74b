"""Result files: the JSON Lines that `run --json` writes, and that carry results from one machine to another.

There is one line for each test and configuration: the fields of a `Result` that are set, with the id of its `run` and
its `shard`. The first line of each run also has `about`, which describes the run and says how many lines it has.
"""

import hashlib
import io
import os
from collections.abc import Iterable, Iterator
from pathlib import Path

import msgspec
from msgspec import Struct
from msgspec.structs import asdict, replace

from shadertrial.errors import InputError
from shadertrial.records import Configuration, Result, Run
from shadertrial.results.suites import named_from, root_of
from shadertrial.results.timeline import Column

FORMAT = 1

MOST_MODULE_BYTES = 1 << 20
"""The most that one line carries of the modules that failed, as they are packed."""
MOST_MODULE_BYTES_IN_FILE = 16 << 20


class About(Struct, frozen=True):
    format: int
    results: int
    run: Run


class Line(Result, frozen=True, kw_only=True, omit_defaults=True):
    run: str = ""
    shard: tuple[int, int] | None = None
    about: About | None = None


class _Place(Struct):
    """What a line has besides its result."""

    run: str = ""
    shard: tuple[int, int] | None = None
    about: About | None = None


_decode_place, _decode_result = msgspec.json.Decoder(_Place).decode, msgspec.json.Decoder(Result).decode


class _Version(Struct):
    format: int


class _AnyLine(Struct):
    """The part of a line that is the same in every version of the format."""

    about: _Version | None = None


class _Part(Struct):
    """The lines of one run, while they are gathered."""

    about: About | None
    results: list[Result]


def to_lines(columns: Iterable[Column]) -> Iterator[Line]:
    """The records to encode, one to a line."""
    columns = list(columns)
    left_out = _too_large([result for column in columns for result in column.results if result.offloads])
    for column in columns:
        about: About | None = About(FORMAT, len(column.results), column.run)
        for result in column.results:
            fields = asdict(result)
            if (result.test, result.configuration) in left_out:
                del fields["offloads"]
            yield Line(**fields, run=column.run.id, shard=column.run.shard, about=about)
            about = None


def _too_large(failures: Iterable[Result]) -> set[tuple[str, str]]:
    """The cells whose modules a file has no room for. Unexpected failures get it first, and then the smallest."""
    room, left_out = MOST_MODULE_BYTES_IN_FILE, set()
    for each in sorted(failures, key=lambda result: (not result.status.unexpected, len(result.offloads))):
        if len(each.offloads) <= min(room, MOST_MODULE_BYTES):
            room -= len(each.offloads)
        else:
            left_out.add((each.test, each.configuration))
    return left_out


class ResultFile(Struct, frozen=True):
    columns: tuple[Column, ...]
    incomplete: tuple[str, ...]
    """A sentence for each run that has more or fewer lines than it says, as when the file was cut short."""


def read_results(pieces: Iterable[str], path: str | Path) -> ResultFile:
    """Rebuild the runs of a result file, or of several end to end. Its lines may have been sorted or filtered."""
    parts: dict[tuple[str, str, tuple[int, int] | None], list[_Part]] = {}
    for number, written in enumerate(io.StringIO("".join(pieces), newline=None), 1):
        if not (text := written.lstrip("\ufeff").strip()) or text.startswith("```"):
            continue
        line, result = _decode(text, path, number)
        namesakes = parts.setdefault((line.run, result.configuration, line.shard), [_Part(None, [])])
        if line.about and namesakes[-1].about:
            namesakes.append(_Part(None, []))
        part = namesakes[-1]
        part.about = part.about or line.about
        part.results.append(result)

    columns, incomplete = [], []
    for (run_id, name, shard), namesakes in parts.items():
        for part in namesakes:
            if part.about is None:
                run = Run(id=run_id or _digest(part), configuration=Configuration(name=name), shard=shard)
                incomplete.append(f"{path} lacks the line that describes the run of {name}")
            else:
                run = replace(part.about.run, configuration=replace(part.about.run.configuration, name=name))
                if len(part.results) != part.about.results:
                    incomplete.append(f"{path} has {len(part.results)} of the {part.about.results} results of {name}")
            if part.results and not run.suite_root:
                run = replace(run, suite_root=root_of(part.results[0].test, part.results[0].path))
            columns.append(Column(run, list(map(_in_this_home, named_from(run.suite_root, part.results)))))
    return ResultFile(tuple(columns), tuple(incomplete))


def _in_this_home(result: Result) -> Result:
    is_shortened = result.path.startswith("~")
    return replace(result, path=os.path.expanduser(result.path)) if is_shortened else result  # noqa: PTH111 (never raises)


def _decode(text: str, path: str | Path, number: int) -> tuple[_Place, Result]:
    try:
        if '"about"' in text and (about := msgspec.json.decode(text, type=_AnyLine).about) and about.format != FORMAT:
            cause = f"the results have format {about.format} and this shadertrial reads format {FORMAT}; upgrade it"
            raise InputError(cause, path, number)
        return _decode_place(text), _decode_result(text)
    except (msgspec.DecodeError, RecursionError) as error:
        raise InputError(f"not a line of `shadertrial run --json`: {error}", path, number) from None


def _digest(part: _Part) -> str:
    """An id for lines that have none, so that ingesting them twice changes nothing."""
    return hashlib.sha256(msgspec.json.encode(part.results)).hexdigest()[:12]
