"""The debug layer, GPU-based validation, and what they have to say."""

import ctypes
from ctypes import c_size_t

from shadertrial.devices.d3d12 import bindings as d3d
from shadertrial.devices.d3d12.com import References
from shadertrial.devices.d3d12.runtime import Runtime
from shadertrial.devices.protocol import Layers

MISSING = "The D3D12 debug layer is not installed; on Windows it is the optional feature Graphics Tools."

# Upstream breaks into the debugger on these three, which fails the test.
_FAILING = {
    d3d.D3D12_MESSAGE_SEVERITY_CORRUPTION: "CORRUPTION",
    d3d.D3D12_MESSAGE_SEVERITY_ERROR: "ERROR",
    d3d.D3D12_MESSAGE_SEVERITY_WARNING: "WARNING",
}


def enable(runtime: Runtime, layers: Layers) -> bool:
    """Whether the layer is there to be turned on. Turning it on removes any device that the process already has."""
    with References() as references:
        debug = runtime.debug_interface(references)
        if debug:
            debug.EnableDebugLayer()
            debug.SetEnableGPUBasedValidation(layers.validation)
        return debug is not None


def take_messages(queue: d3d.ID3D12InfoQueue) -> list[str]:
    """Empty the queue, and return the messages that fail a test."""
    messages = []
    for index in range(queue.GetNumStoredMessagesAllowedByRetrievalFilter()):
        size = c_size_t()
        if queue.GetMessage(index, None, size) < 0:
            continue
        storage = ctypes.create_string_buffer(size.value)  # The text follows the structure.
        message = d3d.D3D12_MESSAGE.from_buffer(storage)
        if queue.GetMessage(index, message, size) >= 0 and message.Severity in _FAILING:
            text = message.pDescription.decode(errors="replace").strip()
            messages.append(f"D3D12 {_FAILING[message.Severity]}: {text} [ #{message.ID} ]")
    queue.ClearStoredMessages()
    return messages
