"""What upstream's `offloader` does, with its flags, texts and exit codes, on a device that is already open.

The main process needs only `parse_arguments`, so the pipeline language is imported where it is used.
"""

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache
from importlib import import_module
from threading import Thread

from msgspec import Struct
from msgspec.structs import replace

from shadertrial.devices.protocol import (
    Device,
    DeviceError,
    DeviceLostError,
    Execution,
    Layers,
    NoDeviceError,
    ReadsPipelines,
)
from shadertrial.errors import Error, UnsupportedError
from shadertrial.pipeline.model import Pipeline, PipelineKind
from shadertrial.pipeline.tool_io import encoded, error_text, read_file, write_file
from shadertrial.records import Api, Completed, Invocation, Kind, Step, StepLog
from shadertrial.suite.llvm_options import Option, Tool

MAX_MODULE_BYTES = 256 << 20

_APIS = {"dx": Api.DIRECTX, "vk": Api.VULKAN, "mtl": Api.METAL}
# The first type that fits gives an error's kind. Other errors are in the test's pipeline, files or flags.
_KINDS = (
    (DeviceLostError, Kind.CRASH),
    (DeviceError, Kind.DEVICE_ERROR),
    (UnsupportedError, Kind.LIMIT),
    (NoDeviceError, Kind.HARNESS),
    (Error, Kind.BAD_TEST),
)

OFFLOADER = Tool(
    "offloader",
    "Execute a pipeline on a GPU and check its results",
    "<pipeline> <compiled shader>...",
    (
        Option("adapter-regex", "use the first device whose description matches, ignoring case", "regex"),
        Option("api", "the API to use; by default, the one that takes the first shader", "api", tuple(_APIS)),
        Option("debug-layer", "turn on the API's debug layer"),
        Option("o", "where the pipeline or the image goes; by default, standard output", "file"),
        Option("quiet", "do not print the pipeline"),
        Option("r", "write this buffer as a PNG image", "name"),
        Option("validation-layer", "turn on the API's validation layer; its errors fail the test"),
        Option("warp", "use WARP"),
    ),
)


class OffloaderArguments(Struct, frozen=True, kw_only=True):
    pipeline: str = ""
    shaders: tuple[str, ...] = ()
    layers: Layers = Layers()
    api: Api | None = None
    """None means the API that takes the first shader."""
    warp: bool = False
    adapter_regex: str = ""
    image: str = ""
    """The buffer that `-r` names."""
    output: str = "-"
    quiet: bool = False
    cached: bool = False
    """Whether the pipeline may be kept in the user's cache. No flag sets it."""


def parse_arguments(arguments: Sequence[str]) -> OffloaderArguments:
    """Parse the offloader's command line. Raises `UsageError`, for which upstream's exit code is 1."""
    line = OFFLOADER.parse(arguments)
    return OffloaderArguments(
        pipeline=line.files[0] if line.files else "",
        shaders=line.files[1:],
        layers=Layers(debug="debug-layer" in line.switches, validation="validation-layer" in line.switches),
        api=_APIS.get(line.values.get("api", "")),
        warp="warp" in line.switches,
        adapter_regex=line.values.get("adapter-regex", ""),
        image=line.values.get("r", ""),
        output=line.values.get("o", "-"),
        quiet="quiet" in line.switches,
    )


def offload(
    arguments: OffloaderArguments, invocation: Invocation, device: Device, *, stdout_wanted: bool = True
) -> Completed:
    """Load the pipeline, run it and check its results. Without `stdout_wanted` the pipeline is not printed."""
    if not stdout_wanted and arguments.output == "-" and not arguments.image:
        arguments = replace(arguments, quiet=True)
    completed = offload_to(lambda api: device, arguments, invocation)
    if completed.kind is Kind.BAD_TEST and isinstance(device, ReadsPipelines):
        with suppress(Error):
            return _pass_through(arguments, invocation, device) or completed
    return completed


def _pass_through(arguments: OffloaderArguments, invocation: Invocation, device: ReadsPipelines) -> Completed | None:
    """Leave a pipeline that we cannot read to a build of the offloader that may be newer. None if it cannot either."""
    from shadertrial.pipeline.document import MAX_FILE_BYTES
    from shadertrial.symptoms import diagnose

    flags = ["-quiet"] if arguments.quiet else []
    if arguments.image:
        flags.append(f"-r={arguments.image}")
    if arguments.output != "-":
        flags.append(f"-o={invocation.path(arguments.output)}")
    pipeline = read_file(invocation, arguments.pipeline, MAX_FILE_BYTES)
    completed = device.run_as_written(pipeline, read_modules(arguments, invocation), flags)
    step = StepLog(command="offloader", step=Step.EXECUTE, completed=completed)
    return None if diagnose([step], exit_code=completed.exit_code).kind is Kind.BAD_TEST else completed


