"""Users' text in GitHub's Markdown, where it has to stay text: no markup, links, images or mentions."""

import re
from collections.abc import Iterable, Sequence, Sized
from functools import lru_cache

from shadertrial.report.home_paths import without_home
from shadertrial.report.tables import one_line
from shadertrial.report.text import printable

MOST_ROWS = 200
# What GitHub would turn into a notification, a link or an emoji even after escaping.
_ACTIVE = r"@[\w-]+|(?:[A-Za-z]{1,9}://|www\.)[^\s`]*|#\d+\b|(?<!\S):[\w+-]+:"
_PROSE = re.compile(
    rf"`([^`]+)`|({_ACTIVE})|([\\`*<>&|~$]|(?<![^\W_])_|_(?![^\W_])|(?<=\])[(:]|^[#+=-]|(?<=\d)[.)](?= ))"
)
_LINKABLE = re.compile(r"https?://[\w.:-]+(?:/[\w./?=&#%:+~-]*)?", re.ASCII)


@lru_cache(maxsize=1 << 12)
def text(words: str) -> str:
    """One line of prose. What it has between backticks stays code."""

    def defuse(match: re.Match[str]) -> str:
        return f"\\{match[3]}" if match[3] else code(match[1] or match[2])

    # Two code spans that touch would read as one longer run of backticks.
    pieces: list[str] = []
    position, line = 0, without_home(one_line(words)).strip()
    for match in _PROSE.finditer(line):
        touching = match.start() == position and pieces and pieces[-1].endswith("`") and not match[3]
        pieces += [line[position : match.start()], " " if touching else "", defuse(match)]
        position = match.end()
    return "".join(pieces) + line[position:]


def code(words: str) -> str:
    line = without_home(one_line(words))
    fence = "`" * (_longest_backticks(line) + 1)
    padding = " " if "`" in line or not line else ""
    return f"{fence}{padding}{line}{padding}{fence}"


def block(lines: str, language: str = "text") -> str:
    fence = "`" * max(3, _longest_backticks(lines) + 1)
    return f"{fence}{language}\n{without_home(printable(lines)).strip(chr(10))}\n{fence}"


def is_linkable(url: str) -> bool:
    return bool(_LINKABLE.fullmatch(url))


def link(label: str, url: str) -> str:
    """A Markdown link, or the label alone if the address is not a plain web address."""
    return f"[{text(label)}]({url})" if is_linkable(url) and not {"[", "]"} & set(label) else text(label)


def bullets(items: Iterable[str]) -> str:
    """A list of items that are already Markdown."""
    return "\n".join(f"- {item}" for item in items)


def more(rows: Sized) -> list[str]:
    """The paragraph that follows a list or table which is cut off at `MOST_ROWS`, if it is."""
    return [f"And {len(rows) - MOST_ROWS:,} more."] if len(rows) > MOST_ROWS else []


def table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    """A table of cells that are already Markdown. Bars are escaped, since they end a cell even within code."""
    lines = [header, ["---"] * len(header), *rows]
    escaped = ([re.sub(r"(?<!\\)\|", r"\\|", cell) if "|" in cell else cell for cell in line] for line in lines)
    return "\n".join(f"| {' | '.join(line)} |" for line in escaped)


def _longest_backticks(words: str) -> int:
    return max(map(len, re.findall("`+", words)), default=0)
