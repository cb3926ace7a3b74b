"""Errors that are shown to users as a message, never as a traceback."""

from os import PathLike


class Error(Exception):
    """The command cannot do its job. The message gives the cause and the next step."""


class InputError(Error):
    """Something is wrong at a known place in a user's file."""

    def __init__(
        self, cause: str, path: str | PathLike[str], line: int | None = None, column: int | None = None
    ) -> None:
        super().__init__(cause, path, line, column)
        self.cause, self.path, self.line, self.column = cause, path, line, column

    def __str__(self) -> str:
        place = ":".join(str(part) for part in (self.path, self.line, self.column) if part is not None)
        return f"{place}: {self.cause}"


class UnsupportedError(Error):
    """The input is fine and shadertrial cannot do what it asks: our limit, never a test's failure."""
