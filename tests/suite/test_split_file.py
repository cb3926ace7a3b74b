import random
import subprocess

import pytest

from shadertrial.errors import InputError
from shadertrial.records import Invocation
from shadertrial.suite import split_file
from shadertrial.suite.files import Files
from shadertrial.suite.split_file import Part, split


def files(folder):
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_parts_know_their_first_lines_and_keep_their_line_ends():
    text = "before\n#--- a.hlsl\r\none\r\n\r\n//--- sub/b.yaml\ntwo\n;--- empty"
    assert split(text) == (Part("a.hlsl", 3, "one\r\n\r\n"), Part("sub/b.yaml", 6, "two\n"), Part("empty", 7, ""))


@pytest.mark.parametrize("name", ["../out", "a/../../out", "/out", "C:out", "..\\out", "\\\\host\\share\\x", "."])
def test_a_part_stays_in_the_folder(name, tmp_path):
    (tmp_path / "test").write_text(f"#--- good\n#--- {name}\ntext\n", encoding="utf-8")
    completed = split_file.main(Invocation(("test", "inner/parts"), tmp_path), Files())
    assert (completed.exit_code, completed.stderr[:15]) == (1, b"test:2: error: ")
    assert list(files(tmp_path)) == ["test"]


def test_a_space_after_a_name_is_refused_as_llvm_refuses_it():
    with pytest.raises(InputError, match=r"t:2: .*trailing space; delete it, as LLVM's split-file refuses it too"):
        split("#--- a\n#--- b \n", "t")


def test_a_repeated_name_is_located():
    with pytest.raises(InputError, match=r"t:3: '#--- a' occurs more than once"):
        split("#--- a\n\n#--- a\n", "t")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_parts_are_utf8_however_the_test_was_saved(encoding, tmp_path):
    (tmp_path / "test").write_bytes("#--- a\r\nπ\r\n".encode(encoding))
    assert split_file.main(Invocation(("test", "out"), tmp_path), Files()).exit_code == 0
    assert files(tmp_path / "out") == {"a": "π\r\n".encode()}


def test_a_missing_file_is_a_message(tmp_path):
    completed = split_file.main(Invocation(("absent", "out"), tmp_path), Files())
    assert completed.exit_code == 1 and b"absent" in completed.stderr


def test_agrees_with_llvm(llvm_tool, tmp_path):
    program = llvm_tool("split-file")
    lines = [
        b"#--- a",
        b"//--- b",
        b";--- d/c",
        b"x--- e",
        b"text",
        b"",
        b"\xff\xfd",
        b"--- no",
        b"#---no",
        b" #--- no",
    ]
    rare = [b"#--- ", b"#---  f", b"#--- g ", b"/--- h", b"///--- no", "é--- no".encode()]
    for seed in range(100):
        rng, folder = random.Random(seed), tmp_path / str(seed)
        folder.mkdir()
        end = rng.choice([b"\n", b"\r\n"])
        (folder / "test").write_bytes(end.join(rng.sample([*lines, rng.choice(rare)], 6)) + rng.choice([end, b""]))
        flags = rng.choice([(), ("--leading-lines",)])
        theirs = subprocess.run([program, *flags, "test", "theirs"], cwd=folder, capture_output=True)
        assert split_file.main(Invocation((*flags, "test", "ours"), folder), Files()).exit_code == theirs.returncode, (
            seed
        )
        assert files(folder / "ours") == files(folder / "theirs"), seed
