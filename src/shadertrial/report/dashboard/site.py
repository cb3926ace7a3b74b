"""The files of the dashboard.

A page opened from disk may not fetch files but may load scripts, so data goes in scripts that each make one call.
"""

import hashlib
from collections.abc import Mapping, Sequence
from pathlib import Path

import msgspec

from shadertrial.expectations.survey import Standing
from shadertrial.records import Configuration, Verdict
from shadertrial.report.dashboard.overview import overview
from shadertrial.report.dashboard.pages import Pages
from shadertrial.report.dashboard.released import unrecorded_files
from shadertrial.report.home_paths import may_name_home, without_homes
from shadertrial.report.tables import one_line
from shadertrial.report.wording import side_by_side
from shadertrial.writing import OutputFolder

TESTS_PER_FILE = 25

_STATIC = Path(__file__).with_name("static")


def write_site(
    folder: Path,
    standings: Sequence[Standing],
    configurations: Sequence[Configuration],
    verdicts: Mapping[str, Sequence[Verdict]],
    problems: Sequence[str],
    title: str,
) -> Path:
    """Write the site, or bring an earlier one up to date. `problems` are the latest run's. Returns the page to open."""
    output = OutputFolder(folder, unrecorded=unrecorded_files)
    contents: dict[str, bytes] = {}

    def save(content: bytes, suffix: str) -> str:
        """A file is named for its content, so that no cache can mix two builds."""
        name = f"data/{hashlib.sha256(content).hexdigest()[:16]}{suffix}"
        contents[name] = content
        return name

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
    content["build"] = hashlib.sha256(msgspec.json.encode(content)).hexdigest()[:16]
    contents["data/overview.js"] = _script("receiveOverview", content | {"testsPerFile": TESTS_PER_FILE})
    output.write(contents | {asset.name: asset.read_bytes() for asset in sorted(_STATIC.iterdir())})
    output.remove_stale()
    return folder / "index.html"


def _script(function: str, content: object) -> bytes:
    encoded = msgspec.json.encode(content)
    if may_name_home(encoded.decode()):  # Visiting every value is slow.
        encoded = msgspec.json.encode(without_homes(msgspec.json.decode(encoded)))
    # The text is never inside HTML. Escaping `<` keeps it inert even if someone pastes it there.
    return b"%s(%s);\n" % (function.encode(), encoded.replace(b"<", rb"\u003c"))
