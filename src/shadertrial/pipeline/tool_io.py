"""Files and messages of the built-in `offloader` and `imgdiff`."""

from collections.abc import Iterable

from shadertrial.errors import Error, InputError
from shadertrial.records import Invocation


def read_file(invocation: Invocation, name: str, limit: int) -> bytes:
    """A file that the command line names, of at most `limit` bytes; `-` is standard input."""
    if name == "-":
        return invocation.stdin
    if name in invocation.given and len(invocation.given[name]) <= limit:
        return invocation.given[name]
    path = invocation.directory / name
    try:
        if name in invocation.given or path.stat().st_size > limit:
            raise InputError(f"the file is larger than the limit of {limit >> 20} MiB", name)
        return path.read_bytes()
    except OSError as error:
        raise InputError(error.strerror or "cannot be read", name) from None


def write_file(invocation: Invocation, name: str, parts: Iterable[bytes]) -> bytes:
    """Write a file that the command line names. If the name is `-`, return the bytes for standard output instead."""
    if name == "-":
        return b"".join(parts)
    try:
        with (invocation.directory / name).open("wb") as file:
            file.writelines(parts)
    except FileNotFoundError:
        raise InputError("its folder does not exist", name) from None
    except OSError as error:
        raise InputError(error.strerror or "cannot be written", name) from None
    return b""


def error_text(tool: str, error: Error) -> str:
    """An error as LLVM's tools give one: a diagnostic if it has a place, then the tool's own line."""
    if not isinstance(error, InputError):
        return f"{tool}: error: {error}\n"
    if error.line is None:
        return f"{tool}: error: {error.cause}: '{error.path}'\n"
    return f"{error.path}:{error.line}:{error.column}: error: {error.cause}\n{tool}: error: {error.cause}\n"


def encoded(text: str) -> bytes:
    return text.encode("utf-8", "backslashreplace")