def offload_to(device_for: Callable[[Api], Device], arguments: OffloaderArguments, invocation: Invocation) -> Completed:
    """Like `offload`, but ask for the device only once the input is known to be good and the API is known."""
    try:
        pipeline, modules = read_inputs(arguments, invocation)
        api = arguments.api or _api_of(modules[0])
        if arguments.warp and api is not Api.DIRECTX:
            raise Error("WARP required DirectX API")
        if not api:
            raise Error("Could not identify API to execute provided shader")
        device = device_for(api)
        _check_api(arguments, modules, device.info.api)
        if arguments.image:
            _import_png_writer_ahead()
        execution = device.run(pipeline, modules)
        completed = _conclude(arguments, invocation, replace(pipeline, buffers=execution.buffers), execution)
    except Error as error:
        if isinstance(error, DeviceError) and error.completed:
            return error.completed
        kind = next(kind for error_type, kind in _KINDS if isinstance(error, error_type))
        return Completed(1, stderr=encoded(error_text("gpu-exec", error)), kind=kind)
    if arguments.image and completed.stdout:
        return completed
    log = execution.log if arguments.api else (f"Using {device.info.api} API", *execution.log)
    return replace(completed, stdout=encoded("".join(f"{line}\n" for line in log)) + completed.stdout)


@cache
def _import_png_writer_ahead() -> None:
    """It needs NumPy, which takes as long to import as a driver takes to draw a small image."""
    Thread(target=import_module, args=["shadertrial.pipeline.png_writer"]).start()


def read_inputs(arguments: OffloaderArguments, invocation: Invocation) -> tuple[Pipeline, list[bytes]]:
    """The pipeline, and a module for each of its shaders."""
    from shadertrial.pipeline.document import MAX_FILE_BYTES

    if arguments.cached:
        from shadertrial.runner.pipeline_cache import load_pipeline
    else:
        from shadertrial.pipeline.load import load_pipeline

    if not arguments.pipeline:
        raise Error("No pipeline description was given. Try: 'offloader --help'")
    pipeline = load_pipeline(read_file(invocation, arguments.pipeline, MAX_FILE_BYTES), arguments.pipeline)
    modules = read_modules(arguments, invocation)
    if pipeline.kind is PipelineKind.RAY_TRACING and len(modules) == 1:
        modules *= len(pipeline.shaders)  # One library has every entry point.
    if len(modules) != len(pipeline.shaders):
        raise Error(f"Pipeline description expects {len(pipeline.shaders)} shader(s) {len(modules)} provided")
    return pipeline, modules


def read_modules(arguments: OffloaderArguments, invocation: Invocation) -> list[bytes]:
    return [read_file(invocation, name, MAX_MODULE_BYTES) for name in arguments.shaders]


def _api_of(module: bytes) -> Api | None:
    return next((api for api in (Api.VULKAN, Api.DIRECTX) if module.startswith(api.module_format.magic)), None)


def _check_api(arguments: OffloaderArguments, modules: Sequence[bytes], api: Api) -> None:
    """Refuse a module that was made for another API, since a driver that is handed one may do anything."""
    if arguments.api not in (None, api):
        raise UnsupportedError(f"The command asks for {arguments.api}, and this is a {api} device")
    accepted = (Api.DIRECTX, None) if api is Api.METAL else (api,)
    for name, module in zip(arguments.shaders, modules, strict=False):
        if (made_for := _api_of(module)) in accepted:
            continue
        if made_for:
            raise UnsupportedError(f"'{name}' is a shader for {made_for}, and this is a {api} device")
        raise Error(f"'{name}' is not a compiled shader")


def _conclude(
    arguments: OffloaderArguments, invocation: Invocation, pipeline: Pipeline, execution: Execution
) -> Completed:
    from shadertrial.pipeline.failures import describe_failures
    from shadertrial.pipeline.rules import broken_results

    broken = list(broken_results(pipeline))
    if not broken and not execution.validation_errors:
        return Completed(stdout=_write_output(arguments, invocation, pipeline), findings=execution.findings)
    text = "".join(f"{message}\n" for message in execution.validation_errors)
    text += describe_failures(pipeline, [result for result, _ in broken])
    return Completed(
        1,
        stderr=encoded(text),
        kind=Kind.VALIDATION if execution.validation_errors else Kind.WRONG_VALUE,
        mismatches=tuple(mismatch for _, mismatch in broken),
        findings=execution.findings,
    )


def _write_output(arguments: OffloaderArguments, invocation: Invocation, pipeline: Pipeline) -> bytes:
    if arguments.image and any(buffer.name == arguments.image for buffer in pipeline.buffers):
        from shadertrial.pipeline.png_writer import buffer_as_png

        return write_file(invocation, arguments.output, buffer_as_png(pipeline.buffer(arguments.image)))
    if arguments.quiet:
        return b""
    if arguments.image:
        raise Error(f"No descriptor with name {arguments.image}")
    from shadertrial.pipeline.dump import dump_pipeline

    return write_file(invocation, arguments.output, [encoded(dump_pipeline(pipeline))])
