"""What Git says about the folder that tests or a compiler are in."""

import os
import re
from pathlib import Path

from msgspec import Struct

from shadertrial.errors import Error, InputError

MAIN_BRANCHES = ("", "main", "master")
DETACHED = "HEAD"
"""What stands for the branch when the checkout is not on any."""

# A pattern also matches what lies below it, so `main` alone would match a branch called `main/old`.
_MAIN_REFS = [f"refs/{place}/{name}" for place in ("heads", "remotes/*") for name in ("mai[n]", "maste[r]", "HEA[D]")]
_USUAL_DEFAULTS = [f"refs/heads/{name}" for name in ("trunk", "mainline", "default", "develop", "development", "dev")]


class Checkout(Struct, frozen=True):
    top: Path
    repository: str
    """`OWNER/NAME` of its remote, or else the folder of its first work tree."""
    branch: str
    """Empty for a default branch that is called neither main nor master."""
    commit: str

    def location_of(self, folder: Path) -> str:
        """A name for a folder that is the same in every clone."""
        return "/".join((self.repository, *folder.resolve().relative_to(self.top).parts))


def work_tree_of(path: Path) -> Path | None:
    path = path.resolve()
    return next((above for above in (path, *path.parents) if os.path.lexists(above / ".git")), None)


def find_checkout(path: Path) -> Checkout | None:
    """The checkout that holds a path. None outside a repository, before its first commit, or without Git."""
    top = work_tree_of(path)
    if not top or not (head := _lines(top, "rev-parse", "--git-common-dir", "HEAD", "--symbolic-full-name", "HEAD")):
        return None
    common, commit, ref = head
    remotes = dict(line.partition(" ")[::2] for line in _lines(top, "config", "--get-regexp", r"^remote\..*\.url$"))
    url = remotes.get("remote.origin.url") or next(iter(remotes.values()), "")
    if re.match(r"[^/\\]{2,}:", url):
        path_on_host = re.sub(r"^\w+://[^/]*|^[^/:]*:|[?#].*", "", url).strip("/")  # Those parts may hold a token.
        repository = path_on_host.removesuffix(".git").lower()
    else:
        repository = (top / (url or common)).resolve().as_posix().removesuffix("/.git")
    return Checkout(top, repository, _branch(top, ref, commit), commit)


def _branch(top: Path, ref: str, commit: str) -> str:
    name = ref.removeprefix("refs/heads/")
    if name in MAIN_BRANCHES:
        return name
    defaults = default_branches(top)
    is_default = commit in dict(defaults) if name == DETACHED else name in (each for _, each in defaults)
    return "" if is_default or not defaults else name


def default_branches(top: Path) -> list[tuple[str, str]]:
    """The commit and name of main, master and a remote's default branch. Without any, those of the first branch."""
    listed = _refs(top, *_MAIN_REFS)
    if not listed and len(listed := _refs(top, "refs/heads")) > 1:
        # Git's log of each later branch starts with its creation, until that entry expires.
        later = _lines(top, "log", "--walk-reflogs", "--branches", "--grep-reflog=^branch: Created", "--format=%gd")
        created = {f"refs/heads/{each.rpartition('@')[0]}" for each in later}
        listed = [min(listed, key=lambda each: (each[1] in created, each[1] not in _USUAL_DEFAULTS))]
    return [(commit, re.sub(r"^refs/(heads|remotes/[^/]+)/", "", target or ref)) for commit, ref, target in listed]


def uncommitted_files(top: Path, folder: Path) -> tuple[bool, set[Path]]:
    """Whether a tracked file in the folder differs from its last commit, and the files that Git does not track."""
    status = _git(folder, "--no-optional-locks", "status", "--porcelain", "-z", "--no-renames", "-uall", ".")
    entries = list(filter(None, os.fsdecode(status).split("\0")))
    untracked = {top / entry[3:] for entry in entries if entry.startswith("??")}
    return len(untracked) < len(entries), untracked


def merge_base(folder: Path, since: str) -> str:
    """The commit at which the history of a folder's checkout parted from a revision."""
    if not (top := work_tree_of(folder)):
        raise InputError("this is not in a Git checkout, so nothing tells what has changed", folder)
    if not (commit := _lines(top, "rev-parse", "--verify", "--quiet", "--end-of-options", f"{since}^{{commit}}")):
        raise Error(f"Git finds no revision {since!r} in {top}; `git fetch` may bring it")
    if not (base := _lines(top, "merge-base", commit[0], "HEAD")):
        raise Error(f"{since} and HEAD have no common ancestor in {top}; a shallow clone needs `git fetch --unshallow`")
    return base[0]


def is_ancestor(top: Path, commit: str, of: str) -> bool:
    """Whether the commit, given by its whole hash, is in the history of a revision."""
    return bool(commit) and _lines(top, "merge-base", "--end-of-options", commit, of) == [commit]


def changed_on_main(top: Path, since: str, commit: str) -> set[Path]:
    """The files that main changed after `since`, and before the branch that has `commit` parted from it."""
    mains = [each for each, _ in default_branches(top)]
    [fork] = _lines(top, "merge-base", "--end-of-options", commit, *mains) or [""]
    if not is_ancestor(top, since, fork):
        return set()
    return set(_files(top, "diff", "--name-only", "--no-renames", "-z", since, fork, "--"))


def changed_files(top: Path, commit: str) -> list[Path]:
    """The files of a work tree that were added or edited since a commit, whether or not they are committed."""
    edited = _files(top, "diff", "--name-only", "--no-renames", "--diff-filter=d", "-z", commit, "--")
    return edited + _files(top, "ls-files", "--others", "--exclude-standard", "-z")


def is_quoted_in_sources(folder: Path, word: str) -> bool:
    """Whether a C++ file of the folder's checkout has the word as a string."""
    return bool(_git(folder, "grep", "--files-with-matches", "--fixed-strings", "-e", f'"{word}"', ":/*.cpp", ":/*.h"))


def committed_text(file: Path, commit: str) -> str | None:
    """The file's text at a commit, if its repository has both."""
    if not re.fullmatch(r"HEAD|[0-9a-f]{7,64}", commit) or not work_tree_of(file):
        return None
    import webencodings

    content = _git(file.parent, "cat-file", "blob", f"{commit}:./{file.name}")
    return webencodings.decode(content, webencodings.UTF8)[0] if content else None


def _refs(top: Path, *patterns: str) -> list[list[str]]:
    """The commit and name of each matching reference, and what it points to if it is symbolic."""
    lines = _lines(top, "for-each-ref", "--format=%(objectname) %(refname) %(symref)", *patterns)
    return [line.split(" ") for line in lines]


def _files(top: Path, *arguments: str) -> list[Path]:
    """The files that a command lists with `-z`."""
    return [top / os.fsdecode(name) for name in _git(top, *arguments).split(b"\0") if name]


def _lines(folder: Path, *arguments: str) -> list[str]:
    return _git(folder, *arguments).decode(errors="replace").splitlines()


def _git(folder: Path, *arguments: str) -> bytes:
    import subprocess

    # In a hook, Git's variables point at the hook's repository and not at the folder's.
    environment = {name: value for name, value in os.environ.items() if name not in ("GIT_DIR", "GIT_WORK_TREE")}
    command = ["git", "-C", str(folder), *arguments]
    try:
        done = subprocess.run(command, capture_output=True, stdin=subprocess.DEVNULL, env=environment)
    except OSError:
        return b""
    return b"" if done.returncode else done.stdout
