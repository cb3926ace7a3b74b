"""Microsoft's releases, from a server on the loopback interface that follows GitHub's and NuGet's documentation.

Its Linux archives hold the default DXC's library in the layout of the real ones. Its Windows files are only text.
"""

import base64
import hashlib
import io
import itertools
import shutil
import subprocess
import tarfile
from pathlib import Path

import pytest

from shadertrial.api import install_release, list_toolchain, remove_toolchain
from shadertrial.compilers import find
from shadertrial.compilers.find import NoCompilerError, find_compiler
from shadertrial.errors import Error
from shadertrial.toolchain import publishers, releases
from shadertrial.toolchain.directories import TOOLCHAIN_VARIABLE
from shadertrial.toolchain.parts import expand_range
from tests.programs import command
from tests.results.readers.samples import zipped
from tests.servers import Server

pytestmark = pytest.mark.skipif(releases.platform() != "linux-x64", reason="the server has a DXC for x86-64 Linux")

RELEASES = "/repos/microsoft/DirectXShaderCompiler/releases"
LINUX = "linux_dxc_2026_07_29.x86_x64.tar.gz"
# Like the real program, it finds its library through its run path. It can only say its version.
PROGRAM = """
#include <dlfcn.h>
#include <stdio.h>
int main(void) { return !dlopen("libdxcompiler.so", RTLD_LAZY) || puts("libdxcompiler.so: 1.8(dev;1-45018c75)") < 0; }
"""


def packed(files):
    """Every file lacks the executable bit. A text stands for a symbolic link."""
    data = io.BytesIO()
    with tarfile.open(fileobj=data, mode="w:gz", compresslevel=0) as archive:
        for name, content in files.items():
            header = tarfile.TarInfo(name)
            if isinstance(content, str):
                header.type, header.linkname, content = tarfile.SYMTYPE, content, b""
            header.size = len(content)
            archive.addfile(header, io.BytesIO(content))
    return data.getvalue()


@pytest.fixture(scope="module")
def files(dxc, tmp_path_factory):
    if not shutil.which("cc") or not dxc.library:
        pytest.skip("needs a C compiler and DXC's library")
    program = tmp_path_factory.mktemp("program") / "dxc"
    build = ["cc", "-xc", "-", "-o", program, "-ldl", "-Wl,--enable-new-dtags,-rpath,$ORIGIN/../lib"]
    subprocess.run(build, input=PROGRAM.encode(), check=True)
    return {"./bin/dxc": program.read_bytes(), "./lib/libdxcompiler.so": Path(dxc.library).read_bytes()}


@pytest.fixture(scope="module")
def archive(files):
    return packed(files)


class Microsoft:
    def __init__(self):
        self.releases, self.documents, self.files, self._numbers = [], {}, {}, itertools.count()
        self.api = Server(self.answer)
        self.storage = Server(lambda path: (200, {}, self.files[path]))
        resource = {"@id": f"{self.api.url}/registration/", "@type": "RegistrationsBaseUrl/3.6.0"}
        self.documents["/v3/index.json"] = {"version": "3.0.0", "resources": [resource]}

    def answer(self, path):
        if path in self.files:
            return 302, {"Location": self.storage.url + path}, b""
        stable = (each for each in self.releases if not each["prerelease"])
        documents = self.documents | {f"{RELEASES}/tags/{each['tag_name']}": each for each in self.releases}
        documents |= {f"{RELEASES}/latest": next(stable, None), f"{RELEASES}?per_page=100&page=1": self.releases}
        return (200, {}, documents[path]) if documents.get(path) is not None else (404, {}, {"message": "Not Found"})

    def upload(self, name, data):
        path = f"/download/{next(self._numbers)}/{name}"
        self.files[path] = data
        return self.api.url + path

    def release(self, version, archives, prerelease=False, **fields):
        assets = [
            {"name": name, "browser_download_url": self.upload(name, data)}
            | {"digest": f"sha256:{hashlib.sha256(data).hexdigest()}"}
            | fields
            for name, data in archives.items()
        ]
        self.releases.insert(0, {"tag_name": f"v{version}", "prerelease": prerelease, "assets": assets})

    def package(self, name, version, data, inlined=True):
        entry = {"@id": f"{self.api.url}/catalog/{name}", "version": version}
        digest = base64.b64encode(hashlib.sha512(data).digest()).decode()
        self.documents[f"/catalog/{name}"] = entry | {"packageHash": digest, "packageHashAlgorithm": "SHA512"}
        leaf = {"catalogEntry": entry, "packageContent": self.upload(f"{name}.nupkg", data)}
        page = {"@id": f"{self.api.url}/page/{name}"}
        whole = self.documents[f"/page/{name}"] = page | {"items": [leaf]}
        self.documents[f"/registration/{name.lower()}/index.json"] = {"items": [whole if inlined else page]}


@pytest.fixture
def home(tmp_path, monkeypatch):
    monkeypatch.setenv(TOOLCHAIN_VARIABLE, str(tmp_path / "home"))
    monkeypatch.setattr(find, "find_program", lambda name: None)
    return tmp_path / "home"


