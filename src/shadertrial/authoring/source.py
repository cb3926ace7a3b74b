"""Finds the shader and its command line in what a user has: HLSL, a lit test, or the text of an issue."""

import re
from collections.abc import Iterator
from pathlib import Path

from shadertrial.authoring.model import Note, Remark, Shader, Wishes
from shadertrial.authoring.variants import Variant, with_type
from shadertrial.compilers.arguments import CommandLine, parse_command_line
from shadertrial.compilers.includes import named_files
from shadertrial.errors import Error, InputError
from shadertrial.pipeline.model import Stage
from shadertrial.runner.readable import Readable
from shadertrial.suite.bare_shader import ENTRY_POINT
from shadertrial.suite.comments import with_blank_comments
from shadertrial.suite.split_file import split
from shadertrial.suite.testfile import TestFile

MOST_SOURCE_CHARACTERS = 1 << 20
NATIVE_16_BIT = "-enable-16bit-types"

_STAGES = {"cs": Stage.COMPUTE, "ps": Stage.PIXEL}
_PROFILE = re.compile(r"([a-z]+)_(\d)_(\d{1,2}|x)")
_COMMAND = re.compile(r"(?<![\w-])[-/]T[ \t]*[a-z]{2,3}_\d_|\bdxc(?:\.exe)?[ \t].*(?<!\S)[-/][A-Za-z]")
_PROSE_FILES = (".md", ".markdown", ".txt", "")
_CODE_LINE = re.compile(
    r"""^[ \t]*+(?:
        \#[ \t]*(?:define|if|pragma|include) | \[\[?\w+(?:::|[ \t]*\()
        | (?:struct|class|cbuffer|template|namespace|enum)\b
        | (?:[\w:]++(?:<[^\n;]{0,80}>)?[ \t]++){1,4} \w++ [ \t]*+  # A type and a name,
          (?: \((?:.*[{};,)]|.*:[ \t]*\w+)? | (?:[=:\[].*)?; ) [ \t]*+$  # and the rest of a function or a variable.
    )""",
    re.MULTILINE | re.VERBOSE,
)
_BRACE = re.compile(r"\{|\};?(?:\s*#\s*endif)*")
_LONGEST_LINE = 4096
_COMPUTE_ENTRY = re.compile(r"(?i)\[\s*numthreads\s*\([^\]]*\]\s*(?:\[[^\]]*\]+\s*)*\w+\s+(\w+)\s*\(")
_PIXEL_ENTRY = re.compile(r"(?i)\b(\w+)\s*\([^(){};]*(?:\)\s*:\s*SV_Target|SV_Target[^(){};]*\))")
_FUNCTION = re.compile(r"\w\s+(\w+)\s*\([^(){};]*\)\s*\{")
_SIXTEEN_BITS = re.compile(r"\b(?:half(?:[1-4](?:x[1-4])?)?\b|float16_t|u?int16_t)")
_KEPT_OPTION = re.compile(
    r"D|HV|O[12]|Zp[rc]|Gis|Gf[ap]|Gec|denorm|f(no-)?finite-math-only|enable-(16bit-types|short-circuit|templates)"
    r"|fspv-(enable-maximal-reconvergence|use-legacy-buffer-matrix-order|reduce-load-size|flatten-resource-arrays)"
)
"""The options that can change what a shader computes, and that suit every route."""
_NEEDLESS_OPTION = re.compile(
    r"|T|E|F[a-z]{1,2}|O[d03]|spirv|fcgl|fspv-target-env=|fvk-use-dx-layout|Vd|Zi|Q\w+|nologo"
)
_PLAIN_WORD = re.compile(r"[\w.,=+-]+", re.ASCII)
_LIT_COMMENT = re.compile(r"(?m)^[ \t]*//[ \t]*(?:RUN|REQUIRES|UNSUPPORTED|XFAIL|(?:RE)?DEFINE|CHECK[\w-]*):.*\n?")


def read_shader(text: str, path: Path, wishes: Wishes, variant: Variant) -> Shader:
    """The shader in a file's text. What `wishes` leave open comes from a command line in the text, or is assumed."""
    if len(text) > MOST_SOURCE_CHARACTERS:
        raise InputError(f"it is longer than the limit of {MOST_SOURCE_CHARACTERS:,} characters", path)
    # A page that is copied from a browser has no-break spaces.
    text = text.replace("\r\n", "\n").replace("\r", "\n").replace("\xa0", " ")
    is_prose = path.suffix.lower() in _PROSE_FILES or re.search(r"(?m)^ {0,3}```", with_blank_comments(text))
    code = _code_in_prose(text, path) if is_prose else _code_in_test(text, path)
    code = with_type(_LIT_COMMENT.sub("", code).strip("\n") + "\n", variant)
    bare, line = with_blank_comments(code), _command_line(text)

    flags, notes = _kept_flags(line)
    flags += _own_flags(wishes.flags)
    profile = wishes.profile or line.value("T")
    stage, minor = _read_profile(profile, path) if profile else (_stage_of(bare, path), 0)
    native = re.search(r"16_t", bare) or ((variant.macro or not line.has("T")) and _SIXTEEN_BITS.search(bare))
    if native and NATIVE_16_BIT not in flags and not (wishes.profile and minor < 2):
        flags.append(NATIVE_16_BIT)
        notes.append(Note(Remark.NATIVE_16_BIT, NATIVE_16_BIT))
    if NATIVE_16_BIT in flags and minor < 2:
        minor = 2
        notes += [Note(Remark.RAISED_PROFILE)] if profile else []
    notes += [] if profile else [Note(Remark.PROFILE)]

    entry = wishes.entry or line.value("E")
    if not wishes.entry and not (entry and re.search(rf"\b{re.escape(entry)}\s*\(", bare)):
        entry = _entry_of(bare, stage)
        notes += [Note(Remark.ENTRY, entry)] if entry != "main" else []
    if not re.fullmatch(r"\w+", entry, re.ASCII):
        raise InputError(f"`{entry}` is not the name of a function", path)
    headers = {} if is_prose else dict(_headers(code, path))
    return Shader(code=code, stage=stage, minor=minor, entry=entry, flags=(*flags,), headers=headers, notes=(*notes,))


