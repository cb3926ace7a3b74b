"""The Python API, as docs/python.md presents it."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from shadertrial import api

ROOT = Path(__file__).parent.parent
GUIDE = (ROOT / "docs" / "python.md").read_text(encoding="utf-8")


@pytest.mark.parametrize("name", api.__all__)
def test_an_export_resolves_and_is_in_the_guide(name):
    assert getattr(api, name).__name__ == name
    assert re.search(rf"[`=]{name}[`(]", GUIDE)


def test_type_checkers_see_the_same_exports():
    source = Path(api.__file__).read_text(encoding="utf-8")
    assert sorted(re.findall(r"import (\w+) as \1$", source, re.MULTILINE)) == sorted(api.__all__)


def test_an_unknown_name_is_an_attribute_error():
    assert not hasattr(api, "no_such_command")


def test_the_example_runs_as_a_script(dxc):
    if dxc.version != "1.8.2405":
        pytest.skip("the example triages a bug of the default DXC")
    shutil.copytree(ROOT / "examples", "examples")
    Path("shadertrial.toml").write_text(f"compilers = ['dxc={dxc.path}']\n", encoding="utf-8")
    Path("example.py").write_text(re.search(r"```python\n(.*?)```", GUIDE, re.DOTALL)[1], encoding="utf-8")

    done = subprocess.run([sys.executable, "-X", "utf8", "example.py"], capture_output=True, encoding="utf-8")

    assert done.returncode == 0, done.stderr
    assert "dot.test dxc/reference PASS" in done.stdout
    assert "unsigned-abs.test dxc/reference XFAIL" in done.stdout
    assert re.search(r"^unsigned-abs.test compiler (confirmed|suspected) ", done.stdout, re.MULTILINE)
    assert "unsigned-abs.test gives wrong values" in done.stdout
