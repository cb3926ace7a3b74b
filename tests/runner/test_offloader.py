from pathlib import Path

import pytest

from shadertrial.devices.protocol import DeviceError, DeviceInfo, DeviceLostError, Execution, Layers
from shadertrial.errors import UnsupportedError
from shadertrial.records import Api, Invocation, Kind
from shadertrial.runner.offloader import OffloaderArguments, offload, parse_arguments
from shadertrial.suite.llvm_options import UsageError
from tests.pipeline.samples import RAY_TRACING, with_buffers

BUFFERS = ("Name: A, Format: Int32, Data: [ 1 ]", "Name: B, Format: Int32, Data: [ 2 ]")


class IdleDevice:
    """Leaves the buffers as they are, or fails as it is told to."""

    info = DeviceInfo(api=Api.VULKAN, description="idle")

    def __init__(self, error=None, validation_errors=()):
        self.error, self.validation_errors = error, validation_errors

    def run(self, pipeline, modules):
        self.modules = modules
        if self.error:
            raise self.error
        return Execution(buffers=pipeline.buffers, validation_errors=self.validation_errors)


def run(command, device=None, pipeline=None, **options):
    Path("p.yaml").write_text(pipeline or with_buffers(*BUFFERS), encoding="utf-8")
    Path("a.spv").write_bytes(b"\x03\x02\x23\x07")
    Path("a.dxil").write_bytes(b"DXBC")
    arguments = command.split()
    invocation = Invocation(tuple(arguments), Path.cwd())
    return offload(parse_arguments(arguments), invocation, device or IdleDevice(), **options)


def test_flags_take_one_dash_or_two_and_a_value_either_way():
    line = "--validation-layer p -api=vk a -adapter-regex x=y -r Out --o=o.png -quiet -quiet=0 -- -b"
    assert parse_arguments(line.split()) == OffloaderArguments(
        pipeline="p", shaders=("a", "-b"), layers=Layers(validation=True), api=Api.VULKAN, adapter_regex="x=y",
        image="Out", output="o.png",
    )  # fmt: skip


@pytest.mark.parametrize("argument", ["-nope", "-o", "-api=gl", "-warp=2"])
def test_bad_flags(argument):
    with pytest.raises(UsageError, match=r"^offloader: "):
        parse_arguments([argument])


def test_where_the_pipeline_is_printed():
    assert run("p.yaml a.spv").stdout.startswith(b"Using Vulkan API\n---\nShaders:\n")
    assert run("p.yaml a.spv -api vk -quiet").stdout == b""
    assert b"Shaders" not in run("p.yaml a.spv", stdout_wanted=False).stdout
    run("p.yaml a.spv -o out.yaml", stdout_wanted=False)
    assert "Data:            [ 2 ]" in Path("out.yaml").read_text(encoding="utf-8")


def test_a_wrong_value():
    pipeline = with_buffers(*BUFFERS, results=["Result: R, Rule: BufferExact, Actual: A, Expected: B"])
    completed = run("p.yaml a.spv", pipeline=pipeline)
    assert (completed.exit_code, completed.kind, completed.mismatches[0].buffer) == (1, Kind.WRONG_VALUE, "A")
    assert completed.stderr.startswith(b"Test failed: R\n")


def test_one_library_serves_every_ray_tracing_shader():
    device = IdleDevice()
    assert run("p.yaml a.spv", device, RAY_TRACING).exit_code == 0
    assert len(device.modules) == 3


def test_a_bad_pipeline_has_its_place():
    completed = run("p.yaml a.spv", pipeline=with_buffers("Name: A"))
    assert completed.kind is Kind.BAD_TEST
    assert completed.stderr.startswith(b"p.yaml:4:5: error: missing required key 'Format'\ngpu-exec: error: ")


@pytest.mark.parametrize(
    ("command", "device", "kind", "message"),
    [
        ("p.yaml a.spv", IdleDevice(DeviceError("no")), Kind.DEVICE_ERROR, "gpu-exec: error: no\n"),
        ("p.yaml a.spv", IdleDevice(DeviceLostError("gone")), Kind.CRASH, "gone"),
        ("p.yaml a.spv", IdleDevice(UnsupportedError("ours")), Kind.LIMIT, "ours"),
        ("p.yaml a.spv", IdleDevice(validation_errors=("VUID-x",)), Kind.VALIDATION, "VUID-x\n"),
        ("p.yaml a.dxil", None, Kind.LIMIT, "is a shader for DirectX, and this is a Vulkan device"),
        ("p.yaml p.yaml", None, Kind.BAD_TEST, "Could not identify API"),
        ("p.yaml p.yaml -api=vk", None, Kind.BAD_TEST, "not a compiled shader"),
        ("p.yaml a.spv -warp", None, Kind.BAD_TEST, "WARP required DirectX API"),
        ("p.yaml a.spv a.spv", None, Kind.BAD_TEST, "expects 1 shader(s) 2 provided"),
        ("p.yaml gone.spv", None, Kind.BAD_TEST, "'gone.spv'"),
        ("p.yaml a.spv -r C", None, Kind.BAD_TEST, "No descriptor with name C"),
        ("p.yaml a.spv -o no/such/folder", None, Kind.BAD_TEST, "'no/such/folder'"),
        ("", None, Kind.BAD_TEST, "No pipeline"),
    ],
)
def test_failures(command, device, kind, message):
    completed = run(command, device)
    assert (completed.exit_code, completed.kind) == (1, kind)
    assert message in completed.stderr.decode()