def _code_in_prose(text: str, path: Path) -> str:
    """The first block of code that has an entry point. In text without one, the lines that look like HLSL."""
    from markdown_it import MarkdownIt

    fenced = (_code_in_test(each.content, path) for each in MarkdownIt().parse(text) if each.type == "fence")
    for block in (*fenced, _code_in_test(text, path)):
        code = with_blank_comments(block)
        if (entry := ENTRY_POINT.search(code)) and "}" in code[entry.end() :]:
            # A command, a sentence or the compiler's output may share the block.
            first = _CODE_LINE.search(code, endpos=code.find("}", entry.end()) + 1)
            start = min(first.start() if first else len(code), code.rfind("\n", 0, entry.start()) + 1)
            return block[start if code[:start].strip() else 0 : _end_of_code(code, start, entry.end())]
    raise InputError("no compute or pixel shader was found: looked for `[numthreads]` and `SV_Target`", path)


def _end_of_code(code: str, start: int, entry: int) -> int:
    """Where the declarations end, from the one with the entry point on."""
    depth, end = 0, len(code)
    for brace in _BRACE.finditer(code, start):
        depth += 1 if brace[0] == "{" else -1
        if depth == 0 and brace.end() > entry:
            end = brace.end()
            if not _CODE_LINE.match(code[end : end + _LONGEST_LINE].lstrip()):
                break
    return end


def _code_in_test(text: str, path: Path) -> str:
    """The text itself or, in a test that `split-file` takes apart, the part that has an entry point."""
    parts = split(text, path) if "split-file" in text or "--- pipeline" in text else ()
    return next((part.text for part in parts if ENTRY_POINT.search(part.text)), text)


def _command_line(text: str) -> CommandLine:
    """The first compiler command in the text, preferring one for a stage that can be wrapped. It is only read."""
    lines = re.sub(r"[\\^][ \t]*\n(?:.*RUN:)?", " ", text).split("\n")
    pieces = (piece for line in lines if len(line) < _LONGEST_LINE for piece in re.split(r"[`|;&<>]", line))
    commands = [each for each in pieces if _COMMAND.search(each)]
    command = next((each for each in commands if re.search(r"[cp]s_\d_", each)), commands[0] if commands else "")
    words = (word.strip("\"'()").rstrip(".,:") for word in command.split())
    return parse_command_line([word for word in words if word], Path())


def _kept_flags(line: CommandLine) -> tuple[list[str], list[Note]]:
    flags, notes = list[str](), list[Note]()
    for option in line.options:
        words = [f"-{option.words[0][1:].lstrip('-')}", *option.words[1:]]
        if _KEPT_OPTION.fullmatch(option.name) and all(map(_PLAIN_WORD.fullmatch, words)):
            flags += words
        elif not _NEEDLESS_OPTION.fullmatch(option.name) and option.words[0].startswith("-"):
            notes.append(Note(Remark.FLAG_DROPPED, " ".join(option.words)))
    return flags, notes


def _own_flags(flags: tuple[str, ...]) -> tuple[str, ...]:
    if odd := next((each for each in flags if not _PLAIN_WORD.fullmatch(each)), None):
        raise Error(f"{odd!r} cannot stand in a RUN line: a flag may have letters, digits and _ . , = + -")
    return flags


def _read_profile(profile: str, path: Path) -> tuple[Stage, int]:
    if not (found := _PROFILE.fullmatch(profile)):
        raise InputError(f"`{profile}` is not a profile, such as cs_6_0", path)
    if found[1] not in _STAGES:
        raise InputError(f"its profile is {profile}, and only compute and pixel shaders can be wrapped", path)
    return _STAGES[found[1]], int(found[3]) if found[2] == "6" and found[3] != "x" else 0


def _stage_of(code: str, path: Path) -> Stage:
    if not (found := ENTRY_POINT.findall(code)):
        raise InputError("it has neither `[numthreads]` nor `SV_Target`, so it is no compute or pixel shader", path)
    return Stage.COMPUTE if any("numthreads" in each.lower() for each in found) else Stage.PIXEL


def _entry_of(code: str, stage: Stage) -> str:
    """`main` if it can be the one, or else the first function that is marked as one, or else the last function."""
    names = (_COMPUTE_ENTRY if stage is Stage.COMPUTE else _PIXEL_ENTRY).findall(code)
    names = names or _FUNCTION.findall(code)[::-1]
    return "main" if "main" in names or not names else str(names[0])


def _headers(code: str, path: Path) -> Iterator[tuple[str, str]]:
    """The files in and below the shader's folder that it includes. They become parts of the test."""
    folder = path.absolute().parent
    readable, pending, seen = Readable([folder]), [(Path(), code)], set[Path]()
    while pending:
        base, text = pending.pop()
        for name in (base / each.replace("\\", "/") for each in named_files(text.encode()) or ()):
            is_below = not name.anchor and ".." not in name.parts and readable.allows(folder / name)
            if name not in seen and is_below and (folder / name).is_file():
                seen.add(name)
                header = TestFile.alone(folder / name).read_text().replace("\r\n", "\n").rstrip("\n") + "\n"
                pending.append((name.parent, header))
                yield name.as_posix(), header
