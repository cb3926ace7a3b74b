import sys

import pytest


@pytest.fixture
def program(tmp_path):
    """`program(name, source)` makes a program of Python source in the folder `bin`, and gives its path."""
    folder = tmp_path / "bin"
    folder.mkdir()

    def write(name, source):
        script = tmp_path / f"{name}.py"
        script.write_text(source, encoding="utf-8")
        if sys.platform == "win32":
            path, text = folder / f"{name}.cmd", f'@"{sys.executable}" "{script}" %*\n'
        else:
            path, text = folder / name, f'#!/bin/sh\nexec "{sys.executable}" "{script}" "$@"\n'
        path.write_text(text, encoding="utf-8")
        path.chmod(0o755)
        return path

    return write
