"""`hunt` on the reference device, beside lit with upstream's offloader on a driver, over the same programs.

`hunt` generates each program, compiles it to SPIR-V and to DXIL, and runs and checks both. lit is given the finished
test files, and compiles each to SPIR-V only, with the same DXC and flags, and runs and checks that.
"""

from collections.abc import Iterator
from pathlib import Path

from benchmarks.inputs import Inputs, caches, loader_variables
from benchmarks.peer import lit
from benchmarks.timing import Case, Command, shadertrial

_SEED, _PROGRAMS = 1, 480
_AVOIDED = (
    *("matrix", "struct", "array", "static", "wave", "swizzled store", "type:vector1", "type:bool", "noinline"),
    *("type:16-bit", "switch", "isinf", "isnan", "isfinite", "round", "type:64-bit"),
    *("abs", "sign", "<<", ">>", "[unroll]", "ByteAddressBuffer", "RWByteAddressBuffer"),
    *("enum", "template", "reshape:from:vector:vector"),
)
"""Where the default DXC has bugs. A finding would be reduced on our side only, and would change the later programs."""


def cases(inputs: Inputs) -> Iterator[Case]:
    def ours(folder: Path) -> list[Command]:
        flags = [f"--seed={_SEED}", f"--programs={_PROGRAMS}", f"-j{inputs.workers}", "--time=0", "--compiler=dxc"]
        words = shadertrial("hunt", *flags, *(f"--avoid={each}" for each in _AVOIDED))
        return [Command(words, caches(folder), may_fail=True, prints=": 0 new bugs\n")]

    def peer(folder: Path) -> list[Command]:
        suite = inputs.peer.offload_suite(inputs.generated(_test_files), inputs.golden_images, "dxc", folder / "build")
        environment = caches(folder) | loader_variables(inputs.drivers[0])
        return [Command(lit(suite, f"-j{inputs.workers}"), environment, may_fail=True, prints="Passed")]

    yield Case(f"hunt: {_PROGRAMS} programs", ours, peer if inputs.peer else None, target="8x")


def _test_files(folder: Path) -> None:
    from shadertrial.hunt.programs import Recipe, dxc_level, generate

    folder.mkdir()
    for number in range(_PROGRAMS):
        kernel, _ = generate(Recipe(_SEED, number, frozenset(_AVOIDED)))
        (folder / f"{number}.test").write_text(kernel.test_file(dxc_level(_SEED, number)), encoding="utf-8")
