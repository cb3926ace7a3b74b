"""LLVM's `split-file`: each line that matches `^(.|//)--- NAME` starts the file NAME."""

import os
import re
from functools import lru_cache
from pathlib import Path, PureWindowsPath

import webencodings
from msgspec import Struct

from shadertrial.errors import InputError
from shadertrial.records import Completed, Invocation
from shadertrial.suite.files import Files

# LLVM counts bytes, so the comment character is an ASCII one.
# Each match starts at the line feed before its line, since a literal lets the engine skip through the text.
_SEPARATOR = re.compile(r"\n(?://|[\x00-\x09\x0b-\x7f])--- (.*?)(?=(\r?\n|\Z))")


class Part(Struct, frozen=True):
    name: str
    line: int
    """The number, in the whole file, of the part's first line."""
    text: str
    """The part's text, with its original line ends."""


def split(text: str, path: str | Path = "<text>") -> tuple[Part, ...]:
    """The parts in order, none if there is no separator. A bad name is an `InputError` in `path`."""
    text = f"\n{text}"
    separators = list(_SEPARATOR.finditer(text))
    parts: dict[str, Part] = {}
    for index, separator in enumerate(separators):
        name = separator[1]
        line = text.count("\n", 0, separator.end())
        if name in parts:
            raise InputError(f"'{separator[0][1:].rstrip()}' occurs more than once", path, line)
        if fault := _fault_in_name(name):
            raise InputError(fault, path, line)
        end = separators[index + 1].start() + 1 if index + 1 < len(separators) else len(text)
        parts[name] = Part(name, line + 1 if separator[2] else line, text[separator.end(2) : end])
    return tuple(parts.values())


@lru_cache(maxsize=256)
def _fault_in_name(name: str) -> str | None:
    if not name:
        return "empty part name"
    if name != name.strip(" \t\r\v\f"):
        return "part name cannot have leading or trailing space; delete it, as LLVM's split-file refuses it too"
    # Windows has the wider notion of separators and roots, so its reading is safe on every system.
    path = PureWindowsPath(name)
    if path.anchor or ".." in path.parts or not path.parts or "\0" in name:
        return f"part name '{name}' is not that of a file inside the output directory"
    return None


def main(invocation: Invocation, files: Files) -> Completed:
    """`split-file [--leading-lines] FILE DIRECTORY`"""
    leading_lines = False
    names = []
    for argument in invocation.arguments:
        if argument == "-" or not argument.startswith("-"):
            names.append(argument)
        elif argument.lstrip("-") in ("leading-lines", "no-leading-lines"):
            leading_lines = argument.lstrip("-") == "leading-lines"
        else:
            return _failure(f"split-file: Unknown command line argument '{argument}'.")
    if len(names) != 2:
        return _failure("split-file: error: expected an input filename and an output directory")

    source, output = names
    try:
        data = invocation.stdin if source == "-" else files.read(invocation.path(source))
        text: str = webencodings.decode(data, "utf-8", "surrogateescape")[0]
        parts = split(text, source)
        if not parts:
            return _failure(f"split-file: error: {source}: no part separator was found")
        line_end = "\r\n" if "\r\n" in text else "\n"
        _write(parts, files, invocation.path(output), padding=line_end if leading_lines else "")
    except InputError as error:
        return _failure(f"{error.path}:{error.line}: error: {error.cause}")
    except OSError as error:
        return _failure(f"split-file: error: {error.filename}: {error.strerror}")
    except UnicodeError as error:
        return _failure(f"split-file: error: {source}: {error}")
    return Completed()


def _write(parts: tuple[Part, ...], files: Files, directory: str, padding: str) -> None:
    try:
        files.make_folder(directory)
    except FileExistsError:
        Path(directory).unlink()
    for part in parts:
        path = os.path.join(directory, part.name)  # noqa: PTH118
        files.make_folder(os.path.dirname(path))  # noqa: PTH120
        files.write(path, (padding * (part.line - 1) + part.text).encode("utf-8", "surrogateescape"))


def _failure(message: str) -> Completed:
    return Completed(1, stderr=f"{message}\n".encode("utf-8", "surrogateescape"))
