"""The files of a dashboard that has no record of them, as version 0.1.0 wrote it."""

import hashlib
import re
from pathlib import Path

from shadertrial.writing import content_digest

_MARKER = b'<meta name="generator" content="shadertrial">'
_NAMED_FOR_CONTENT = re.compile(r"[0-9a-f]{16}\.(?:js|png)")
_ASSET_DIGESTS = {
    "attention.js": "ecef750dc780ad26",
    "grid.js": "f362cc317d5992a0",
    "index.html": "ec98a4832a04269d",
    "main.js": "19c6355c981423b7",
    "parts.js": "f4f8ff37fbd62aca",
    "style.css": "67cf8b6862440239",
    "test.js": "68032785635bbc0e",
}


def unrecorded_files(folder: Path) -> dict[str, str]:
    """The name of each file of such a dashboard, with the digest that it had when it was written."""
    index = folder / "index.html"
    if not (index.is_file() and _MARKER in index.read_bytes()):
        return {}
    files = dict(_ASSET_DIGESTS)
    for path in filter(Path.is_file, folder.glob("data/*")):
        if _is_generated(path):
            files[f"data/{path.name}"] = content_digest(path.read_bytes())
    return files


def _is_generated(path: Path) -> bool:
    if path.name == "overview.js":
        return path.read_bytes().startswith(b"receiveOverview(")
    if not _NAMED_FOR_CONTENT.fullmatch(path.name):
        return False
    # A web bundler names its files in the same way, so a script must also make the dashboard's call.
    content = path.read_bytes()
    is_page_or_image = path.suffix == ".png" or content.startswith(b"receivePages(")
    return is_page_or_image and hashlib.sha256(content).hexdigest().startswith(path.stem)