@pytest.fixture
def microsoft(home, monkeypatch):
    fake = Microsoft()
    monkeypatch.setenv(publishers.GITHUB_VARIABLE, fake.api.url)
    monkeypatch.setenv(publishers.NUGET_VARIABLE, f"{fake.api.url}/v3/index.json")
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    yield fake
    for server in (fake.api, fake.storage):
        server.shutdown()
        server.server_close()


def contents(folder):
    return sorted(path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file())


def test_a_release_is_fetched_once_and_then_comes_before_the_default(microsoft, archive, home, capfd, compile_hlsl):
    microsoft.release("1.9.2607", {LINUX: archive, "pdb_2026_07_29.zip": b""})
    assert find_compiler("dxc", Path()).version == find.DEFAULT_DXC_VERSION
    assert microsoft.api.requests == []

    compiler = find_compiler("dxc@1.9.2607", Path())
    assert "This happens once" in capfd.readouterr().err
    assert (compiler.version, compiler.path) == ("1.9.2607", str(home / "release-dxc-1.9.2607/bin/dxc"))
    assert compile_hlsl("[numthreads(1, 1, 1)] void main() {}", compiler=compiler)
    microsoft.api.requests.clear()
    assert find_compiler("dxc", Path()) == find_compiler("dxc@v1.9.2607", Path()) == compiler
    assert microsoft.api.requests == []
    assert find_compiler("dxc@latest", Path()) == compiler
    assert len(microsoft.storage.requests) == 1


def test_install_list_remove(microsoft, archive, home, capfd):
    microsoft.release("1.7.2308", {"linux_dxc_2023_08_14.x86_64.tar.gz": archive}, digest=None)
    microsoft.release("1.9.2607", {LINUX: archive})
    microsoft.release("1.10.2605.2", {LINUX: archive}, prerelease=True)
    install_release("dxc@1.7.2308")
    assert "no digest" in capfd.readouterr().err
    assert find_compiler("dxc", Path()).version == find.DEFAULT_DXC_VERSION
    status, output = command(capfd, "toolchain", "install", "dxc")
    assert (status, f"1.9.2607\nInstalled in {home}" in output) == (0, True)
    assert remove_toolchain("dxc@1.9.2607") == (home / "release-dxc-1.9.2607",)
    assert [package.version for package in list_toolchain() if package.prefix] == ["1.7.2308"]
    assert remove_toolchain() == (home / "release-dxc-1.7.2308",)


def test_only_the_compiler_is_taken_from_an_archive_with_a_top_folder_and_links(microsoft, files, tmp_path):
    inner = {"bin/dxc": "dxc-3.7", "bin/dxc-3.7": files["./bin/dxc"], "lib/libLLVM.a": b"", "../../../out": b""}
    inner["lib/libdxcompiler.so"] = files["./lib/libdxcompiler.so"]
    microsoft.release("1.9.2607", {LINUX: packed({f"linux_dxc/{name}": data for name, data in inner.items()})})
    install_release("dxc")
    folder = "home/release-dxc-1.9.2607"
    assert contents(tmp_path) == ["home/lock", f"{folder}/bin/dxc", f"{folder}/lib/libdxcompiler.so"]
    assert find_compiler("dxc", Path()).command


def test_a_release_keeps_its_own_library_whatever_the_loader_is_told(microsoft, archive, dxc, home, monkeypatch):
    microsoft.release("1.9.2607", {LINUX: archive})
    Path("libdxcompiler.so").symlink_to(dxc.library)
    monkeypatch.setenv("LD_LIBRARY_PATH", str(Path.cwd()))
    assert Path(find_compiler("dxc@1.9.2607", Path()).library).is_relative_to(home)


@pytest.mark.parametrize(
    ("data", "fields", "message"),
    [
        (packed({}), {"digest": "sha256:00"}, "does not match its publisher's digest"),
        (b"<html>", {"digest": None}, "is damaged"),
        (packed({"bin/dxc": bytes(9000)})[:5000], {"digest": None}, "is damaged"),
        (packed({"bin/dxc": "../../elsewhere"}), {}, "is damaged"),
        (packed({"bin/dxc": b""}), {}, "has no lib/libdxcompiler.so"),
        (packed({"bin/dxc": b"", "lib/libdxcompiler.so": b"text"}), {}, "does not load on this system"),
    ],
    ids=["digest", "no archive", "cut short", "link to outside", "incomplete", "unloadable"],
)
def test_a_bad_archive_leaves_nothing(microsoft, home, data, fields, message):
    microsoft.release("1.9.2607", {LINUX: data}, **fields)
    with pytest.raises(Error, match=message):
        install_release("dxc")
    assert [path.name for path in home.iterdir()] == ["lock"]


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("dxc@1.9.2670", "no DXC release 1.9.2670; the most recent are 1.6.2112"),
        ("dxc@1.6.2112", "no archive for this system"),
        ("dxc@1.9", "give a whole version"),
        ("dxc@1.6.2112..latest", "only `bisect`"),
        ("clang", "no part named"),
        ("warp", "Windows only"),
    ],
)
def test_what_cannot_be_had_is_explained(microsoft, name, message):
    microsoft.release("1.6.2112", {"dxc_2021_12_08.zip": b""})
    with pytest.raises(Error, match=message):
        install_release(name)


