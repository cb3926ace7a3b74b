"""Reading a `dxc` command line, which `clang-dxc` shares, far enough to know the files that it touches."""

import os
import re
from collections.abc import Sequence
from itertools import islice
from pathlib import Path

from msgspec import Struct

OUTPUT_OPTIONS = ("Fo", "Fc", "Fe", "Fh", "Fd", "Fre", "Frs", "Fsh")

# The two tables follow DXC's HLSLOptions.td. An option that neither lists is taken to stand alone.
_JOINED_OR_SEPARATE = re.compile("Fo|Fc|Fe|Fh|Fd|Fi|MF|Vn|denorm|import-binding-table|D|E|I|T")
_READ_AS_OPTION = re.compile(rf"/({_JOINED_OR_SEPARATE.pattern}|[FO]|force[-_]root|[gs]etprivate|(set|verify)root)")
_VALUE_COUNTS = {
    **dict.fromkeys(("Fre", "Frs", "Fsh", "HV", "auto-binding-space", "binding-table-define", "default-linkage"), 1),
    **dict.fromkeys(("encoding", "exports", "external", "external-fn", "force-rootsig-ver", "force_rootsig_ver"), 1),
    **dict.fromkeys(("getprivate", "ignore-semdef", "memdep-block-scan-limit", "opt-disable", "opt-enable"), 1),
    **dict.fromkeys(("override-semdef", "precise-output", "print-after", "print-before", "rootsig-define"), 1),
    **dict.fromkeys(("select-validator", "setprivate", "setrootsignature", "validator-version"), 1),
    **dict.fromkeys(("verifyrootsignature", "fspv-max-id", "Xclang", "mllvm", "include", "o"), 1),
    **dict.fromkeys(("fvk-b-shift", "fvk-s-shift", "fvk-t-shift", "fvk-u-shift", "opt-select"), 2),
    **dict.fromkeys(
        ("fvk-bind-globals", "fvk-bind-counter-heap", "fvk-bind-resource-heap", "fvk-bind-sampler-heap"), 2
    ),
    **dict.fromkeys(("fvk-bind-register", "vkbr"), 4),
}


class Option(Struct, frozen=True):
    name: str
    """The option's name, without leading dashes or slash but with any `=`. It is empty for an input file."""
    values: tuple[str, ...]
    words: tuple[str, ...]
    """The words of the command line that make up the option."""


class CommandLine(Struct, frozen=True):
    options: tuple[Option, ...]
    given: dict[str, list[str]]
    """The values of all the options of each name."""

    def has(self, *names: str) -> bool:
        return not self.given.keys().isdisjoint(names)

    def values(self, name: str) -> list[str]:
        return self.given.get(name, [])

    def value(self, name: str) -> str:
        """The last value given for an option, or an empty string if it is absent."""
        return (self.values(name) or [""])[-1]

    @property
    def inputs(self) -> list[str]:
        return self.values("")

    @property
    def outputs(self) -> list[str]:
        return [path for name in OUTPUT_OPTIONS if (path := self.value(name))]

    @property
    def wants_text(self) -> bool:
        """Whether DXC gives text in place of a module, as it then does even when the compile fails."""
        return self.has("P", "ast-dump", "ast-dump-implicit", "Odump", "verify", "M", "MD", "MF")

    @property
    def wants_listing(self) -> bool:
        """Whether the module is to be disassembled."""
        return not self.wants_text and (self.has("Fc", "Fh") or not self.has("Fo", "Fd"))


def parse_command_line(arguments: Sequence[str], directory: Path) -> CommandLine:
    """Split a compiler's arguments into options. This never fails: the compiler reports a bad command line."""
    options = []
    words = iter(arguments)
    for word in words:
        name = word.lstrip("-") if word.startswith("-") else word[1:]
        if word == "--":
            options.append(Option(word, (), (word,)))
            options += [Option("", (rest,), (rest,)) for rest in words]
        elif _is_input(word, directory):
            options.append(Option("", (word,), (word,)))
        elif name in _VALUE_COUNTS or _JOINED_OR_SEPARATE.fullmatch(name):
            values = tuple(islice(words, _VALUE_COUNTS.get(name, 1)))
            options.append(Option(name, values, (word, *values)))
        elif joined := _JOINED_OR_SEPARATE.match(name):
            options.append(Option(joined[0], (name[joined.end() :],), (word,)))
        else:
            name, equals, value = name.partition("=")
            options.append(Option(name + equals, (value,) if equals else (), (word,)))
    given: dict[str, list[str]] = {}
    for option in options:
        given.setdefault(option.name, []).extend(option.values)
    return CommandLine(tuple(options), given)


def with_plain_inputs(line: CommandLine) -> tuple[str, ...]:
    """The arguments, with each input file spelled so that no compiler can take it for an option."""
    return tuple(word if option.name else plain_path(word) for option in line.options for word in option.words)


def plain_path(path: str) -> str:
    """Spell a path so that it cannot be read as an option: `/Data/a.hlsl` looks like `/D`, and `/./Data` does not."""
    return f"/.{path}" if _READ_AS_OPTION.match(path) and "/" in path[1:] else path


def _is_input(word: str, directory: Path) -> bool:
    """Whether a word names an input file. `/Zi` is an option, and `/home/a.hlsl` is a file even if it is missing."""
    if not word.startswith("/"):
        return word == "-" or not word.startswith("-")
    if word.startswith(f"{directory}/") or ("/" in word[1:] and not _JOINED_OR_SEPARATE.match(word, 1)):
        return True
    return os.path.isfile(directory / word)  # noqa: PTH113 (false for an overlong name, too)
