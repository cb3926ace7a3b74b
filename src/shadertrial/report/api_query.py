"""Devices in the YAML of offload-test-suite's `api-query`, from which its lit configuration takes features."""

import json
from collections.abc import Iterable, Iterator

from shadertrial.devices.protocol import DeviceInfo
from shadertrial.records import Api


def render_devices(devices: Iterable[DeviceInfo]) -> str:
    return "\n".join(["Devices:", *(line for device in devices for line in _lines(device))]) + "\n"


def _lines(device: DeviceInfo) -> Iterator[str]:
    yield f"- API: {device.api}"
    yield f"  Description: {_name(device.description)}"
    yield f"  Driver: {_name(device.driver)}"
    yield f"  Driver Version: {json.dumps(device.driver_version)}"
    yield f"  GPUGeneration: {device.gpu_generation}"
    yield f"  FamilyPrefix: {device.family_prefix:#06x}"
    yield "  Features: "
    for name, value in device.capabilities.items():
        yield f"    {name}: {str(value).lower() if isinstance(value, bool) else value}"
    if device.api == Api.VULKAN:
        yield "  Layers:"
        for layer in device.layers:
            yield f"  - LayerName: {_name(layer.name)}"
            yield f"    SpecVersion: {layer.spec_version}"
            yield f"    ImplVersion: {layer.implementation_version}"
            yield f"    LayerDesc: {_name(layer.description)}"
        yield "  Extensions:"
        for name, version in device.extensions.items():
            yield f"  - ExtensionName: {name}"
            yield f"    SpecVersion: {version}"


def _name(text: str) -> str:
    """A name without quotes, as upstream prints it, unless YAML would then misread it."""
    return json.dumps(text) if ": " in text or " #" in text or not text.isprintable() else text
