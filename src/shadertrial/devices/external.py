"""`--device offloader:PATH`: upstream's own `offloader` and `api-query` as a device, which is how Metal is reached."""

import os
import re
import shutil
import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import yaml
from msgspec.structs import replace

from shadertrial.devices.protocol import (
    DeviceError,
    DeviceInfo,
    DeviceLostError,
    DeviceSpec,
    Execution,
    Layers,
    NoDeviceError,
)
from shadertrial.devices.specs import GPU_NAME_VARIABLE, WARP_DESCRIPTION
from shadertrial.errors import Error, UnsupportedError
from shadertrial.pipeline.dump import write_pipeline
from shadertrial.pipeline.model import Buffer, Expectation, Format, Pipeline, Rule
from shadertrial.records import Api, Completed, Kind, Step, StepLog
from shadertrial.symptoms import diagnose
from shadertrial.symptoms.machine import stopped, was_stopped
from shadertrial.symptoms.messages import validation_error

MAX_OUTPUT_BYTES = 32 << 20
"""The limit on the buffers that one pipeline writes. They come back as text of some six times their size."""

# The APIs are in order of preference. Metal is first, since no built-in back end reaches it.
_API_FLAGS = {Api.METAL: "mtl", Api.DIRECTX: "dx", Api.VULKAN: "vk"}
_SOFTWARE = re.compile(f"llvmpipe|SwiftShader|{WARP_DESCRIPTION}")
_PROBE = "shadertrial-probe"
_BITS = "Actual Buffer Values:"


class ExternalDevice:
    def __init__(self, offloader: str, info: DeviceInfo, layers: Layers) -> None:
        self.info = info
        self._command = [offloader, f"-api={_API_FLAGS[info.api]}"]
        self._command.append("-adapter-regex=^" + re.sub(r"[][\\.^$|?*+(){}]", r"\\\g<0>", info.description))
        self._command += layers.flags

    def run(self, pipeline: Pipeline, modules: Sequence[bytes]) -> Execution:
        written = [pipeline.buffer(name) for name in sorted(pipeline.outputs)]
        if sum(buffer.size * len(buffer.data) for buffer in written) > MAX_OUTPUT_BYTES:
            raise UnsupportedError(f"an external offloader can return at most {MAX_OUTPUT_BYTES >> 20} MiB of buffers")
        completed = self.run_as_written(write_pipeline(_with_probes(pipeline, written)).encode(), modules, ["-quiet"])
        said, *reports = _text(completed.stderr).split(f"Test failed: {_PROBE}\n")
        if len(reports) != len(written) or completed.exit_code != int(bool(written)):
            # A crash on the way out comes after the reports.
            after = re.split(r"\]\n(?! - )", reports[-1].partition(_BITS)[2], maxsplit=1)[-1] if reports else ""
            raise _failure(replace(completed, stderr=(said + after).encode()))
        results = {buffer.name: _read_report(buffer, report) for buffer, report in zip(written, reports, strict=True)}
        return Execution(
            buffers=tuple(results.pop(buffer.name, buffer) for buffer in pipeline.buffers),
            validation_errors=(said.strip(),) if validation_error(said) else (),
        )

    def run_as_written(self, pipeline: bytes, modules: Sequence[bytes], flags: Sequence[str]) -> Completed:
        files = {"pipeline.yaml": pipeline} | {f"shader{index}.o": module for index, module in enumerate(modules)}
        with tempfile.TemporaryDirectory(prefix="shadertrial-", ignore_cleanup_errors=True) as folder:
            for name, content in files.items():
                Path(folder, name).write_bytes(content)
            return _execute([*self._command, *flags, *(str(Path(folder, name)) for name in files)])

    def close(self) -> None:
        """Each run has a process of its own, so nothing is held."""


def list_devices(spec: DeviceSpec) -> list[DeviceInfo]:
    pattern = os.environ.get(GPU_NAME_VARIABLE, "")
    try:
        matches = re.compile(pattern, re.IGNORECASE).search
    except re.error as error:
        raise Error(f"{GPU_NAME_VARIABLE}: {pattern!r} is not a regular expression: {error}") from None
    found = [info for info in _query(spec) if matches(info.description) or matches(f"{info.api} {info.description}")]
    return sorted(found, key=lambda info: (info.software, list(_API_FLAGS).index(info.api)))


def open_device(spec: DeviceSpec, layers: Layers) -> ExternalDevice:
    offloader = spec.argument if Path(spec.argument).is_file() else _find_tool(spec, "offloader")
    if not (found := list_devices(spec)):
        names = ", ".join(f"{info.api} {info.description}" for info in _query(spec)) or "none"
        raise NoDeviceError(f"{offloader} has no device that matches; it has: {names}")
    return ExternalDevice(offloader, found[0], layers)


