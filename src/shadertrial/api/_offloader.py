"""`shadertrial offloader`: one pipeline, on a device that is opened in this process."""

import re
import sys
from collections.abc import Sequence
from contextlib import ExitStack, closing
from pathlib import Path

from shadertrial.devices import specs
from shadertrial.devices.protocol import Device, DeviceSpec, NoDeviceError
from shadertrial.errors import Error
from shadertrial.records import Completed, Invocation
from shadertrial.runner.offloader import OffloaderArguments, offload_to, parse_arguments

# Elsewhere Direct3D 12 needs a process that was started for it, which only `run` has.
NATIVE_BACKENDS = {"DirectX": specs.D3D12} if sys.platform == "win32" else {}
NATIVE_BACKENDS["Vulkan"] = specs.VULKAN


def offloader(arguments: Sequence[str], *, directory: Path = Path(), stdin: bytes = b"") -> Completed:
    """Do what offload-test-suite's `offloader` does with these arguments, and return its streams and exit code.

    A driver that crashes takes this process with it. An unknown flag raises `suite.llvm_options.UsageError`.
    """
    parsed = parse_arguments(arguments)
    with ExitStack() as devices:
        return offload_to(
            lambda api: devices.enter_context(closing(_open(api, parsed))),
            parsed,
            Invocation(tuple(arguments), directory, stdin),
        )


def _open(api: str, arguments: OffloaderArguments) -> Device:
    if api not in NATIVE_BACKENDS:
        raise NoDeviceError(f"No {api} device is available here")
    pattern = specs.WARP_DESCRIPTION if arguments.warp else arguments.adapter_regex
    try:
        re.compile(pattern)
    except re.error as error:
        raise Error(f"-adapter-regex: '{pattern}' is not a regular expression: {error}") from None
    spec = DeviceSpec(backend=NATIVE_BACKENDS[api], argument=pattern)
    try:
        return specs.open_device(spec, arguments.layers)
    except NoDeviceError:
        if not (fallback := specs.pinned_fallback(spec)):
            raise
    return specs.open_device(fallback, arguments.layers)
