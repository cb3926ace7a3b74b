"""The one way in which a command writes a user's file: it replaces only what shadertrial wrote, whole or not at all.

| to write | use |
| --- | --- |
| A file that the user names | `check_output` before the work, then `write_output` or `append_output` |
| A folder of files | `OutputFolder` |
| An edit to a test | `check_editable`, then `replace_file` |
"""

import os
import shutil
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

import msgspec
from msgspec import Struct

from shadertrial.errors import InputError

RECORD_NAME = ".shadertrial-files"
"""In an output folder, the list of the files that shadertrial wrote there."""


class OutputFormat(Struct, frozen=True):
    name: str
    """Completes the sentence "this file is not ..."."""
    recognizes: Callable[[BinaryIO], bool]
    """Whether a file with this content is an earlier output."""


def check_output(path: Path, format: OutputFormat) -> None:
    """Refuse a path that cannot be written, or whose file holds anything but an earlier output."""
    with _explained(path):
        if path.is_dir():
            raise InputError("it is a folder", path)
        if _is_stream(path):
            return
        folder = Path(os.path.realpath(path)).parent
        if not folder.is_dir():
            raise InputError("its folder does not exist", path)
        if not os.access(path if path.exists() else folder, os.W_OK):
            raise InputError("it is read-only" if path.exists() else "its folder is read-only", path)
        if path.exists() and path.stat().st_size:
            with path.open("rb") as file:
                if not format.recognizes(file):
                    cause = f"this file is not {format.name}, so it is left as it is; name another file, or delete it"
                    raise InputError(cause, path)


def write_output(path: Path, data: bytes, format: OutputFormat) -> None:
    if _is_stream(path):
        append_output(path, data, format)
    else:
        check_output(path, format)
        replace_file(path, data)


def append_output(path: Path, data: bytes, format: OutputFormat) -> None:
    check_output(path, format)
    with _explained(path), path.open("ab") as file:
        file.write(data)


def make_folder(path: Path) -> None:
    """With its parents, unless it is there."""
    with _explained(path):
        path.mkdir(parents=True, exist_ok=True)


def check_editable(path: Path, suite: Path) -> None:
    """Refuse to edit a test that is read-only, or that is really a file outside its suite."""
    if not is_inside(path, suite):
        raise InputError("the test is a link that leads out of the suite, so it was not changed", path)
    if not os.access(path, os.W_OK):
        raise InputError("the test is read-only, so it was not changed", path)


def is_inside(path: Path, folder: Path) -> bool:
    """Whether the path is in the folder once every link has been followed."""
    return bool(Folders([folder]).paths_to(path))


class Folders:
    """Folders that are asked about many paths. This works on strings, since making a `Path` is slow."""

    def __init__(self, folders: Sequence[str | Path]) -> None:
        self._drives = set(map(_drive, folders))
        self._resolved = list(map(_resolved, folders))

    def paths_to(self, path: str | Path) -> list[str]:
        """The path from each folder that holds it once every link has been followed. Each starts with a separator."""
        # The drive comes first because on Windows, resolving a path on another machine logs in to that machine.
        if _drive(path) not in self._drives:
            return []
        real = _resolved(path)
        return [real[len(folder) - 1 :] for folder in self._resolved if real.startswith(folder)]


def _drive(path: str | Path) -> str:
    return os.path.splitdrive(os.path.abspath(path))[0].lower()  # noqa: PTH100


def _resolved(path: str | Path) -> str:
    """The path once every link has been followed, with a final separator."""
    return os.path.join(os.path.normcase(os.path.realpath(path)), "")  # noqa: PTH118


def replace_file(path: Path, data: bytes) -> None:
    """Give a file new content, and keep its owner, its permissions and all the links to it."""
    with _explained(path):
        target = Path(os.path.realpath(path))
        if not _renamed_over(target, data):
            _overwrite(target, data)


class _Record(Struct, frozen=True):
    subject: str
    files: dict[str, list[str]]
    """The digest of each file. While a file is being replaced, it has the old one and the new one."""