def test_the_token_goes_only_to_its_own_api(microsoft, archive, monkeypatch):
    microsoft.release("1.9.2607", {LINUX: archive})
    monkeypatch.setenv("GITHUB_TOKEN", "token-for-tests")
    monkeypatch.setenv("GITHUB_API_URL", microsoft.api.url)
    install_release("dxc")
    monkeypatch.setenv("GITHUB_API_URL", microsoft.storage.url)
    install_release("dxc")
    tokens = [token for _, token in microsoft.api.requests + microsoft.storage.requests]
    assert tokens == ["Bearer token-for-tests", None, None, None]


@pytest.mark.parametrize("machine", ["x64", "arm64"])
def test_windows_gets_the_files_of_its_machine(microsoft, monkeypatch, machine):
    def for_each_machine(folder, *names):
        return zipped({f"{folder}/{each}/{name}": each for each in ("x86", "x64", "arm64") for name in names})

    monkeypatch.setattr(releases, "platform", lambda: f"windows-{machine}")
    dxc = for_each_machine("bin", "dxc.exe", "dxcompiler.dll", "dxil.dll")
    microsoft.release("1.9.2607", {LINUX: b"", "pdb_2026_07_29.zip": b"", "dxc_2026_07_29.zip": dxc})
    microsoft.package("Microsoft.Direct3D.WARP", "1.0.19", for_each_machine("build/native/bin", "d3d10warp.dll"))
    sdk = for_each_machine("build/native/bin", "D3D12Core.dll", "d3d12SDKLayers.dll")
    microsoft.package("Microsoft.Direct3D.D3D12", "1.619.5", sdk, inlined=False)
    assert not releases.WARP.installed
    assert not releases.AGILITY_SDK.installed

    folders = install_release("dxc"), install_release("warp"), releases.AGILITY_SDK.folder
    assert folders[1] == releases.WARP.folder
    assert list(map(contents, folders)) == [
        ["dxc.exe", "dxcompiler.dll", "dxil.dll"],
        ["d3d10warp.dll"],
        ["D3D12Core.dll", "d3d12SDKLayers.dll"],
    ]
    assert {path.read_text("utf-8") for folder in folders for path in folder.iterdir()} == {machine}

    assert len(remove_toolchain("warp")) == 2
    microsoft.files = dict.fromkeys(microsoft.files, dxc)
    with pytest.raises(Error, match="does not match its publisher's digest"):
        install_release("warp")


def test_a_range_has_the_releases_for_this_system_in_the_order_of_their_versions(microsoft):
    for version in ("1.10.2701", "1.8.2505.1", "1.8.2405", "1.8.2505", "1.7.2308"):
        microsoft.release(version, {LINUX: b""})
    microsoft.release("1.8.2502", {"dxc_2025_02_20.zip": b""})
    microsoft.release("1.9.2506", {LINUX: b""}, prerelease=True)
    assert expand_range("dxc@1.8.2405..latest") == ["dxc@1.8.2405", "dxc@1.8.2505", "dxc@1.8.2505.1", "dxc@1.10.2701"]
    for spec, message in (("dxc@1.8.2505..1.8.2405", "is no range"), ("dxc@1.8.2502..latest", "no DXC release")):
        with pytest.raises(Error, match=message):
            expand_range(spec)


FAILING = "// RUN: %dxc -T cs_6_0 -spirv -Fo %t.o %s\n[numthreads(1, 1, 1)] void main() { undeclared(); }\n"


def test_bisect_fetches_only_the_releases_that_it_visits(microsoft, archive, capfd):
    for month in range(1, 6):
        microsoft.release(f"1.9.260{month}", {LINUX: archive})
    Path("a.hlsl").write_text(FAILING, "utf-8")
    status, output = command(capfd, "bisect", "a.hlsl", "--compiler", "dxc@1.9.2601..latest")
    assert (status, "First bad:  dxc@1.9.2601" in output) == (0, True)
    assert [each.version for each in releases.installed_dxc()] == ["1.9.2601", "1.9.2602", "1.9.2603", "1.9.2605"]


def test_one_line_gives_the_command_when_the_default_fails_or_is_missing(microsoft, archive, capfd, monkeypatch):
    def hints(text):
        Path("a.hlsl").write_text(text, "utf-8")
        return command(capfd, "run", "a.hlsl")[1].count("`shadertrial toolchain install dxc`")

    assert (hints(FAILING), hints(FAILING.replace("undeclared();", ""))) == (1, 0)
    monkeypatch.setattr(find, "find_spec", lambda name: None)
    with pytest.raises(NoCompilerError, match="`shadertrial toolchain install dxc`"):
        find_compiler("dxc", Path())
    assert microsoft.api.requests == []
    microsoft.release("1.9.2607", {LINUX: archive})
    install_release("dxc")
    assert hints(FAILING) == 0
