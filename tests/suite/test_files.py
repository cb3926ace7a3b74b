"""Files that are held in memory behave as those on disk do."""

import os
import random

import pytest

from shadertrial.suite.files import Files

NAMES = ("a", "A", "b", "t", "t/", "t/a", "t/A", "t/./a", "t/../a", "t//a", "t/u", "t/u/a", "u/a", "../outside", ".")


def play(files, folder, steps):
    seen = []
    for action, name, *data in steps:
        try:
            seen.append(getattr(files, action)(os.path.join(folder, name), *data))  # noqa: PTH118
        except OSError as error:
            seen.append(type(error))
    files.flush()
    return seen, {path.relative_to(folder): path.is_dir() or path.read_bytes() for path in folder.rglob("*")}


@pytest.mark.parametrize("seed", range(4))
def test_holding_changes_nothing(tmp_path, seed):
    rng = random.Random(seed)
    for game in range(100):
        steps = [("make_folder", "t")] * rng.randrange(2)
        for number in range(rng.randrange(1, 7)):
            action = rng.choice(["read", "write", "write", "make_folder"])
            steps.append((action, rng.choice(NAMES), *[bytes([number])] * (action == "write")))
        held, plain = tmp_path / f"{game}-held" / "in", tmp_path / f"{game}-plain" / "in"
        held.mkdir(parents=True)
        plain.mkdir(parents=True)
        assert play(Files(held), held, steps) == play(Files(), plain, steps), steps


def test_the_usual_files_of_a_test_stay_off_the_disk(tmp_path):
    folder = tmp_path / "scratch"
    folder.mkdir()
    files = Files(folder)
    files.make_folder(str(folder / "t"))
    for path in (folder / "t" / "source.hlsl", folder / "t.o"):
        files.write(str(path), b"contents")
        assert files.read(str(path)) == b"contents"
    assert not any(folder.iterdir())


def test_a_path_may_lead_out_through_a_held_folder(tmp_path):
    (tmp_path / "scratch").mkdir()
    (tmp_path / "a.h").touch()
    files, header = Files(tmp_path / "scratch"), tmp_path / "scratch/t/../../a.h"
    files.make_folder(str(tmp_path / "scratch/t"))
    assert files.held(str(header)) is None and header.is_file()


def test_a_name_that_the_disk_refuses_is_refused_at_once(tmp_path):
    with pytest.raises(OSError, match="xxx"):
        Files(tmp_path).write(str(tmp_path / ("x" * 300)), b"")
