"""Only Windows has the layer, so a stand-in keeps `GetMessage`'s contract here."""

import ctypes

from shadertrial.devices.d3d12 import bindings as d3d
from shadertrial.devices.d3d12.debug_layer import take_messages

INFO = 3
HEADER_SIZE = ctypes.sizeof(d3d.D3D12_MESSAGE)


class InfoQueue:
    def __init__(self, *messages):
        self.messages = list(messages)

    def GetNumStoredMessagesAllowedByRetrievalFilter(self):
        return len(self.messages)

    def GetMessage(self, index, message, size):
        severity, number, text = self.messages[index]
        if message is None:
            size.value = HEADER_SIZE + len(text) + 1
            return 1  # S_FALSE
        address = ctypes.addressof(message) + HEADER_SIZE
        ctypes.memmove(address, text, len(text))
        message.Severity, message.ID, message.pDescription = severity, number, address
        return 0

    def ClearStoredMessages(self):
        self.messages.clear()


def test_warnings_and_worse_are_reported_once():
    queue = InfoQueue(
        (INFO, 1, b"Create ID3D12Resource"),
        (d3d.D3D12_MESSAGE_SEVERITY_ERROR, 882, b"Root Signature doesn't match\n"),
        (d3d.D3D12_MESSAGE_SEVERITY_WARNING, 679, b"No render target"),
    )
    assert take_messages(queue) == [
        "D3D12 ERROR: Root Signature doesn't match [ #882 ]",
        "D3D12 WARNING: No render target [ #679 ]",
    ]
    assert take_messages(queue) == []
