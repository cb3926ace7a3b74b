"""What a test does to its folder reaches neither the next test nor the user's files."""

import sys

import pytest

from shadertrial.runner.scratch import ScratchFolders

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="uses POSIX links and permissions")


def test_a_link_in_place_of_the_folder_is_not_followed(tmp_path):
    (tmp_path / "mine").mkdir()
    (tmp_path / "mine" / "file").touch()
    with ScratchFolders(tmp_path).lend() as folder:
        folder.rmdir()
        folder.symlink_to(tmp_path / "mine")
    assert (tmp_path / "mine" / "file").exists()


def test_a_folder_is_lent_again_unless_its_permissions_changed(tmp_path):
    folders = ScratchFolders(tmp_path)
    with folders.lend() as first:
        (first / "file").touch()
    with folders.lend() as second:
        assert second == first and not any(second.iterdir())
        second.chmod(0o555)
    with folders.lend() as third:
        assert third != first
