"""FileCheck's command line."""

import re
from collections.abc import Sequence

from msgspec import Struct

from shadertrial.suite.filecheck.source import CheckSyntaxError
from shadertrial.suite.llvm_options import Option, Tool, UsageError

_DUMP_WHEN = ("always", "fail", "never")  # Of several values, the one that is listed first wins.
_DUMP_FILTERS = ("all", "annotation-full", "annotation", "error")
_PREFIX = re.compile("[A-Za-z0-9_-]+")

_FILECHECK = Tool(
    "FileCheck",
    "match an input against the directives of a file",
    "<check-file>",
    (
        Option("D", "define a variable", "NAME=VALUE", joined=True),
        Option("allow-deprecated-dag-overlap", "let the matches of a DAG group overlap"),
        Option("allow-empty", "accept an empty input"),
        Option("allow-unused-prefixes", "accept a prefix that no directive has"),
        Option("check-prefix", "a prefix of directives, in place of CHECK", "prefix"),
        Option("check-prefixes", "several of them", "list"),
        Option("comment-prefixes", "the prefixes of comments, in place of COM and RUN", "list"),
        Option("dump-input", "when to show the annotated input", "when", _DUMP_WHEN),
        Option("dump-input-context", "how many lines to show around an error", "count"),
        Option("dump-input-filter", "which lines to show", "lines", _DUMP_FILTERS),
        Option("enable-var-scope", "at each label, forget the variables that do not start with $"),
        Option("ignore-case", "match without regard to case"),
        Option("implicit-check-not", "exclude a pattern between all matches", "pattern"),
        Option("input-file", "read this file, not standard input", "file"),
        Option("match-full-lines", "a match must cover its whole line"),
        Option("strict-whitespace", "tell apart runs of spaces and tabs"),
        Option("v", "accepted, and without effect"),
        Option("vv", "accepted, and without effect"),
    ),
    most_files=1,
)


class Options(Struct, frozen=True, kw_only=True):
    check_file: str = ""
    input_file: str = "-"
    check_prefixes: tuple[str, ...] = ()
    """The prefixes that start a directive. None means the default, `CHECK`."""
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
    """Raises `UsageError` where LLVM's parser of options would, and `CheckSyntaxError` where FileCheck itself would."""
    line = _FILECHECK.parse(arguments)
    values, on, files = line.given, line.switches, line.files
    if not files:
        raise CheckSyntaxError("<check-file> not specified")
    when = min(values.get("dump-input", ["fail"]), key=_DUMP_WHEN.index)
    shown = values.get("dump-input-filter", ["all" if when == "always" else "error"])
    contexts = values.get("dump-input-context", ["5"])
    if not all(context.isdecimal() for context in contexts):
        raise UsageError("FileCheck: for the --dump-input-context option: value invalid for uint argument!")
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
        dump_all_lines="all" in shown,
        dump_context=max(map(int, contexts)),
    )
    _check_prefixes(options)
    return options


def _items(lists: Sequence[str]) -> tuple[str, ...]:
    return tuple(item for text in lists for item in text.split(","))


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
