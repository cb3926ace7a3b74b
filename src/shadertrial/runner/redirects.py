"""Where a command's streams go: `<`, `>`, `>>`, `2>`, `2>>`, `2>&1` and `&>`."""

from collections.abc import Sequence
from pathlib import Path

from msgspec import Struct

from shadertrial.records import Completed

_NULL_DEVICE = "/dev/null"  # As in lit, this spelling works on Windows too.


class File(Struct, frozen=True):
    path: Path | None
    """The file to write, or None for the null device."""
    append: bool = False


class Redirects(Struct, frozen=True):
    """A command's redirections. An output is a file, or 1 or 2 for the stream that the shell itself provides."""

    stdin: File | None = None
    stdout: File | int = 1
    stderr: File | int = 2

    @classmethod
    def parse(cls, redirects: Sequence[tuple[tuple[str | int, ...], str]], directory: Path) -> "Redirects":
        """Read the redirection operators that lit has parsed, each with its target."""
        stdin = None
        outputs: dict[str | int, File | int] = {1: 1, 2: 2}
        for operator, target in redirects:
            path = None if target == _NULL_DEVICE else directory / target
            match operator:
                case ("<",):
                    stdin = File(path)
                case (">" | ">>" as sign,):
                    outputs[1] = File(path, sign == ">>")
                case (">" | ">>" as sign, 1 | 2 as stream):
                    outputs[stream] = File(path, sign == ">>")
                case (">&", 1 | 2 as stream) if target in ("1", "2"):
                    outputs[stream] = outputs[int(target)]
                case (">&" | "&>",):
                    outputs[1] = outputs[2] = File(path)
                case _:
                    raise ValueError(f"unsupported redirection: {''.join(map(str, reversed(operator)))}{target}")
        return cls(stdin, outputs[1], outputs[2])

    @property
    def merged(self) -> bool:
        return self.stdout == self.stderr

    @property
    def paths(self) -> list[Path]:
        return [each.path for each in (self.stdin, self.stdout, self.stderr) if isinstance(each, File) and each.path]

    def read(self) -> bytes:
        return self.stdin.path.read_bytes() if self.stdin and self.stdin.path else b""

    def write(self, completed: Completed) -> bytes:
        """Deliver the output to its files, and give what is left for the next command of a pipe."""
        # Errors come first where the two meet: a program buffers its output, and not its errors.
        delivered = {self.stderr: completed.stderr}
        delivered[self.stdout] = delivered.get(self.stdout, b"") + completed.stdout
        for target, data in delivered.items():
            if isinstance(target, File) and target.path:
                with target.path.open("ab" if target.append else "wb") as file:
                    file.write(data)
        return delivered.get(1, b"")
