"""These install from a channel in a temporary folder, whose packages embed their prefix as the real ones do."""

import hashlib
import io
import json
import os
import subprocess
import sys
import tarfile
from pathlib import Path

import pytest

from shadertrial.cli import main
from shadertrial.toolchain import install, pinned
from shadertrial.toolchain.directories import TOOLCHAIN_VARIABLE
from shadertrial.toolchain.programs import find_program

PLACEHOLDER = "/opt/placeholder"


def write_package(folder, name, version):
    index = {"name": name, "version": version, "build": "0", "build_number": 0, "depends": [], "subdir": "noarch"}
    entry = {"_path": f"{name}.txt", "path_type": "hardlink", "prefix_placeholder": PLACEHOLDER, "file_mode": "text"}
    files = {
        "info/index.json": json.dumps(index),
        "info/paths.json": json.dumps({"paths": [entry], "paths_version": 1}),
        f"{name}.txt": PLACEHOLDER,
    }
    path = folder / f"{name}-{version}-0.tar.bz2"
    with tarfile.open(path, "w:bz2") as archive:
        for member, text in files.items():
            header = tarfile.TarInfo(member)
            header.size = len(text)
            archive.addfile(header, io.BytesIO(text.encode()))
    return path.name, {**index, "size": path.stat().st_size, "sha256": hashlib.sha256(path.read_bytes()).hexdigest()}


@pytest.fixture
def channel(tmp_path, monkeypatch):
    folder = tmp_path / "channel" / "noarch"
    folder.mkdir(parents=True)
    packages = dict(write_package(folder, name, version) for name, version in pinned.PINS.items())
    (folder / "repodata.json").write_text(json.dumps({"packages": packages}), encoding="utf-8")
    monkeypatch.setattr(install, "CHANNEL", folder.parent.as_uri())
    return folder


@pytest.fixture
def home(tmp_path, monkeypatch, channel):
    monkeypatch.setenv(TOOLCHAIN_VARIABLE, str(tmp_path / "home"))
    return tmp_path / "home"


def folders(home):
    return [path.name for path in home.iterdir() if path.is_dir()]


def start_install(prelude=""):
    code = f"import shadertrial.toolchain.install as it; it.CHANNEL = {install.CHANNEL!r}\n{prelude}\n"
    code += "from shadertrial.toolchain import pinned; pinned.ensure()"
    return subprocess.Popen([sys.executable, "-c", code], stderr=subprocess.PIPE)


def test_install_list_remove(home, capsys):
    assert main(["toolchain", "list"]) == 0
    assert "Not installed" in capsys.readouterr().out
    for notices in (1, 0):
        assert main(["toolchain", "install"]) == 0
        output = capsys.readouterr()
        assert output.err.count("Fetching lavapipe") == notices and f"Installed in {home}" in output.out
    prefix = pinned.installed().prefix
    assert Path((prefix / "spirv-tools.txt").read_text(encoding="utf-8")) == prefix
    assert main(["toolchain", "remove"]) == 0
    assert pinned.installed() is None and folders(home) == []


def test_a_failed_download_gives_advice_and_leaves_nothing(home, channel, capsys):
    next(channel.glob("spirv-tools*")).unlink()
    assert main(["toolchain", "install"]) == 2
    assert "run `shadertrial toolchain install`" in capsys.readouterr().err
    assert folders(home) == []


def test_a_finished_download_survives_an_abort_while_python_shuts_down(home, tmp_path, monkeypatch):
    (tmp_path / "sitecustomize.py").write_text("import atexit, os; atexit.register(os.abort)", encoding="utf-8")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)
    assert main(["toolchain", "install"]) == 0
    assert pinned.installed()


def test_an_interruption_leaves_nothing(home, monkeypatch):
    real = subprocess.run

    def interrupted(*arguments, **options):
        real(*arguments, **options)
        raise KeyboardInterrupt

    monkeypatch.setattr(subprocess, "run", interrupted)
    assert main(["toolchain", "install"]) == 130
    assert folders(home) == []


def test_rivals_after_a_killed_install_fetch_once(home):
    killed = start_install("import os, pathlib; pathlib.Path.rename = lambda *_: os._exit(9)")
    killed.communicate()
    assert killed.returncode == 9 and pinned.installed() is None
    rivals = [start_install() for _ in range(2)]
    assert sum(rival.communicate()[1].count(b"Fetching") for rival in rivals) == 1
    assert [rival.returncode for rival in rivals] == [0, 0]
    assert folders(home) == [pinned.PREFIX_NAME]


def test_a_folder_that_cannot_be_made(home, capsys):
    home.touch()
    assert main(["toolchain", "install"]) == 2
    assert TOOLCHAIN_VARIABLE in capsys.readouterr().err


def test_the_real_toolchain(toolchain, monkeypatch):
    driver = json.loads(toolchain.manifest.read_text(encoding="utf-8"))["ICD"]["library_path"]
    assert (toolchain.manifest.parent / driver).is_file()
    layer = json.loads((toolchain.layer_directory / "VkLayer_khronos_validation.json").read_bytes())["layer"]
    assert toolchain.loader.is_file() and (toolchain.layer_directory / layer["library_path"]).is_file()
    monkeypatch.setenv("PATH", os.devnull)
    monkeypatch.delenv("VULKAN_SDK", raising=False)
    assert find_program("spirv-val") == toolchain.tool("spirv-val")
    assert find_program("absent") is None
