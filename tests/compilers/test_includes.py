import random

from shadertrial.compilers.includes import scan_sources
from shadertrial.suite.files import Files

FOLDERS = ("", "one/", "two/", "one/deep/")
NAMES = ("a.h", "b.h", "c.h", "deep/a.h", "../b.h", "../two/c.h")


def test_the_scan_covers_every_file_that_a_compiler_reads(shop, compiler):
    chance, seen = random.Random(1), 0
    for _ in range(12):
        places = [folder + name for folder in FOLDERS for name in NAMES[:3] if chance.random() < 0.8]
        texts = {
            place: f'#pragma once\n#pragma message "read:{place}:"\n#include "{chance.choice(NAMES)}"\n'
            for place in places
        }
        folder = shop.folder(f'#define VALUE 1\n#include "{chance.choice(NAMES[:4])}"', texts)
        stderr = shop.build(compiler, folder, "-I", "one", "-I", "two").stderr.decode()
        sources = scan_sources([str(folder / "a.hlsl")], [str(folder / "one"), str(folder / "two")], [], Files())
        read = [folder / place for place in places if f"read:{place}:" in stderr]
        assert all(any(path.samefile(found) for found, digest in sources.digests.items() if digest) for path in read)
        seen += len(read)
    assert seen > 12


def test_a_missing_source_is_not_scanned(tmp_path):
    assert scan_sources([str(tmp_path / "absent.hlsl")], [], [], Files()) is None
