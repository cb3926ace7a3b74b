import pytest

from shadertrial.errors import Error
from shadertrial.suite.discovery import discover


def make(root, *names):
    for name in names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text("" if "header" in name else "RUN: echo")


def names(*paths):
    return [test.name for test in discover(paths)]


def test_what_counts_as_a_test(tmp_path):
    make(tmp_path, "b.test", "a/c.yaml", "d.hlsl", "header.hlsl", "e.txt", ".f.test", "Inputs/g.test", "Output/h.test")
    assert names(tmp_path) == ["a/c.yaml", "b.test", "d.hlsl"]


@pytest.mark.parametrize("marker", ["test/lit.cfg.py", "test/Basic/README"])
def test_a_name_is_the_same_however_the_test_is_reached(tmp_path, marker):
    make(tmp_path, marker, "test/x/y/a.test", "workflows/ci.yaml")
    for path in (".", "test", "test/x", "test/x/y/../y/a.test"):
        assert names(tmp_path / path) == ["x/y/a.test"]


def test_loose_files_are_named_from_the_folder_that_they_share(tmp_path):
    make(tmp_path, "one/a.test", "two/a.test")
    assert names(tmp_path / "one/a.test", tmp_path / "one") == ["a.test"]
    assert names(tmp_path / "one", tmp_path / "two") == ["one/a.test", "two/a.test"]


def test_namesakes_in_two_suites_are_refused(tmp_path):
    make(tmp_path, "one/a.test", "one/lit.cfg", "two/a.test", "two/lit.cfg")
    with pytest.raises(Error, match="both named"):
        names(tmp_path / "one", tmp_path / "two")


def test_a_link_back_up_is_not_followed(tmp_path):
    make(tmp_path, "x/a.test")
    try:
        (tmp_path / "x" / "loop").symlink_to(tmp_path)
    except OSError:
        pytest.skip("no symbolic links here")
    assert names(tmp_path) == ["x/a.test"]
