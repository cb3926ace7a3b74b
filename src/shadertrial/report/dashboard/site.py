"""The files of the dashboard.

A page opened from disk may not fetch files but may load scripts, so data goes in scripts that each make one call.
"""

import hashlib
import re
import shutil
from collections.abc import Mapping, Sequence
from pathlib import Path

import msgspec

from shadertrial.errors import InputError
from shadertrial.expectations.survey import Standing
from shadertrial.records import Configuration, Verdict
from shadertrial.report.dashboard.overview import overview
from shadertrial.report.dashboard.pages import Pages
from shadertrial.report.tables import one_line
from shadertrial.report.wording import side_by_side

TESTS_PER_FILE = 25

_STATIC = Path(__file__).with_name("static")
_MARKER = b'<meta name="generator" content="shadertrial">'
_GENERATED = re.compile(r"[0-9a-f]{16}\.(?:js|png)")


def write_site(
    folder: Path,
    standings: Sequence[Standing],
    configurations: Sequence[Configuration],
    verdicts: Mapping[str, Sequence[Verdict]],
    problems: Sequence[str],
    title: str,
) -> Path:
    """Write the site, or bring an earlier one up to date. `problems` are the latest run's. Returns the page to open."""
    index, data = folder / "index.html", folder / "data"
    if index.exists() and _MARKER not in index.read_bytes():
        raise InputError("this page is not a dashboard of ours; choose another folder with -o", index)
    data.mkdir(parents=True, exist_ok=True)
    written: set[str] = set()

    def save(content: bytes, suffix: str) -> str:
        """A file is named for its content, so that no cache can mix two builds."""
        name = hashlib.sha256(content).hexdigest()[:16] + suffix
        if name not in written:
            (data / name).write_bytes(content)
            written.add(name)
        return f"data/{name}"

    configurations = side_by_side(configurations)
    names = [configuration.name for configuration in configurations]
    files = []
    for start in range(0, len(standings), TESTS_PER_FILE):
        pages = Pages(names, save)
        for standing in standings[start : start + TESTS_PER_FILE]:
            pages.add(standing, verdicts.get(standing.test, ()))
        files.append(save(_script("receivePages", pages.content()), ".js"))
    content = overview(standings, configurations, verdicts) | {"title": title, "files": files}
    content["problems"] = [one_line(problem) for problem in problems]
    (data / "overview.js").write_bytes(_script("receiveOverview", content | {"testsPerFile": TESTS_PER_FILE}))

    for asset in _STATIC.iterdir():
        shutil.copyfile(asset, folder / asset.name)
    for old in data.iterdir():
        if _GENERATED.fullmatch(old.name) and old.name not in written:
            old.unlink()
    return index


def _script(function: str, content: object) -> bytes:
    # The text is never inside HTML. Escaping `<` keeps it inert even if someone pastes it there.
    return b"%s(%s);\n" % (function.encode(), msgspec.json.encode(content).replace(b"<", rb"\u003c"))