class OutputFolder:
    """A folder that users may share with files of their own. A file that they have edited is theirs too."""

    def __init__(
        self,
        path: Path,
        subject: str = "",
        unrecorded: Callable[[Path], Mapping[str, str]] = lambda path: {},
        flag: str = "-o",
    ) -> None:
        """`subject` says what the files are about, and `flag` is how the user chose the folder.

        For an earlier output that lacks the record, `unrecorded` gives the name and digest of each of its files.
        """
        self.path, self._subject = path, subject
        self._advice = f"choose another folder with {flag}"
        self._written: dict[str, list[str]] = {}
        with _explained(path):
            if not next(each for each in (path, *path.absolute().parents) if each.exists()).is_dir():
                raise InputError(f"a file is in the way of this folder; {self._advice}", path)
            try:
                record = msgspec.json.decode((path / RECORD_NAME).read_bytes(), type=_Record)
            except FileNotFoundError:
                record = _Record(subject, {name: [digest] for name, digest in unrecorded(path).items()})
            except (msgspec.DecodeError, UnicodeError):
                raise InputError("this list of files is damaged; delete it", path / RECORD_NAME) from None
        self.earlier_subject = record.subject
        self._digests = {name: each for name, each in record.files.items() if is_inside(path / name, path)}

    def check(self, name: str) -> None:
        """Refuse to replace a file that shadertrial did not write, or that has been edited since."""
        if os.path.lexists(self.path / name) and not self._is_ours(name):
            cause = f"this would overwrite {name}, which shadertrial did not write or which has been edited since"
            raise InputError(f"{cause}; {self._advice}", self.path)

    def has_room_for(self, name: str) -> bool:
        """Whether nothing of the user's is in the place of this file, or of a folder above it."""
        path = self.path / name
        return (not os.path.lexists(path) or self._is_ours(name)) and not any(map(Path.is_file, path.parents))

    def check_unedited(self) -> None:
        """Check each file of the earlier output, for a command that cannot tell beforehand which it will write."""
        with _explained(self.path):
            for name in self._digests:
                self.check(name)

    def write(self, files: Mapping[str, bytes]) -> None:
        """Write the files in their order, or none of them if one is refused. Names have `/` between folders."""
        digests = {name: content_digest(data) for name, data in files.items()}
        with _explained(self.path):
            changed = [name for name in files if self._digest_on_disk(name) != digests[name]]
            for name in changed:
                self.check(name)
            make_folder(self.path)
            # The record comes first, so that an interrupted command leaves no file that the next one would refuse.
            self._save_record({name: [*self._digests.get(name, ()), digests[name]] for name in changed})
            for name in changed:
                make_folder((self.path / name).parent)
                replace_file(self.path / name, files[name])
            self._written |= {name: [digest] for name, digest in digests.items()}
            self._save_record(self._written)

    def remove_stale(self) -> None:
        """Delete the files of an earlier output that have been neither written again nor edited."""
        with _explained(self.path):
            for name in self._digests.keys() - self._written.keys():
                if self._is_ours(name):
                    (self.path / name).unlink()
                del self._digests[name]
            if self.path.is_dir():
                self._save_record({})

    def _is_ours(self, name: str) -> bool:
        return self._digest_on_disk(name) in self._digests.get(name, ())

    def _digest_on_disk(self, name: str) -> str | None:
        path = self.path / name
        return content_digest(path.read_bytes()) if path.is_file() and not path.is_symlink() else None

    def _save_record(self, changes: Mapping[str, list[str]]) -> None:
        self._digests |= changes
        replace_file(
            self.path / RECORD_NAME, msgspec.json.encode(_Record(self._subject, self._digests), order="sorted")
        )


def content_digest(data: bytes) -> str:
    """The same for a text whichever line ends a Git checkout gave it."""
    import hashlib  # Slow to import, and most commands write no folder.

    return hashlib.sha256(data if b"\0" in data else data.replace(b"\r\n", b"\n")).hexdigest()[:16]


def _is_stream(path: Path) -> bool:
    """Whether it is a pipe, a device or an open descriptor, whatever file that descriptor leads to."""
    is_descriptor = path.as_posix().startswith(("/dev/stdout", "/dev/stderr", "/dev/fd/", "/proc/self/fd/"))
    return is_descriptor or (path.exists() and not path.is_file())


def _renamed_over(path: Path, data: bytes) -> bool:
    """Put a complete draft in the file's place. False where a new file could not stand for the old one."""
    old = path.stat() if path.exists() else None
    if old and (old.st_nlink > 1 or not os.access(path.parent, os.W_OK)):
        return False
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=".shadertrial") as folder:
        draft = Path(folder, path.name)
        draft.write_bytes(data)
        if not old:
            draft.replace(path)
            return True
        if (draft.stat().st_uid, draft.stat().st_gid) == (old.st_uid, old.st_gid):
            with suppress(OSError):  # A file that is mounted into a container cannot be renamed over.
                shutil.copystat(path, draft)
                draft.touch()
                draft.replace(path)
                return True
    return False


def _overwrite(path: Path, data: bytes) -> None:
    """The file grows before any of its bytes changes, so a full disk leaves it as it was."""
    size = path.stat().st_size
    try:
        with path.open("ab") as file:
            file.write(data[size:])
    except OSError:
        with suppress(OSError):
            os.truncate(path, size)
        raise
    with path.open("r+b") as file:
        file.write(data)
        file.truncate()


@contextmanager
def _explained(path: Path) -> Iterator[None]:
    try:
        yield
    except BrokenPipeError:
        raise
    except OSError as error:
        raise InputError(f"it cannot be written: {(error.strerror or str(error)).lower()}", path) from None
