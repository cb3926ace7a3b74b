"""Goes on with `spirv-reduce`, whose candidates are judged here, by the same oracle and the same warm workers."""

import subprocess
import sys
from contextlib import suppress

from msgspec.structs import replace

from shadertrial.errors import Error
from shadertrial.reduce.candidate import Candidate
from shadertrial.reduce.search import Judge, Search
from shadertrial.runner.workers import Workers
from shadertrial.toolchain import pinned
from shadertrial.toolchain.programs import find_program

_QUESTION = "candidate: "
_MOST_STEPS = 100_000

# spirv-reduce starts this for each candidate. It inherits the tool's streams, whose other ends are ours.
_MESSENGER = f"""\
import os, sys
os.write(1, b"\\n{_QUESTION}" + sys.argv[1].encode() + b"\\n")
os._exit(os.read(0, 1) != b"y")
"""


def reduce_module(start: Candidate, search: Search, judge: Judge, workers: Workers) -> None:
    """Reduce the module that `start`'s sources compiled to, and leave the result in the search's `best_module`."""
    assert start.module
    folder = workers.directory / "spirv-reduce"
    folder.mkdir()
    (folder / "start.spv").write_bytes(start.module)
    (folder / "ask.py").write_text(_MESSENGER, encoding="utf-8")
    program = find_program("spirv-reduce") or pinned.ensure().tool("spirv-reduce")
    options = ["--scalar-block-layout", f"--step-limit={_MOST_STEPS}"]
    # The tool joins these words with spaces and hands them to the shell.
    messenger = [f'"{sys.executable}"', "-I", "-S", "ask.py"]
    command = [str(program), *options, "start.spv", "-o", "end.spv", "--", *messenger]
    process = workers.supervisor.start(command, (subprocess.PIPE, subprocess.PIPE, subprocess.STDOUT), folder)
    assert process.stdin and process.stdout
    asked, complaint = False, ""
    try:
        for line in (each.decode(errors="replace").strip() for each in process.stdout):
            if not line.startswith(_QUESTION):
                complaint = complaint or line
                continue
            asked, path = True, folder / line.removeprefix(_QUESTION)
            candidate = replace(start, module=path.read_bytes(), check=None)
            path.unlink()
            process.stdin.write(b"y" if search.try_module(candidate, judge) else b"n")
            process.stdin.flush()
    finally:
        workers.supervisor.stop(process)
        for stream in (process.stdin, process.stdout):
            with suppress(OSError):
                stream.close()
    if not asked:
        raise Error(f"spirv-reduce refuses the module: {complaint}")
