"""Annotations for GitHub Actions, escaped as its "Workflow commands" ask."""

import os
from pathlib import Path

from shadertrial.report.home_paths import without_home
from shadertrial.report.text import printable

_MESSAGE = str.maketrans({"%": "%25", "\r": "%0D", "\n": "%0A"})
_PROPERTY = _MESSAGE | str.maketrans({":": "%3A", ",": "%2C"})


def annotation(level: str, message: str, **properties: str) -> str:
    """The workflow command for one annotation. `level` is `error`, `warning` or `notice`."""
    listed = ",".join(f"{name}={value.translate(_PROPERTY)}" for name, value in properties.items())
    return printable(f"::{level} {listed}::{without_home(message).translate(_MESSAGE)}")


def file_property(path: Path) -> str:
    """GitHub finds a file by its path from the workspace."""
    path, workspace = path.absolute(), Path(os.environ.get("GITHUB_WORKSPACE") or Path.cwd())
    return without_home((path.relative_to(workspace) if path.is_relative_to(workspace) else path).as_posix())
