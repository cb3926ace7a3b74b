"""How much of a run's CPU time is inside the compiler and the driver, by sampling every process with Linux's `perf`."""

import re
import subprocess
from collections import Counter
from dataclasses import replace
from pathlib import Path

from benchmarks.timing import Case, Command, Timing

_RECORD = ("perf", "record", "--quiet", "--no-buildid", "--event=cpu-clock", "--freq=499", "--output=perf.data", "--")

# The first match owns a sample. Code that a software driver has generated is in no file.
_OWNERS = {
    "compiler": r"dxcompiler|libdxil|clang|llvm-symbolizer",
    "driver": r"vulkan|libLLVM|swiftshader|nvidia|/perf-\d+\.map|anon",
    "shadertrial": r"python|site-packages|libffi|libsqlite",
}


def sampled(case: Case) -> Case:
    def ours(folder: Path) -> list[Command]:
        return [replace(command, words=[*_RECORD, *command.words]) for command in case.ours(folder)]

    return replace(case, ours=ours, peer=None, remark=_shares)


def _shares(timing: Timing, folder: Path) -> str:
    """A sample in the kernel or a system library goes to whoever last ran on its thread, or else to shadertrial."""
    last: dict[str, str] = {}
    samples: Counter[str] = Counter()
    script = ["perf", "script", "--input=perf.data", "--fields=comm,tid,ip,dso"]
    for line in subprocess.check_output(script, cwd=folder, encoding="utf-8").splitlines():
        program, thread, library = re.split(r" +(\d+) +", line, maxsplit=1)
        place = program if re.search(_OWNERS["compiler"], program) else library
        owners = (owner for owner, pattern in _OWNERS.items() if re.search(pattern, place))
        last[thread] = next(owners, last.get(thread, "shadertrial"))
        samples[last[thread]] += 1
    return ", ".join(f"{owner} {samples[owner] / samples.total():.0%}" for owner in _OWNERS)
