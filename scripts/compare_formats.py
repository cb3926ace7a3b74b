"""Whether DXC's DXIL and SPIR-V of generated kernels give the generator's values on the reference device.

usage: python -m scripts.compare_formats FIRST_SEED COUNT FOLDER DEVICE...

A module that gives other values is run on each DEVICE of its API, which is written as for `--device`. If a driver
gives what the reference device gave, the module is at fault. Each kernel that differs is saved in FOLDER as a test.
"""

import sys
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec.structs import replace

from shadertrial.compilers.dxc_driver import compile_in_memory
from shadertrial.compilers.find import default_dxc
from shadertrial.compilers.model import Compiler
from shadertrial.devices.protocol import DeviceSpec
from shadertrial.devices.specs import parse_device
from shadertrial.errors import Error
from shadertrial.pipeline.model import Buffer, Pipeline
from shadertrial.pipeline.rules import check_results
from shadertrial.records import Api, Completed, Kind
from shadertrial.runner.options import Options
from shadertrial.runner.pool import WorkerLostError
from shadertrial.runner.processes import TimeBudget
from shadertrial.runner.session import Session
from shadertrial.runner.targets import target_flags
from shadertrial.shaders.capabilities import without
from shadertrial.shaders.spirv import is_spirv, read_module

if TYPE_CHECKING:
    from shadertrial.generator import Kernel

AGREES = "gives the generator's values"
_COMPILE_SECONDS = 3
"""A kernel takes hundredths of a second to compile, unless DXC hangs on it."""
_DRIVER_SECONDS = 20
_STEP_LIMIT = 100_000
_NEEDLESS = {"GroupNonUniformPartitionedEXT", "SPV_NV_shader_subgroup_partitioned"}
"""The default DXC declares these for any wave arithmetic, and most drivers lack them."""


def compiled(session: Session, compiler: Compiler, kernel: "Kernel", api: Api) -> bytes | Completed:
    arguments = (*target_flags(compiler, api), *kernel.flags, *(kernel.spirv_flags if api is Api.VULKAN else ()))
    try:
        with session.workers.compiler(compiler).worker() as worker:
            budget = TimeBudget(_COMPILE_SECONDS)
            completed = worker.call(budget, compile_in_memory, compiler, kernel.source.encode(), arguments)
            worker.take_output()
            worker.healthy = worker.healthy and completed.kind is not Kind.CRASH
    except WorkerLostError as lost:
        return lost.completed
    return completed if completed.exit_code else completed.stdout


def judged(session: Session, drivers: Sequence[DeviceSpec], pipeline: Pipeline, module: bytes) -> str:
    """What became of one module, as the end of a sentence."""
    from shadertrial.devices.reference.findings import examine
    from shadertrial.devices.reference.program import Program

    try:
        program = Program(pipeline, module)
        ours = program.run(step_limit=_STEP_LIMIT).buffers
        if not check_results(replace(pipeline, buffers=ours)):
            return AGREES
        if any(_same_values(pipeline, ours, theirs) for theirs in _on_drivers(session, drivers, pipeline, module)):
            return "is wrong, and a driver gives the same values"
        undefined = [each.rule for each in examine(program, step_limit=_STEP_LIMIT).findings if each.undefined]
    except Error as error:
        return f"is not executed: {error}"
    return f"is wrong, and has {undefined[0]}" if undefined else "is wrong, and no driver gives the same values"


def _on_drivers(
    session: Session, drivers: Sequence[DeviceSpec], pipeline: Pipeline, module: bytes
) -> Iterator[tuple[Buffer, ...]]:
    module = without(module, read_module(module), _NEEDLESS) if is_spirv(module) else module
    for driver in drivers:
        with suppress(Error, WorkerLostError):
            yield session.execute(driver, pipeline, [module]).buffers


def _same_values(pipeline: Pipeline, ours: Sequence[Buffer], theirs: Sequence[Buffer]) -> bool:
    """Compare by the kernel's own rules, with the reference device's values as the expected ones."""
    data = {buffer.name: buffer.data for buffer in ours}
    expected = {rule.expected: data[rule.actual] for rule in pipeline.results}
    buffers = tuple(replace(buffer, data=expected.get(buffer.name, buffer.data)) for buffer in theirs)
    return not check_results(replace(pipeline, buffers=buffers))


def compare(seeds: range, folder: Path, devices: Sequence[str]) -> Counter[str]:
    """Print a line for each module that differs, and count the modules of each kind."""
    compiler, counts = default_dxc(), Counter[str]()
    with Session(Options(workers=1, timeout=_DRIVER_SECONDS)) as session:
        # DXC often crashes on these kernels. A session that starts before NumPy is loaded can fork the next worker.
        from shadertrial.generator import make_kernel, random_program

        found = [session.workers.find(parse_device(each), session.options.layers) for each in devices]
        for seed in seeds:
            kernel, outcomes = make_kernel(random_program(seed)), set()
            for api in (Api.DIRECTX, Api.VULKAN):
                module = compiled(session, compiler, kernel, api)
                if isinstance(module, Completed):
                    outcome = f"is not compiled ({module.kind or Kind.COMPILE_ERROR})"
                else:
                    outcome = judged(
                        session, [spec for spec, info in found if info.api is api], kernel.pipeline, module
                    )
                counts[f"{api.module_format} {outcome}"] += 1
                outcomes.add(outcome)
                if isinstance(module, bytes) and outcome != AGREES:
                    print(f"seed {seed}: the {api.module_format} {outcome}", flush=True)
                    (folder / f"{seed}.test").write_text(kernel.test_file(), encoding="utf-8")
            counts["both give the generator's values"] += outcomes == {AGREES}
    return counts


def main(first: str, count: str, folder: str, *devices: str) -> None:
    Path(folder).mkdir(parents=True, exist_ok=True)
    for what, number in sorted(compare(range(int(first), int(first) + int(count)), Path(folder), devices).items()):
        print(f"{number:6}  {what}")


if __name__ == "__main__":
    main(*sys.argv[1:]) if sys.argv[3:] else sys.exit(__doc__)
