"""Lay out YAML the way LLVM's writer does. Tests run FileCheck over it, so even the line breaks are the format."""

import re
from collections.abc import Iterable, Iterator
from typing import TypeAlias

from msgspec import Struct

_KEY_WIDTH = 16
_WRAP_COLUMN = 70

_PLAIN = re.compile(r"[A-Za-z0-9_^.](?:[-A-Za-z0-9_^., \t]*[-A-Za-z0-9_^.,])?")
_NOT_A_STRING = re.compile(
    r"null|Null|NULL|true|True|TRUE|false|False|FALSE|\.(?:nan|NaN|NAN|inf|Inf|INF)"
    r"|0o[0-7]+|0x[0-9a-fA-F]+|(?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][-+]?[0-9]+)?"
)
_NEEDS_DOUBLE_QUOTES = re.compile(r"[^\t -~]")
_ESCAPED = re.compile('[\x00-\x1f"\\\\\x7f-\xa0\u2028\u2029]')
_ESCAPES = dict(zip('\0\a\b\t\n\v\f\r\x1b"\\\x85\xa0\u2028\u2029', '0abtnvfre"\\N_LP', strict=True))


class Flow(Struct, frozen=True):
    """A sequence that is written between brackets."""

    items: Iterable[str]
    """The items as text, made lazily for a large buffer. One string may hold several, separated by `, `."""
    wraps: bool = True


Written: TypeAlias = "str | Flow | list[Written] | dict[str, Written]"


def quoted(text: str) -> str:
    """The text as a scalar, in quotes only if it needs them."""
    if _PLAIN.fullmatch(text) and not _NOT_A_STRING.fullmatch(text):
        return text
    if _NEEDS_DOUBLE_QUOTES.search(text):
        escaped = _ESCAPED.sub(lambda match: "\\" + _ESCAPES.get(match[0], f"x{ord(match[0]):02X}"), text)
        return f'"{escaped}"'
    return "'" + text.replace("'", "''") + "'"


def lay_out(document: dict[str, Written], *, aligned: bool) -> str:
    """A whole document. `aligned` pads the keys so that their values line up."""
    return "\n".join(["---", *_lines(document, "", "", _KEY_WIDTH if aligned else 0), "...\n"])


def _lines(node: Written, lead: str, indent: str, width: int) -> Iterator[str]:
    """Lay out a node as lines of YAML. `lead` starts the first line, and `indent` the others."""
    if isinstance(node, str):
        yield lead + node
    elif isinstance(node, Flow):
        yield from _flow_lines(node, lead)
    elif not node:
        yield lead + ("[]" if isinstance(node, list) else "{}")
    elif isinstance(node, list):
        for item in node:
            yield from _lines(item, lead + "- ", indent + "  ", width)
            lead = indent
    else:
        for key, value in node.items():
            if type(value) is str:
                yield f"{lead}{(key + ':').ljust(width)} {value}"
            elif isinstance(value, Flow) or not value:
                yield from _lines(value, f"{lead}{(key + ':').ljust(width)} ", indent, width)
            else:
                yield f"{lead}{key}:"
                yield from _lines(value, indent + "  ", indent + "  ", width)
            lead = indent


def _flow_lines(flow: Flow, lead: str) -> Iterator[str]:
    """Wrap a bracketed sequence. A line ends with the first separator that takes it past the wrap column."""
    lead += "[ "
    indent, rest = " " * len(lead), ""
    line = re.compile(f".{{{max(0, _WRAP_COLUMN - len(lead) - 1)},}}?, |.+" if flow.wraps else ".+")
    for item in flow.items:
        *full, rest = line.findall(f"{rest}, {item}" if rest else item)
        if full:
            yield lead + f"\n{indent}".join(full)
            lead = indent
    yield f"{lead}{rest} ]"
