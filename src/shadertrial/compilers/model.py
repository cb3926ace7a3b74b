"""A compiler, and the place where it runs."""

from collections.abc import Callable, Sequence
from typing import Literal, Protocol

from msgspec import Struct

from shadertrial.compilers.stamps import Stamped
from shadertrial.records.command import Completed, Invocation

Family = Literal["DXC", "Clang"]


class Compiler(Struct, frozen=True, kw_only=True):
    """What `find_compiler` found. It has a `command`, a `library` or both."""

    label: str = ""
    family: Family
    """The compiler's family, spelled as its lit feature."""
    version: str = ""
    """Such as `1.8.2405` or `22.1.8`; empty when the compiler does not say."""
    banner: str = ""
    """The line in which the compiler names itself, often with its commit."""
    identity: str = ""
    """A digest of its program, shared libraries and headers. Empty for a wrapper, whose compiler is unknown."""
    command: tuple[str, ...] = ()
    """The program, and the arguments that come before a test's."""
    library: str = ""
    """The DXC library to call in place of the program."""
    validator: str = ""
    """The `dxil` library that goes with it, which signs DXIL."""
    headers: str = ""
    """Clang's folder of built-in headers."""
    files: tuple[Stamped, ...] = ()
    """The files that `identity` is a digest of, with their metadata at that time."""

    @property
    def numeric_version(self) -> tuple[int, ...]:
        return tuple(int(part) for part in self.version.split(".") if part)

    @property
    def path(self) -> str:
        """The file to name to users."""
        return self.command[0] if self.command else self.library


class Host(Protocol):
    """Runs compilers where their crashes and hangs can be survived. Whatever it raises reaches the caller."""

    def call(self, function: Callable[..., Completed | None], /, *arguments: object) -> Completed | None:
        """Call a module-level function in a long-lived process. If that dies, give what a program would have left."""

    def spawn(self, argv: Sequence[str], invocation: Invocation, /) -> Completed:
        """Run `argv` with the invocation's directory, input and environment. A signal gives a negative exit code."""
