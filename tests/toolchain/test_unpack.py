"""Archives that are damaged. Older releases have no digest that would tell."""

import io
import tarfile
import zipfile
from contextlib import suppress
from pathlib import Path

import pytest

from shadertrial.errors import Error
from shadertrial.toolchain import unpack

CONTENT = b"compiler" * 40


def tarred(link=None):
    member, archive = tarfile.TarInfo("dxc"), io.BytesIO()
    if link:
        member.type, member.linkname = tarfile.SYMTYPE, link
    else:
        member.size = len(CONTENT)
    with tarfile.open(fileobj=archive, mode="w:gz") as tar:
        tar.addfile(member, io.BytesIO(CONTENT))
    return archive.getvalue()


def zipped():
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w", zipfile.ZIP_DEFLATED) as file:
        file.writestr("dxc", CONTENT)
    return archive.getvalue()


def unpacked(data):
    Path("archive").write_bytes(data)
    unpack.unpack(Path("archive"), [unpack.Wanted("dxc", "dxc")], Path("out"), "the archive")
    return Path("out/dxc").read_bytes()


@pytest.mark.parametrize("pack", [tarred, zipped])
def test_a_changed_byte_is_harmless_or_an_error(pack):
    data = pack()
    assert unpacked(data) == CONTENT
    for at, byte in enumerate(data):
        for flipped in (byte ^ 1, byte ^ 0x80):
            with suppress(Error):
                assert unpacked(data[:at] + bytes([flipped]) + data[at + 1 :]) == CONTENT


@pytest.mark.parametrize("link", ["dxc", "../archive"])
def test_a_link_that_leads_to_no_member(link):
    with pytest.raises(Error, match="is damaged"):
        unpacked(tarred(link))


def test_a_file_past_the_limit(monkeypatch):
    monkeypatch.setattr(unpack, "MAX_FILE", 100)
    with pytest.raises(Error, match="is larger than"):
        unpacked(zipped())
