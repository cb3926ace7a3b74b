import os
import pickle
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from shadertrial.compilers import find, stamps
from shadertrial.compilers.find import NoCompilerError, default_dxc, find_compiler, find_compilers
from shadertrial.errors import Error

# Stands in for a build of Clang: a program, a shared library that does the work, and a folder of headers.
CLANG = """
#include <stdio.h>
#include <string.h>
int work(void);
int main(int count, char **words) {
    if (!strcmp(words[count - 1], "--version")) puts("clang version 23.0.0git\\nInstalledDir: ROOT/bin");
    else if (!strcmp(words[count - 1], "-print-resource-dir")) puts("ROOT/resources");
    else printf("%d", work());
}
"""
DXC = """
#include <dlfcn.h>
#include <stdio.h>
int main(void) { dlopen("LIBRARY", RTLD_LAZY); puts("libdxcompiler.so: 1.8(dev;4597-fd7e54bc)"); }
"""


@pytest.fixture(autouse=True)
def _remember_new_files(monkeypatch):
    monkeypatch.setattr(stamps, "SETTLING_NANOSECONDS", 0)


@pytest.fixture
def build_library(cc):
    return lambda folder, n: cc(f"int work(void) {{ return {n}; }}", folder / "libwork.so", "-shared", "-fPIC")


@pytest.fixture
def build(tmp_path, cc, build_library):
    root = tmp_path / "build"
    build_library(root / "lib", 1)
    (root / "resources/include/hlsl").mkdir(parents=True)
    (root / "resources/include/hlsl.h").touch()
    search = f"-Wl,-rpath,{root}/first:{root}/lib"
    cc(CLANG.replace("ROOT", str(root)), root / "bin/clang-dxc", f"-L{root}/lib", "-lwork", search)
    return root


@pytest.fixture
def default():
    try:
        return default_dxc()
    except NoCompilerError as error:
        pytest.skip(str(error))


def test_the_default_dxc(default, monkeypatch):
    monkeypatch.setenv("PATH", "")
    monkeypatch.delenv("VULKAN_SDK", raising=False)
    found = find_compiler("dxc", Path())
    assert (found.label, found.family, found.numeric_version) == ("dxc", "DXC", (1, 8, 2405))
    assert found == pickle.loads(pickle.dumps(found)) == find_compiler(default.library, Path())
    assert "compushady" not in sys.modules


def test_a_default_with_another_hash_is_refused(default, monkeypatch):
    monkeypatch.setattr(find, "DEFAULT_DXC_SHA256", "0" * 64)
    with pytest.raises(Error, match="SHA-256 differs"):
        default_dxc()


def test_another_library(default, shop, tmp_path):
    (tmp_path / "libdxcompiler.so").write_bytes(Path(default.library).read_bytes() + b"\0")
    found = find_compiler("mine=libdxcompiler.so", tmp_path)
    assert (found.label, found.version, found.command) == ("mine", "1.8", ())
    assert found.identity not in ("", default.identity)
    assert shop.module(found, shop.folder()) == shop.module(default, shop.folder())
    (tmp_path / "rebuilt").write_bytes(Path(default.library).read_bytes() + b"\0\0")
    if sys.platform != "win32":
        (tmp_path / "rebuilt").replace(found.library)
        with pytest.raises(Error, match="was rebuilt after this process loaded it"):
            shop.module(find_compiler(found.library, tmp_path), shop.folder())


def test_a_users_dxc_is_preferred_and_called_as_its_library(default, cc, shop, tmp_path, monkeypatch):
    program = cc(DXC.replace("LIBRARY", default.library), tmp_path / "sdk/bin/dxc", "-ldl")
    monkeypatch.setenv("PATH", "")
    monkeypatch.setenv("VULKAN_SDK", str(tmp_path / "sdk"))
    found = find_compiler("dxc", Path())
    assert (found.command, found.library) == ((str(program),), default.library)
    assert shop.module(found, shop.folder()) == shop.module(default, shop.folder())
    assert not shop.host.spawns
    for flags in (["-spirv"], ["-nonsense"], ["-link"]):
        assert b"libdxcompiler.so: 1.8" in shop.run(found, shop.folder(), "-T", "cs_6_0", *flags, "a.hlsl").stdout


