"""Command lines as LLVM's tools read them: one dash is as good as two, and a value follows `=` or a space."""

from collections.abc import Sequence

from msgspec import Struct

from shadertrial.errors import Error

_TRUTH = dict.fromkeys(("", "1", "true", "True", "TRUE"), True) | dict.fromkeys(("0", "false", "False", "FALSE"), False)


class UsageError(Error):
    """A command line that the tool does not accept. The message starts with the tool's name."""


class Option(Struct, frozen=True):
    name: str
    help: str
    value: str = ""
    """What the help calls its value. A switch has none."""
    choices: tuple[str, ...] = ()
    joined: bool = False
    """Whether the value follows the name directly, as in `-DNAME`."""


class CommandLine(Struct, frozen=True):
    given: dict[str, list[str]]
    """All the values of each option, in order."""
    switches: frozenset[str]
    files: tuple[str, ...]

    @property
    def values(self) -> dict[str, str]:
        """The last value that each option was given."""
        return {name: values[-1] for name, values in self.given.items()}


_GENERIC = (
    Option("color", "accepted, and without effect"),
    Option("help", "show this help"),
    Option("version", "show the version"),
)


class Tool(Struct, frozen=True):
    name: str
    overview: str
    operands: str
    options: tuple[Option, ...] = ()
    most_files: int | None = None

    def parse(self, arguments: Sequence[str]) -> CommandLine:
        known = {option.name: option for option in (*self.options, *_GENERIC)}
        known["h"] = known["help"]
        given: dict[str, list[str]] = {}
        switches: dict[str, bool] = {}
        files: list[str] = []
        remaining = iter(arguments)
        for argument in remaining:
            body = argument.removeprefix("-").removeprefix("-")
            joined = body[:1] in known and known[body[0]].joined
            name, equals, value = (body[0], "=", body[1:]) if joined else body.partition("=")
            if argument == "--":
                files += remaining
            elif argument == "-" or not argument.startswith("-"):
                files.append(argument)
            elif not (option := known.get(name)):
                raise UsageError(f"{self.name}: Unknown command line argument '{argument}'.  Try: '{self.name} --help'")
            elif option.value:
                given.setdefault(name, []).append(self._checked(option, value if equals else next(remaining, None)))
            elif value in _TRUTH:
                switches[option.name] = _TRUTH[value]
            else:
                raise self._refusal(option, f"'{value}' is invalid value for boolean argument! Try 0 or 1")
        if self.most_files is not None and len(files) > self.most_files:
            raise UsageError(f"{self.name}: Too many positional arguments specified!  Try: '{self.name} --help'")
        return CommandLine(given, frozenset(name for name, on in switches.items() if on), tuple(files))

    def help(self) -> str:
        usage = f"USAGE: {self.name} [options] {self.operands}".rstrip()
        lines = [f"OVERVIEW: {self.overview}", "", usage, "", "OPTIONS:"]
        for option in (*self.options, *_GENERIC):
            value = f" <{'|'.join(option.choices) or option.value}>" if option.value else ""
            lines.append(f"  {_flag(option) + value:<26} - {option.help}")
        return "\n".join(lines) + "\n"

    def _checked(self, option: Option, value: str | None) -> str:
        if value is None:
            raise self._refusal(option, "requires a value!")
        if option.choices and value not in option.choices:
            raise self._refusal(option, f"Cannot find option named '{value}'!")
        return value

    def _refusal(self, option: Option, cause: str) -> UsageError:
        return UsageError(f"{self.name}: for the {_flag(option)} option: {cause}")


def _flag(option: Option) -> str:
    return ("-" if len(option.name) == 1 else "--") + option.name
