import os
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from msgspec.structs import replace

from shadertrial.compilers.cache import CompileCache
from shadertrial.compilers.disk import DiskCache
from shadertrial.compilers.find import find_compiler
from shadertrial.compilers.stamps import stamp
from shadertrial.records import Completed, Kind

INCLUDE = '#include "value.h"'


def test_another_run_in_another_folder_hits(shop, compiler):
    files = {"value.h": "#define VALUE 1"}
    assert shop.module(compiler, shop.folder(INCLUDE, files)) == shop.module(compiler, shop.folder(INCLUDE, files))
    assert shop.host.compiles == 1


def test_source_and_flags_count(shop, dxc):
    modules = [shop.module(dxc, shop.folder(f"#define VALUE {number}")) for number in (1, 2)]
    modules += [shop.module(dxc, shop.folder(""), f"-DVALUE={number}") for number in (3, 4)]
    assert len(set(modules)) == 4


@pytest.mark.parametrize(
    "directive",
    [
        INCLUDE,
        '  #  /* a\n b */ include/**/"value.h"',
        '#inc\\\nlude "value.h"',
        '#include "outer/outer.h"',
        '#define NAME "value.h"\n#include NAME',
    ],
)
def test_an_include_counts_even_with_its_size_and_time_kept(shop, compiler, directive):
    folder = shop.folder(directive, {"value.h": "#define VALUE 1", "outer/outer.h": '#include "../value.h"'})
    first, old = shop.module(compiler, folder), (folder / "value.h").stat()
    (folder / "value.h").write_text("#define VALUE 2", encoding="utf-8")
    os.utime(folder / "value.h", ns=(old.st_atime_ns, old.st_mtime_ns))
    assert shop.module(compiler, folder) != first


def test_a_new_header_that_shadows_another_counts(shop, compiler):
    folder = shop.folder(INCLUDE, {"late/value.h": "#define VALUE 1"})
    first = shop.module(compiler, folder, "-I", "early", "-I", "late")
    (folder / "early").mkdir()
    (folder / "early/value.h").write_text("#define VALUE 2", encoding="utf-8")
    assert shop.module(compiler, folder, "-I", "early", "-I", "late") != first


def test_a_header_that_was_only_asked_after_counts(shop, compiler):
    folder = shop.folder('#if __has_include("new.h")\n#define VALUE 1\n#else\n#define VALUE 2\n#endif')
    first = shop.module(compiler, folder)
    (folder / "new.h").touch()
    assert shop.module(compiler, folder) != first


def test_a_header_that_shadows_one_of_clangs_own_counts(shop, clang):
    assert shop.build(clang, shop.folder(), "-I", "inc").exit_code == 0
    assert b"shadowed" in shop.build(clang, shop.folder(files={"inc/hlsl.h": "#error shadowed"}), "-I", "inc").stderr


def test_include_folders_from_the_environment_count(shop, clang):
    folder = shop.folder("#include <value.h>", {f"{n}/value.h": f"#define VALUE {n}" for n in (1, 2)})
    first, second = (shop.module(clang, folder, environment={**os.environ, "CPATH": name}) for name in "12")
    assert first != second


def test_errors_are_cached_with_the_folder_rewritten(shop, compiler):
    first, second = shop.folder(""), shop.folder("")
    expected = shop.build(compiler, first).stderr.replace(os.fsencode(first), os.fsencode(second))
    completed = shop.build(compiler, second)
    assert (completed.exit_code, completed.stderr, shop.host.compiles) == (1, expected, 1)
    assert os.fsencode(second) in expected


def test_a_module_that_holds_its_path_is_not_shared(shop, dxc):
    for folder in (shop.folder(), shop.folder()):
        assert os.fsencode(folder.name) in shop.module(dxc, folder, "-Zi")


def test_a_source_that_reads_the_clock_is_not_cached(shop, dxc):
    for _ in range(2):
        shop.module(dxc, shop.folder("#define VALUE 1\n#define WHEN __TIME__"))
    assert shop.host.compiles == 2


