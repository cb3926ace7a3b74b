"""The compilers and devices that a hunt tries."""

from collections.abc import Sequence

from shadertrial.compilers.model import Compiler
from shadertrial.devices.specs import parse_device
from shadertrial.errors import Error
from shadertrial.records import Api
from shadertrial.runner.choices import choose_devices
from shadertrial.runner.session import Session
from shadertrial.runner.targets import Target

_REFERENCE_DEVICES = {Api.VULKAN: "reference", Api.DIRECTX: "reference:api=d3d12"}


def choose_targets(session: Session, compilers: Sequence[Compiler], devices: Sequence[str]) -> list[Target]:
    """Each compiler on each device or, without any, on the reference device in each format that it has.

    The devices in the settings are not used: a generated program may hang a GPU, so that has to be asked for.
    """
    if devices:
        return session.targets(compilers, choose_devices(devices, session.options.settings))
    targets = []
    for compiler in compilers:
        refusals = []
        for api in _REFERENCE_DEVICES:
            try:
                targets.append(reference_target(session, compiler, api))
            except Error as error:
                refusals.append(error)
        if len(refusals) == len(_REFERENCE_DEVICES):
            raise refusals[0]
    return targets


def reference_target(session: Session, compiler: Compiler, api: Api | None) -> Target:
    if api not in _REFERENCE_DEVICES:
        raise Error(f"hunt needs a device that takes SPIR-V or DXIL as it is, and not one on {api}")
    return session.targets([compiler], [("", parse_device(_REFERENCE_DEVICES[api]))])[0]
