import os

import psutil
import pytest

from shadertrial.compilers import dxc_library
from shadertrial.compilers.streams import diverted, overheard
from shadertrial.errors import UnsupportedError

SPIRV_MAGIC = b"\x03\x02\x23\x07"


def test_modules(shop, dxc):
    folder = shop.folder()
    assert shop.module(dxc, folder).startswith(SPIRV_MAGIC)
    completed = shop.run(dxc, folder, "/T", "cs_6_0", "/Fob.o", "/nologo", "a.hlsl")
    assert (completed.exit_code, completed.stdout) == (0, b"")
    assert (folder / "b.o").read_bytes().startswith(b"DXBC")


@pytest.mark.parametrize(("flags", "text"), [(["-spirv"], b"OpEntryPoint GLCompute %main"), ([], b"dx.op.bufferStore")])
def test_listings(shop, dxc, flags, text):
    folder = shop.folder()
    listing = shop.run(dxc, folder, *flags, "-T", "cs_6_0", "a.hlsl").stdout
    assert text in listing and b"\0" not in listing
    completed = shop.run(dxc, folder, *flags, "-T", "cs_6_0", "-Fc", "a.s", "-Fh", "a.h", "-Vn", "blob", "a.hlsl")
    assert completed.stdout == b""
    assert (folder / "a.s").read_bytes() == listing
    assert b"const unsigned char blob[] = {\n  0x" in (folder / "a.h").read_bytes()


def test_dumpbin_and_further_outputs(shop, dxc):
    folder = shop.folder()
    flags = "-T cs_6_0 -Zi -Fd a.pdb -Fre a.re -Fsh a.sh -Fo a.o a.hlsl"
    assert shop.run(dxc, folder, *flags.split()).exit_code == 0
    assert all((folder / name).stat().st_size for name in ("a.pdb", "a.re", "a.sh"))
    assert b"define void @main()" in shop.run(dxc, folder, "-dumpbin", "a.o").stdout
    assert shop.run(dxc, folder, "-dumpbin", "a.hlsl").exit_code == 1


def test_diagnostics(shop, dxc):
    folder = shop.folder("")
    completed = shop.build(dxc, folder)
    assert completed.exit_code == 1 and not (folder / "a.o").exists()
    assert b"a.hlsl:3:46: error: use of undeclared identifier 'VALUE'" in completed.stderr
    assert shop.build(dxc, folder, "-Fe", "errors").stderr == b""
    assert (folder / "errors").read_bytes() == completed.stderr


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        ("-T cs_6_0 absent.hlsl", b"absent.hlsl"),
        ("-T cs_6_0", b"input file argument is missing"),
        ("-T cs_6_0 -nonsense a.hlsl", b"-nonsense"),
        ("-T cs_6_0 -Fo absent/a.o a.hlsl", b"a.o"),
    ],
)
def test_bad_command_lines(shop, dxc, arguments, complaint):
    completed = shop.run(dxc, shop.folder(), *arguments.split())
    assert completed.exit_code == 1 and complaint in completed.stderr


def test_what_only_the_program_does_is_our_limit(shop, dxc):
    with pytest.raises(UnsupportedError, match="-link needs the `dxc` program"):
        shop.run(dxc, shop.folder(), "-link", "a.o")


@pytest.mark.parametrize(("arguments", "output"), [("-P -Fi b.i", "b.i"), ("-P b.i", "b.i"), ("-P", "a.i")])
def test_preprocessing(shop, dxc, arguments, output):
    folder = shop.folder("")
    assert shop.run(dxc, folder, "-DVALUE=41", *arguments.split(), "a.hlsl").exit_code == 0
    assert b"Out[0] = 41;" in (folder / output).read_bytes()


def test_includes_start_at_the_source_then_the_include_folders(shop, dxc):
    files = {"sub/b.hlsl": '#include "near.h"\n#include "../a.hlsl"', "sub/near.h": "#include <far.h>"}
    folder = shop.folder("", {**files, "inc/far.h": "#define VALUE 7"})
    assert b"%int_7" in shop.run(dxc, folder, "-spirv", "-T", "cs_6_0", "-I", "inc", "sub/b.hlsl").stdout


def test_an_old_profile_is_promoted(shop, dxc):
    completed = shop.run(dxc, shop.folder(), "-T", "cs_5_0", "a.hlsl")
    assert completed.exit_code == 0 and b"Promoting older shader model" in completed.stderr


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_encodings(shop, dxc, encoding):
    folder = shop.folder("// Größe\r\n#define VALUE 3")
    expected = shop.module(dxc, folder)
    (folder / "a.hlsl").write_text((folder / "a.hlsl").read_text("utf-8"), encoding)
    assert shop.module(dxc, folder) == expected


def test_a_folder_with_spaces_and_accents(shop, dxc):
    folder = shop.folder('#include "v.h"', {"v.h": "#define VALUE 1"})
    assert shop.module(dxc, folder.rename(folder.with_name("Zoë's 着色器"))) == shop.module(dxc, shop.folder())


def test_what_the_library_prints_is_caught(shop, dxc):
    completed = shop.build(dxc, shop.folder(), "-fspv-print-all")
    assert b"; IR before pass" in completed.stderr


@pytest.mark.parametrize("catch", [diverted, overheard])
def test_streams(catch):
    for text in (b"first, and longer", b"second"):
        with catch(2) as caught:
            os.write(2, text)
        assert caught == text


def test_memory_stays_level(dxc):
    library = dxc_library.load(dxc.library, dxc.validator)
    source = b"/*" + b" " * 200_000 + b"*/ [numthreads(1, 1, 1)] void main() {}"

    def memory_after(count):
        for _ in range(count):
            assert not library.compile(source, ["-spirv", "-fspv-debug=source", "-T", "cs_6_0", "a.hlsl"]).failed
        return psutil.Process().memory_info().rss

    before = memory_after(20)
    assert memory_after(150) - before < 10 << 20