def test_a_failure_to_write_is_not_cached(shop, compiler):
    folder, arguments = shop.folder(), ("-spirv", "-T", "cs_6_0", "-Fo", "out/a.o", "a.hlsl")
    assert shop.run(compiler, folder, *arguments).exit_code != 0
    (folder / "out").mkdir()
    assert shop.run(compiler, folder, *arguments).exit_code == 0


def test_an_old_output_is_not_taken_for_the_compilers(shop, dxc):
    shop.build(dxc, shop.folder("", {"a.o": "old"}))
    folder = shop.folder("")
    shop.build(dxc, folder)
    assert not (folder / "a.o").exists()


def test_a_source_edited_during_the_compile_is_not_cached(shop, dxc, monkeypatch):
    folder, edited, call = shop.folder(), shop.folder("#define VALUE 2"), shop.host.call
    with monkeypatch.context() as patch:
        patch.setattr(shop.host, "call", lambda *all: shutil.copy(edited / "a.hlsl", folder) and call(*all))
        second = shop.module(dxc, folder)
    assert shop.module(dxc, shop.folder()) != second


def test_a_compiler_rebuilt_during_the_run_fills_no_cache(shop, dxc, tmp_path):
    rebuilt = replace(dxc, files=(*dxc.files, stamp(tmp_path / "part")))
    (tmp_path / "part").touch()
    for _ in range(2):
        shop.module(rebuilt, shop.folder())
    assert shop.host.compiles == 2


def test_threads_wait_for_the_first_compile(shop, compiler):
    cache, folders = CompileCache(persistent=False), [shop.folder() for _ in range(6)]
    with ThreadPoolExecutor(6) as pool:
        assert len(set(pool.map(lambda folder: shop.module(compiler, folder, cache=cache), folders))) == 1
    assert shop.host.compiles == 1


def test_a_wrapper_is_cached_within_a_run_only(shop, script):
    wrapper = find_compiler(str(script("wrapper", "echo 'clang version 99.1.0'")), Path())
    cache = CompileCache(shop.root / "cache")
    for driver in "ab":
        shop.build(wrapper, shop.folder(), cache=cache, environment={**os.environ, "VK_DRIVER_FILES": driver})
    assert shop.host.compiles == 1
    shop.build(wrapper, shop.folder(), environment=dict(os.environ))
    assert shop.host.compiles == 2


@pytest.mark.parametrize(
    ("failure", "compiles"),
    [
        ("kill -SEGV $$", 2),
        ("echo 'Stack dump:' >&2; exit 1", 2),
        ("echo 'Stack dump:' >&2; kill -KILL $$", 4),
        ("echo 'error: No space left on device' >&2; exit 1", 4),
        ("echo 'error: dxv command failed with exit code 1' >&2; exit 1", 4),
        ("echo error >&2; exit 70", 4),
    ],
)
def test_a_run_shares_a_crash_once_it_has_happened_twice_and_an_accident_never(shop, script, failure, compiles):
    wrapper, cache = find_compiler(str(script("wrapper", failure)), Path()), CompileCache(persistent=False)
    first, *later = (shop.build(wrapper, shop.folder(), cache=cache) for _ in range(4))
    assert first.exit_code and later == [first] * 3
    assert shop.host.compiles == compiles


def test_a_later_run_never_gets_a_crash(shop, dxc, monkeypatch):
    calls, lost = [], Completed(-11, kind=Kind.CRASH)
    monkeypatch.setattr(shop.host, "call", lambda *arguments: calls.append(arguments) or lost)
    assert [shop.build(dxc, shop.folder()) for _ in range(4)] == [lost] * 4
    assert len(calls) == 4


