"""Which WARP and Agility SDK Windows takes, and its advice. Other libraries stand in for Windows' own."""

import ctypes
import sys
from pathlib import Path

import pytest

from shadertrial.devices.d3d12 import device, windows
from shadertrial.devices.protocol import DeviceInfo, NoDeviceError
from shadertrial.toolchain import releases
from shadertrial.toolchain.directories import TOOLCHAIN_VARIABLE

WARP = DeviceInfo(api="DirectX", description="Microsoft Basic Render Driver", software=True)
GPU = DeviceInfo(api="DirectX", description="A GPU")


@pytest.fixture
def bare_windows(monkeypatch, tmp_path):
    monkeypatch.setenv(TOOLCHAIN_VARIABLE, str(tmp_path))
    monkeypatch.delenv(windows.RUNTIME_VARIABLE, raising=False)
    if sys.platform != "win32":
        monkeypatch.setattr(windows, "_system_library", lambda name: ctypes.CDLL(None))


@pytest.mark.usefixtures("bare_windows")
def test_with_nothing_installed_the_advice_gives_the_command():
    runtime = windows.Windows()
    assert runtime.upgrade_advice(WARP).startswith("`shadertrial toolchain install warp` fetches a current WARP")
    assert runtime.upgrade_advice(GPU).startswith("Update its driver; `shadertrial toolchain install warp`")


@pytest.mark.usefixtures("bare_windows")
def test_an_installed_sdk_that_fails_leaves_the_systems_runtime_and_becomes_the_advice():
    releases.AGILITY_SDK.folder.mkdir()
    runtime = windows.Windows()
    assert runtime.sdk_version is None
    assert runtime.upgrade_advice(WARP).startswith("Failed to load the Agility SDK")


@pytest.mark.usefixtures("bare_windows")
def test_a_named_folder_that_fails_is_an_error(monkeypatch, tmp_path):
    monkeypatch.setenv(windows.RUNTIME_VARIABLE, str(tmp_path))
    with pytest.raises(NoDeviceError, match="there is neither"):
        windows.Windows()
    (tmp_path / "D3D12").mkdir()
    (tmp_path / "D3D12" / "D3D12Core.dll").write_text("<html>", "utf-8")
    with pytest.raises(NoDeviceError, match=f"{windows.RUNTIME_VARIABLE}: Failed to load the Agility SDK"):
        windows.Windows()


def describe_with_installed(library, toolchain):
    core = device.load_runtime(library).core
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv(TOOLCHAIN_VARIABLE, str(toolchain))
        patch.setattr(windows, "_system_library", lambda name: ctypes.CDLL(str(library)))
        for release, name in ((releases.WARP, "d3d10warp.dll"), (releases.AGILITY_SDK, "D3D12Core.dll")):
            release.folder.mkdir()
            (release.folder / name).symlink_to(core)
        runtime = windows.Windows()
        return runtime.describe(WARP, None).driver_identity, runtime.upgrade_advice(WARP)


def test_the_installed_warp_and_sdk_are_used_and_are_part_of_the_drivers_identity(in_new_worker, proton, tmp_path):
    identity, advice = in_new_worker(proton, describe_with_installed, Path(proton.argument), tmp_path)
    assert "WARP" in identity
    assert "SDK 6" in identity
    assert windows.RUNTIME_VARIABLE in advice
