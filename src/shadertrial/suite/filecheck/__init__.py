"""FileCheck, with the directives, options, exit codes and messages of LLVM's. docs/filecheck.md has the differences."""

import os
import shlex
from pathlib import Path

import webencodings

from shadertrial.errors import InputError
from shadertrial.records import Completed, Invocation
from shadertrial.suite.filecheck.diagnostics import explain
from shadertrial.suite.filecheck.options import Options, parse_options
from shadertrial.suite.filecheck.source import CheckSyntaxError, Source, as_bytes, canonical
from shadertrial.suite.filecheck.verifier import Verifier
from shadertrial.suite.llvm_options import UsageError

__all__ = ["Checker", "Options", "main", "parse_options"]

_MISMATCH = 1
_NOT_CHECKED = 2


class Checker:
    """The directives of one text, to be tried on any number of inputs without files or messages."""

    def __init__(self, text: str, options: Options) -> None:
        """Raises `InputError` if a directive is malformed or a prefix has none."""
        self._options = options
        source = _check_source(text, options)
        try:
            self._verifier = Verifier(source, options)
        except CheckSyntaxError as error:
            line = None if error.position is None else source.line_of(error.position)
            raise InputError(error.cause, options.check_file, line) from None

    def accepts(self, text: str) -> bool:
        if not text and not self._options.allow_empty:
            return False
        return not self._verifier.verify(canonical(as_bytes(text), self._options.strict_whitespace))


def main(invocation: Invocation) -> Completed:
    """`FileCheck [OPTIONS] CHECK_FILE`. Exit status: 0 every check holds, 1 one does not, 2 nothing was checked."""
    environment = os.environ if invocation.environment is None else invocation.environment
    try:
        preset = shlex.split(environment["FILECHECK_OPTS"]) if "FILECHECK_OPTS" in environment else []
        options = parse_options([*preset, *invocation.arguments])
    except (UsageError, ValueError) as error:
        return _completed(_MISMATCH, as_bytes(f"{error}\n"))
    except CheckSyntaxError as error:
        return _completed(_NOT_CHECKED, as_bytes(f"error: {error.cause}\n"))
    try:
        return _check(options, invocation)
    except OSError as error:
        return _completed(_NOT_CHECKED, as_bytes(f"Could not open file '{error.filename}': {error.strerror}\n"))
    except UnicodeError as error:
        return _completed(_NOT_CHECKED, as_bytes(f"Could not read check file '{options.check_file}': {error}\n"))


def _check(options: Options, invocation: Invocation) -> Completed:
    text = webencodings.decode(_read(options.check_file, invocation), "utf-8", "surrogateescape")[0]
    checks = _check_source(text, options)
    try:
        verifier = Verifier(checks, options)
    except CheckSyntaxError as error:
        return _completed(_NOT_CHECKED, error.render(checks))

    data = _read(options.input_file, invocation)
    name = "<stdin>" if options.input_file == "-" else as_bytes(options.input_file)
    if not data and not options.allow_empty:
        command = as_bytes(" ".join(invocation.arguments))
        return _completed(
            _NOT_CHECKED, f"FileCheck error: '{name}' is empty.\nFileCheck command line:  FileCheck {command}\n"
        )
    given = Source(name, canonical(data.decode("latin-1"), options.strict_whitespace))
    failures = verifier.verify(given.text)
    return _completed(_MISMATCH if failures else 0, explain(failures, checks, given, options))


def _check_source(text: str, options: Options) -> Source:
    return Source(as_bytes(options.check_file), canonical(as_bytes(text), options.strict_whitespace))


def _read(name: str, invocation: Invocation) -> bytes:
    return invocation.stdin if name == "-" else Path(invocation.directory, name).read_bytes()


def _completed(exit_code: int, message: str) -> Completed:
    return Completed(exit_code, stderr=message.encode("latin-1"))