def test_a_compile_that_has_crashed_and_passed_is_never_served_again(shop, dxc, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(shop.host, "call", lambda *arguments: Completed(-11, kind=Kind.CRASH))
        assert not any(shop.build(dxc, shop.folder()).varied for _ in range(2))
    later = [shop.build(dxc, shop.folder()) for _ in range(3)]
    assert [(each.exit_code, each.varied) for each in later] == [(0, True)] * 3
    assert shop.host.compiles == 3


def test_a_run_without_the_cache_corrects_it_and_adds_nothing(shop, dxc, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(shop.host, "call", lambda *arguments: Completed(1, stderr=b"error: wrongly kept"))
        shop.build(dxc, shop.folder())
    assert shop.build(dxc, shop.folder()).exit_code == 1
    for value in (1, 2):
        uncached = CompileCache(shop.root / "cache", persistent=False)
        shop.module(dxc, shop.folder(f"#define VALUE {value}"), cache=uncached)
    assert shop.build(dxc, shop.folder()).exit_code == 0
    assert len(list((shop.root / "cache").glob("*/*"))) == 1


def test_a_run_without_the_cache_leaves_a_right_entry_in_use(shop, compiler):
    shop.module(compiler, shop.folder())
    assert not shop.build(compiler, shop.folder(), cache=CompileCache(shop.root / "cache", persistent=False)).varied
    shop.module(compiler, shop.folder())
    assert shop.host.compiles == 2


@pytest.mark.parametrize("spelling", ["{}\\inc", ".\\inc", "{}/inc\\"])
def test_a_header_counts_in_a_folder_that_is_spelled_with_backslashes(shop, dxc, spelling):
    folder = shop.folder(INCLUDE, {"inc/value.h": "#define VALUE 1"})
    shop.module(dxc, folder, "-I", spelling.format(folder))
    (folder / "inc/value.h").write_text("#error broken", encoding="utf-8")
    assert b"broken" in shop.build(dxc, folder, "-I", spelling.format(folder)).stderr


@pytest.mark.skipif(os.name == "nt", reason="no path starts with a slash")
@pytest.mark.parametrize("top", ["Data", "Tests", "Engine", "Include", "Fonts", "Output"])
def test_a_source_is_no_option_whatever_its_path_starts_with(shop, clang, monkeypatch, top):
    """A test cannot make a folder at the root, so this checks that the compiler looks for the source there."""
    folder, source = shop.folder(), f"/{top}/tmp/a.hlsl"
    monkeypatch.setattr(os.path, "isfile", lambda path, isfile=os.path.isfile: str(path) == source or isfile(path))
    completed = shop.run(clang, folder, "-spirv", "-T", "cs_6_0", "-Fo", "a.o", source)
    assert f"no such file or directory: '/.{source}'" in completed.stderr.decode()


@pytest.mark.parametrize("damage", [lambda data: b"", lambda data: data[:-40] + b"\xff" + data[-39:]])
def test_a_damaged_entry_costs_one_compile(shop, dxc, damage):
    expected = shop.module(dxc, shop.folder())
    (entry,) = (shop.root / "cache").glob("*/*")
    entry.write_bytes(damage(entry.read_bytes()))
    assert [shop.module(dxc, shop.folder()) for _ in range(2)] == [expected] * 2
    assert shop.host.compiles == 2


def test_a_cache_that_cannot_be_written_costs_only_speed(shop, dxc):
    (shop.root / "cache").touch()
    assert shop.module(dxc, shop.folder()) == shop.module(dxc, shop.folder())


def test_the_size_is_bounded(tmp_path):
    limit = 1 << 20
    disk = DiskCache(tmp_path, limit)
    for number in range(1000):
        disk.put(DiskCache.key(number), bytes(4000))
    assert limit / 2 < sum(path.stat().st_size for path in tmp_path.glob("*/*")) < limit * 1.2
    assert disk.get(DiskCache.key(999), bytes) == bytes(4000)


def test_a_crash_of_clang_leaves_its_reproducer_with_the_test(shop, clang):
    folder = shop.folder("#pragma clang __debug crash")
    environment = {**os.environ, "LLVM_DISABLE_SYMBOLIZATION": "1"}
    for _ in range(3):
        assert b"Stack dump" in shop.build(clang, folder, environment=environment).stderr
    assert shop.host.compiles == 3 and any(folder.glob("*.sh"))


def test_a_crash_that_comes_again_keeps_the_names_of_its_frames(shop, clang):
    folder = shop.folder("#pragma clang __debug crash")
    first, second = (shop.build(clang, folder).stderr for _ in range(2))
    assert (second, shop.host.compiles) == (first, 2)
