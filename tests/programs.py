"""Running the real program, in this process or with a back end that a test provides."""

import os

from shadertrial.cli import main


def command(capture, *arguments):
    """The exit status, and both streams together. `capture` is `capsys` or `capfd`."""
    status = main([str(argument) for argument in arguments])
    return status, "".join(capture.readouterr())


def register_backend(site, scheme, module):
    """Make `--device SCHEME:` mean `module` for a process that has `site` on its path."""
    plugin = site / f"{scheme}-1.dist-info"
    plugin.mkdir(parents=True)
    (plugin / "METADATA").write_text(f"Name: {scheme}\nVersion: 1\n", encoding="utf-8")
    (plugin / "entry_points.txt").write_text(f"[shadertrial.devices]\n{scheme} = {module}\n", encoding="utf-8")


def environment_with_backend(site, scheme, file):
    """For a new process in which `--device SCHEME:` is the module in `file`."""
    register_backend(site, scheme, file.stem)
    search_path = [str(site), str(file.parent), os.environ.get("PYTHONPATH", "")]
    return {**os.environ, "PYTHONPATH": os.pathsep.join(filter(None, search_path)), "PYTHONUTF8": "1"}
