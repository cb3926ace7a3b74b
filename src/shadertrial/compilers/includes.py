"""Every file that a source could make the preprocessor read, found without running it.

The search errs on the safe side. It follows each directive, even one that is commented out or under `#if 0`, into
every folder where either compiler might look, and it notes the places that were empty too.
"""

import codecs
import hashlib
import os
import re
from collections.abc import Sequence

from msgspec import Struct

from shadertrial.suite.files import Files

_MOST_PLACES = 20_000

_GAP = rb"(?:[ \t\f\v\x80-\xff]|/\*(?s:.*?)\*/)*+"
_NAME = rb'(?:"(?P<quoted>[^"\r\n]+)"|<(?P<angled>[^>\r\n]+)>)'
# Each pattern starts with a literal, which lets the engine skip through the text. `#line` counts, since debug
# information holds the text of the file that it names. Looking ahead keeps one match from hiding another.
_DIRECTIVE = rb"(?:include_next|include|import|embed)\b|(?:line)?" + _GAP + rb"\d++(?=" + _GAP + rb'")'
_REFERENCES = (
    re.compile(rb"#(?=" + _GAP + rb"(?:" + _DIRECTIVE + rb")" + _GAP + _NAME + rb"?)"),
    re.compile(rb"__has_(?:include_next|include|embed)\b" + _GAP + rb"\(?" + _GAP + _NAME + rb"?"),
)
_LINE_SPLICE = re.compile(rb"\\[ \t\f\v]*(?:\r\n|\n\r|\n|\r)")
_CLOCK = re.compile(rb"__(?:DATE|TIME|TIMESTAMP)__")
_OWN_PATH = re.compile(rb"__(?:(?:BASE_)?FILE(?:_NAME)?__|builtin_FILE)")


class Sources(Struct, frozen=True):
    digests: dict[str, str]
    """For each path that an include might resolve to, the file's digest, or an empty string if there is none."""
    use_their_paths: bool
    """Whether `__FILE__` or the like appears."""


def scan_sources(
    roots: Sequence[str], folders: Sequence[str], definitions: Sequence[str], files: Files
) -> Sources | None:
    """None when the text does not settle the result: it names an include by a macro, or it reads the clock.

    `roots` are the source and any places that are read without a directive, `folders` the absolute include folders,
    and `definitions` the values of `-D`.
    """
    digests: dict[str, str] = {}
    search, names = dict.fromkeys(folders), dict[str, None]()
    pending, use_their_paths = list(roots), False
    macros = os.fsencode("\n".join(definitions))
    while pending:
        for place in pending:
            text = _read(place, files)
            digests[place] = "" if text is None else hashlib.sha256(text).hexdigest()
            if text is None:
                continue
            text = _plain(text) + b"\n" + macros
            found = _references(text)
            # A null byte is a sign of UTF-16 or UTF-32, in which the patterns would see nothing.
            if found is None or b"\0" in text or _CLOCK.search(text):
                return None
            use_their_paths |= bool(_OWN_PATH.search(text))
            names |= dict.fromkeys(spelling for name in found for spelling in _spellings(name))
            # In Microsoft mode the folder of every file on the include stack is searched.
            search[os.path.dirname(place)] = None  # noqa: PTH120
        if len(search) * len(names) > _MOST_PLACES:
            return None
        places = dict.fromkeys(_join(folder, name) for folder in search for name in names)
        pending = [place for place in places if place not in digests]
    return Sources(digests, use_their_paths) if digests[roots[0]] else None


def named_files(text: bytes) -> list[str] | None:
    """The names in a source's directives. None if a macro stands for one, or the text cannot be searched."""
    if text.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        text = text.decode("utf-16", "replace").encode()
    # Whether trigraphs count depends on the compiler, so both readings are searched.
    readings = dict.fromkeys((_plain(text), _LINE_SPLICE.sub(b"", text)))
    return None if b"\0" in text else _references(b"\n".join(readings))


def _references(text: bytes) -> list[str] | None:
    found = [match["quoted"] or match["angled"] for each in _REFERENCES for match in each.finditer(text)]
    return None if None in found else [os.fsdecode(name) for name in found]


def _plain(text: bytes) -> bytes:
    """Undo line splices, digraphs and trigraphs, any of which could hide a directive."""
    return _LINE_SPLICE.sub(b"", text.replace(b"??/", b"\\")).replace(b"??=", b"#").replace(b"%:", b"#")


def _spellings(name: str) -> tuple[str, ...]:
    """The file names that an include may mean. After an error, Clang retries without the punctuation at its ends."""
    return name, name.replace("\\", "/"), re.sub(r"^[\W_]+|[\W_]+$", "", name)


def _join(folder: str, name: str) -> str:
    """Join a path and resolve `..` and links, so that `../a/b.h` cannot give ever longer names for one folder."""
    path = os.path.join(folder, name)  # noqa: PTH118 (a Path costs more than the read)
    if "./" not in name and ".\\" not in name:
        return path
    head, tail = os.path.split(path)
    return os.path.join(os.path.realpath(head), tail)  # noqa: PTH118


def _read(place: str, files: Files) -> bytes | None:
    if (held := files.held(place)) is not None:
        return held
    if not os.path.isfile(place):  # noqa: PTH113 (a device or a pipe might never end)
        return None
    try:
        with open(place, "rb", buffering=0) as stream:  # noqa: PTH123
            return stream.read()
    except OSError:
        return None