def _find_tool(spec: DeviceSpec, name: str) -> str:
    folder = Path(spec.argument).parent if Path(spec.argument).is_file() else Path(spec.argument)
    if program := shutil.which(name, path=folder):
        return program
    raise Error(f"{folder} has no program named {name}: `offloader` and `api-query` have to be side by side")


def _execute(command: Sequence[str]) -> Completed:
    try:
        process = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, check=False)
    except OSError as error:
        raise NoDeviceError(f"cannot run {command[0]}: {error.strerror}") from None
    return Completed(process.returncode, process.stdout, process.stderr)


def _text(stream: bytes) -> str:
    return stream.decode(errors="replace").replace("\r\n", "\n")


def _query(spec: DeviceSpec) -> list[DeviceInfo]:
    program = _find_tool(spec, "api-query")
    completed = _execute([program])
    if completed.exit_code:
        raise NoDeviceError(f"{program} ended with exit code {completed.exit_code}\n{_text(completed.stderr)}".strip())
    try:
        entries = yaml.load(_text(completed.stdout), yaml.CBaseLoader)["Devices"]
        return [_describe(entry) for entry in entries if entry["API"] in _API_FLAGS]
    except (yaml.YAMLError, KeyError, TypeError, ValueError) as error:
        raise Error(f"cannot read what {program} printed: {error}") from None


def _describe(entry: dict[str, Any]) -> DeviceInfo:
    capabilities = {name: _value(text) for name, text in dict(entry["Features"]).items()}
    driver, version = entry.get("Driver", ""), entry.get("Driver Version", "")
    return DeviceInfo(
        api=Api(entry["API"]),
        description=entry["Description"],
        driver=driver,
        driver_version=version,
        driver_identity=f"{driver} {version}",
        gpu_generation=entry.get("GPUGeneration", "Unknown"),
        family_prefix=int(entry.get("FamilyPrefix", "0"), 16),
        capabilities=capabilities,
        extensions={each["ExtensionName"]: int(each["SpecVersion"]) for each in entry.get("Extensions", ())},
        wave_size=int(capabilities.get("WaveLaneCountMin", 0)),
        software=bool(_SOFTWARE.search(entry["Description"])),
    )


def _value(text: str) -> bool | int | str:
    return int(text) if text.isdecimal() else {"true": True, "false": False}.get(text, text)


def _with_probes(pipeline: Pipeline, written: Sequence[Buffer]) -> Pipeline:
    """The pipeline with, in place of its results, one that must fail for each buffer that it writes.

    The offloader prints floats rounded to six digits, and shows a buffer's bits only when a result fails.
    """
    sizes = {buffer.size for buffer in written}
    size = next(size for size in range(1, len(sizes) + 2) if size not in sizes)
    return replace(
        pipeline,
        buffers=(*pipeline.buffers, Buffer(name=_PROBE, format=Format.HEX8, data=(bytes(size),))),
        results=tuple(Expectation(name=_PROBE, rule=Rule.EXACT, actual=b.name, expected=_PROBE) for b in written),
    )


def _read_report(buffer: Buffer, report: str) -> Buffer:
    printed, _, bits = report.partition(_BITS)
    width = buffer.format.size
    blocks = [
        b"".join(int(word, 16).to_bytes(width, "little") for word in block.split(","))
        for block in re.findall(r"\[ (0x[^]]*) \]", bits)[: len(buffer.data)]
    ]
    if buffer.size < width:
        blocks = [b""] * len(buffer.data)
    if list(map(len, blocks)) != [buffer.size - buffer.size % width] * len(buffer.data):
        raise NoDeviceError(f"the offloader did not print the bits of buffer '{buffer.name}'")
    counters = re.search(r"^Counters?: +(\d+|\[[^]]*\])", printed, re.MULTILINE)
    return replace(
        buffer,
        data=tuple(new + old[len(new) :] for new, old in zip(blocks, buffer.data, strict=True)),
        counters=tuple(map(int, re.findall(r"\d+", counters[1]))) if counters else (),
    )


def _failure(completed: Completed) -> Error:
    """The error that one of our own back ends would have raised."""
    if was_stopped(completed.exit_code):
        killed = DeviceError("the offloader was ended from outside")
        killed.completed = stopped(completed)
        return killed
    step = StepLog(command="offloader", step=Step.EXECUTE, completed=completed)
    outcome = diagnose([step], exit_code=1)
    if outcome.kind is Kind.BAD_TEST:
        return UnsupportedError(f"this offloader does not accept the pipeline: {outcome.message}")
    if outcome.kind not in (Kind.CRASH, Kind.VALIDATION, Kind.DEVICE_ERROR):
        said = _text(completed.stderr)
        return NoDeviceError(f"the offloader ended with exit code {completed.exit_code} and no buffers\n{said}".strip())
    error = (DeviceLostError if outcome.kind is Kind.CRASH else DeviceError)(outcome.message)
    error.completed = replace(completed, exit_code=completed.exit_code or 1, kind=outcome.kind, module=outcome.module)
    return error
