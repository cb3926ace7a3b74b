"""FileCheck's command line."""

import re
from collections.abc import Sequence

from msgspec import Struct

from shadertrial.suite.filecheck.source import CheckSyntaxError

# Of several values, the one that is listed first wins.
_DUMP_WHEN = ("always", "fail", "never")
_DUMP_FILTERS = ("all", "annotation-full", "annotation", "error")
_SWITCHES = frozenset(
    {
        "allow-deprecated-dag-overlap", "allow-empty", "allow-unused-prefixes", "color", "enable-var-scope",
        "ignore-case", "match-full-lines", "strict-whitespace", "v", "vv",
    }
)  # fmt: skip
_VALUED = frozenset(
    {
        "D", "check-prefix", "check-prefixes", "comment-prefixes", "dump-input", "dump-input-context",
        "dump-input-filter", "implicit-check-not", "input-file",
    }
)  # fmt: skip
_TRUTH = dict.fromkeys(("", "1", "true", "True", "TRUE"), True) | dict.fromkeys(("0", "false", "False", "FALSE"), False)
_PREFIX = re.compile("[A-Za-z0-9_-]+")


class UsageError(Exception):
    """An argument that FileCheck does not know."""


class Options(Struct, frozen=True, kw_only=True):
    check_file: str = ""
    input_file: str = "-"
    check_prefixes: tuple[str, ...] = ()
    """None stands for `CHECK`."""
    comment_prefixes: tuple[str, ...] = ("COM", "RUN")
    implicit_check_not: tuple[str, ...] = ()
    definitions: tuple[str, ...] = ()
    allow_dag_overlap: bool = False
    allow_empty: bool = False
    allow_unused_prefixes: bool = False
    enable_var_scope: bool = False
    ignore_case: bool = False
    match_full_lines: bool = False
    strict_whitespace: bool = False
    dump_input: str = "fail"
    dump_all_lines: bool = False
    dump_context: int = 5

    @property
    def prefixes(self) -> tuple[str, ...]:
        return self.check_prefixes or ("CHECK",)


def parse_options(arguments: Sequence[str]) -> Options:
    values, on, files = _scan(arguments)
    if len(files) > 1:
        raise UsageError("Too many positional arguments specified!")
    if not files:
        raise CheckSyntaxError("<check-file> not specified")
    when = _choice(values, "dump-input", _DUMP_WHEN) or "fail"
    shown = _choice(values, "dump-input-filter", _DUMP_FILTERS) or ("all" if when == "always" else "error")
    contexts = values.get("dump-input-context", ["5"])
    if not all(context.isdecimal() for context in contexts):
        raise UsageError("for the --dump-input-context option: value invalid for uint argument!")
    options = Options(
        check_file=files[0],
        input_file=values.get("input-file", ["-"])[-1],
        check_prefixes=(*values.get("check-prefix", ()), *_items(values.get("check-prefixes", ()))),
        comment_prefixes=_items(values.get("comment-prefixes", ["COM,RUN"])),
        implicit_check_not=tuple(values.get("implicit-check-not", ())),
        definitions=tuple(values.get("D", ())),
        allow_dag_overlap="allow-deprecated-dag-overlap" in on,
        allow_empty="allow-empty" in on,
        allow_unused_prefixes="allow-unused-prefixes" in on,
        enable_var_scope="enable-var-scope" in on,
        ignore_case="ignore-case" in on,
        match_full_lines="match-full-lines" in on,
        strict_whitespace="strict-whitespace" in on,
        dump_input=when,
        dump_all_lines=shown == "all",
        dump_context=max(map(int, contexts)),
    )
    _check_prefixes(options)
    return options


def _scan(arguments: Sequence[str]) -> tuple[dict[str, list[str]], set[str], list[str]]:
    """The values of each option, the switches that are on, and the other arguments. One dash is as good as two."""
    values: dict[str, list[str]] = {}
    on: set[str] = set()
    files: list[str] = []
    remaining = iter(arguments)
    for argument in remaining:
        body = argument.removeprefix("-").removeprefix("-")
        name, equals, value = ("D", body[1:], body[1:]) if body.startswith("D") else body.partition("=")
        if argument == "--":
            files += remaining
        elif argument == "-" or not argument.startswith("-"):
            files.append(argument)
        elif name in _SWITCHES and value in _TRUTH:
            on = on | {name} if _TRUTH[value] else on - {name}
        elif name in _VALUED:
            given = value if equals or name == "D" else next(remaining, None)
            if given is None:
                raise UsageError(f"for the --{name} option: requires a value!")
            values.setdefault(name, []).append(given)
        else:
            raise UsageError(f"Unknown command line argument '{argument}'.")
    return values, on, files


def _items(lists: Sequence[str]) -> tuple[str, ...]:
    return tuple(item for text in lists for item in text.split(","))


def _choice(values: dict[str, list[str]], name: str, choices: tuple[str, ...]) -> str | None:
    for value in values.get(name, ()):
        if value not in choices:
            raise UsageError(f"for the --{name} option: Cannot find option named '{value}'!")
    return min(values.get(name, ()), key=choices.index, default=None)


def _check_prefixes(options: Options) -> None:
    seen: set[str] = set()
    for kind, prefixes in (("check", options.prefixes), ("comment", options.comment_prefixes)):
        for prefix in prefixes:
            if not _PREFIX.fullmatch(prefix):
                raise CheckSyntaxError(
                    f"supplied {kind} prefix must contain only alphanumeric characters, hyphens, and underscores: "
                    f"'{prefix}'"
                )
            if prefix in seen:
                raise CheckSyntaxError(
                    f"supplied {kind} prefix must be unique among check and comment prefixes: '{prefix}'"
                )
            seen.add(prefix)
