"""A back end that misbehaves on demand. It copies `In` to `Out`, unless the name of the entry point says otherwise."""

import ctypes
import os
import re
import signal
import time
from pathlib import Path

from msgspec.structs import replace

from shadertrial.devices.protocol import DeviceError, DeviceInfo, DeviceLostError, Execution
from shadertrial.errors import UnsupportedError
from shadertrial.records import Api

INFO = DeviceInfo(
    api=Api.VULKAN, description="Scripted", driver_version="Script 7.1", software="SCRIPTED_GPU" not in os.environ
)


class ScriptedDevice:
    info = INFO

    def __init__(self, notes):
        self.notes = notes
        self.poisoned = self.lost = False

    def run(self, pipeline, modules):
        entry = pipeline.shaders[0].entry
        with (self.notes / "calls").open("a") as calls:
            calls.write(f"{entry} {os.getpid()}\n")
        if self.lost or entry == "lose":
            self.lost = True
            raise DeviceLostError("the device was lost")
        right = getattr(self, entry)()
        data = pipeline.buffer("In").data if right else (bytes(pipeline.buffer("In").size),)
        return Execution(buffers=tuple(replace(b, data=data) if b.name == "Out" else b for b in pipeline.buffers))

    def main(self):
        return True

    def wrong(self):
        return False

    def crash(self):
        ctypes.memset(8, 0, 1)

    def wreck(self):
        signal.alarm = None  # As when a driver has written over the interpreter's heap.
        self.crash()

    def exit(self):
        os._exit(3)

    def killed(self):
        os.kill(os.getpid(), signal.SIGTERM)

    def thrice(self):
        if (self.notes / "calls").read_text().count("thrice") <= 3:
            os.kill(os.getpid(), signal.SIGKILL)
        return True

    def hang(self):
        time.sleep(600)

    def refuse(self):
        raise DeviceError("Failed to create compute pipeline.")

    def beyond(self):
        raise UnsupportedError("this back end has no such thing")

    def bug(self):
        return {}["oops"]

    def spin(self):
        re.match("(a+)+b", "a" * 64)  # It keeps the interpreter's lock.

    def variable(self):
        return "SCRIPTED_FAULT" not in os.environ

    def poison(self):
        self.poisoned = True
        return True

    def victim(self):
        return not self.poisoned

    def starved(self):
        if self.poisoned:
            raise DeviceError("Failed to allocate memory. (VkResult = -2)")
        return True

    def once(self):
        return (self.notes / "calls").read_text().count("once") > 1

    def alternate(self):
        return (self.notes / "calls").read_text().count("alternate") % 2 == 0

    def close(self):
        pass


def list_devices(spec):
    return [INFO]


def open_device(spec, layers):
    return ScriptedDevice(Path(spec.argument))