def test_clang(clang):
    assert clang.family == "Clang" and clang.identity and clang.numeric_version >= (18,)
    assert any(file.path.endswith("hlsl_intrinsics.h") for file in clang.files)


def test_finding_again_starts_no_process(build, monkeypatch):
    found = find_compiler("bin/clang-dxc", build)
    monkeypatch.delattr(subprocess, "run")
    assert find_compiler("bin/clang-dxc", build) == found
    assert (found.family, found.version) == ("Clang", "23.0.0") and found.identity


def test_identity_follows_libraries_and_headers(build, build_library, shop):
    def output():
        return shop.build(find_compiler("bin/clang-dxc", build), shop.folder()).stdout

    assert (output(), output(), shop.host.compiles) == (b"1", b"1", 1)
    build_library(build / "lib", 2)
    assert output() == b"2"
    build_library(build / "first", 3)
    assert output() == b"3"
    (build / "resources/include/hlsl/new.h").touch()
    assert (output(), shop.host.compiles) == (b"3", 4)
    build_library(build / "first", 3)
    assert (output(), shop.host.compiles) == (b"3", 4)


def test_a_run_line_that_swaps_a_library_is_not_answered_from_the_cache(build, build_library, shop):
    found = find_compiler("bin/clang-dxc", build)
    assert shop.build(found, shop.folder()).stdout == b"1"
    for number in (2, 3):
        environment = {**os.environ, "LD_LIBRARY_PATH": str(build_library(build / "other", number).parent)}
        assert shop.build(found, shop.folder(), environment=environment).stdout == b"%d" % number


def test_a_validator_that_clang_would_run_counts(build, shop):
    found = find_compiler("bin/clang-dxc", build)
    shop.build(found, shop.folder())
    (build / "bin/dxv").touch()
    shop.build(found, shop.folder())
    assert shop.host.compiles == 2


def test_wrappers_have_no_identity(build, script, cc):
    real = build / "bin/clang-dxc"
    native = f'#include <unistd.h>\nint main(int count, char **words) {{ words[0] = "{real}"; execv(*words, words); }}'
    for wrapper in (script("dxc", f'exec "{real}" "$@"'), cc(native, build / "bin/launcher")):
        found = find_compiler(str(wrapper), Path())
        assert (found.family, found.version, found.identity, found.command) == ("Clang", "23.0.0", "", (str(wrapper),))


def test_a_wrapper_without_a_version_is_asked_to_compile(clang, script):
    wrapper = script("mystery", f'[ "$1" = --version ] && exit 1\nexec {" ".join(clang.command)} "$@"')
    assert find_compiler(str(wrapper), Path()).family == "Clang"


def test_a_clang_without_headers_is_named(build, monkeypatch):
    shutil.rmtree(build / "resources")
    (build / "bin/clang-dxc").rename(build / "bin/clang-23")
    monkeypatch.setenv("PATH", str(build / "bin"))
    monkeypatch.delenv("VULKAN_SDK", raising=False)
    with pytest.raises(NoCompilerError, match="clang-23 has no HLSL headers"):
        find_compiler("clang", Path())


def test_a_missing_shared_library_is_named(build):
    shutil.rmtree(build / "lib")
    with pytest.raises(Error, match="libwork"):
        find_compiler("bin/clang-dxc", build)


@pytest.mark.parametrize(
    ("spec", "message"),
    [("absent", "does not exist"), (".", "is a folder"), ("notes.txt", "cannot run"), ("notes.so", "cannot load")],
)
def test_what_is_no_compiler(tmp_path, spec, message):
    for name in ("notes.txt", "notes.so"):
        (tmp_path / name).write_text("text", encoding="utf-8")
    with pytest.raises(Error, match=message):
        find_compiler(spec, tmp_path)


def test_labels_are_unique(dxc):
    labels = [found.label for found in find_compilers([dxc.path, "dxc", f"dxc={dxc.path}"], Path())]
    assert labels == ["dxc-2", "dxc-3", "dxc"]
    with pytest.raises(Error, match="two compilers have the label 'a'"):
        find_compilers(["a=dxc", f"a={dxc.path}"], Path())
