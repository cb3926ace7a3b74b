"""Checks against the public corpus: `pytest conformance --corpus DIR`."""

from pathlib import Path

import pytest

from shadertrial.compilers.find import find_compiler
from tests.conftest import (  # noqa: F401 (pytest finds fixtures by name)
    _private_cache,
    _private_directory,
    clang,
    compile_hlsl,
    dxc,
    lavapipe,
    llvm_tool,
    toolchain,
)


def pytest_addoption(parser):
    parser.addoption("--corpus", type=Path, metavar="DIR", help="the folder with offload-suite, dxc-suite and expected")
    parser.addoption("--dxc-2607", type=Path, metavar="PROGRAM", help="the dxc program of release 1.9.2607")
    parser.addoption("--dxc-source", type=Path, metavar="DIR", help="a checkout of DXC, for its conformance values")
    parser.addoption("--new-sample", type=int, default=60, metavar="N", help="how many shaders `new` gets; 0 for all")


@pytest.fixture(scope="session")
def corpus(pytestconfig):
    given = pytestconfig.getoption("--corpus", None)
    if given is None:
        pytest.skip("no corpus: give --corpus DIR")
    path = (pytestconfig.invocation_params.dir / given).resolve()
    if not (path / "expected").is_dir():
        pytest.exit(f"{path} is not the corpus: it has no folder named expected", returncode=2)
    return path


@pytest.fixture(scope="session")
def dxc2607(pytestconfig, _private_cache):  # noqa: F811
    given = pytestconfig.getoption("--dxc-2607", None)
    if given is None:
        pytest.skip("no DXC 1.9.2607: give --dxc-2607 PROGRAM")
    return find_compiler(str(given), pytestconfig.invocation_params.dir)


@pytest.fixture(scope="session")
def lavapipe26(lavapipe):  # noqa: F811
    """Each driver's fixture is its manifest, and is named as in the corpus's `expected` files."""
    return lavapipe


@pytest.fixture(scope="session")
def lavapipe22():
    for manifest in Path("/usr/share/vulkan/icd.d").glob("lvp_icd*.json"):
        # A manifest has no version of Mesa, only that of its Vulkan headers: 230 in Mesa 22.3.
        if '.230"' in manifest.read_text(encoding="utf-8"):
            return manifest
    pytest.skip("the system's lavapipe is not 22.3, which only Debian 12 has")


@pytest.fixture(scope="session")
def swiftshader():
    manifest = Path("/usr/lib/chromium/vk_swiftshader_icd.json")
    if not manifest.is_file():
        pytest.skip("SwiftShader is not installed: see scripts/setup-dev")
    return manifest
