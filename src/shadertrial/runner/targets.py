"""A compiler and a device that tests run on, with the configuration that they make."""

import platform
import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from shadertrial.compilers.model import Compiler
from shadertrial.devices import specs
from shadertrial.devices.protocol import DeviceInfo, DeviceSpec, Layers
from shadertrial.errors import Error
from shadertrial.records import Api, Configuration
from shadertrial.runner.facts import facts_of, machine, version_number
from shadertrial.runner.script import COMPILER, GOLDEN_IMAGES, OFFLOADER
from shadertrial.suite.features import FeatureRules
from shadertrial.suite.local_config import LocalConfigs

_NOISE = re.compile(r"\(.*|\b(device|graphics|gpu|series|laptop)\b")
_LABEL_WORDS = 4


class LabelledDevice(Struct, frozen=True):
    label: str
    spec: DeviceSpec | None
    """None for an API without a device, which is enough to compile for."""
    info: DeviceInfo | None


class Target(Struct, frozen=True, eq=False):
    compiler: Compiler
    device: DeviceSpec | None
    info: DeviceInfo | None
    configuration: Configuration
    folders: LocalConfigs

    @property
    def name(self) -> str:
        return self.configuration.name


def make_target(
    compiler: Compiler, device: LabelledDevice, rules: FeatureRules, layers: Layers, golden_images: Path | None
) -> Target:
    features = rules.derive(facts_of(compiler, device.info, golden_images=bool(golden_images)))
    configuration = Configuration(
        name=f"{compiler.label}/{device.label}",
        compiler=compiler.family,
        compiler_version=compiler.version,
        compiler_identity=compiler.identity,
        host=f"{platform.system()} {machine()}",
        features=features,
        features_complete=device.spec is not None,
    )
    if info := device.info:
        configuration = replace(
            configuration,
            api=info.api,
            device=info.description,
            driver=info.driver,
            driver_version=info.driver_version,
            wave_size=info.wave_size,
            features=features | info.lit_features,
            device_features=info.enabled,
        )
    substitutions = [
        (r"%dxc_target(_lib)?\b", " ".join((COMPILER, *target_flags(compiler, configuration.api)))),
        (r"%dxc\b", COMPILER),
        (r"%offloader\b", " ".join((OFFLOADER, *layers.flags))),
    ]
    if golden_images:
        substitutions.append(("%goldenimage_dir", GOLDEN_IMAGES))
    return Target(compiler, device.spec, info, configuration, LocalConfigs(configuration.features, substitutions))


def target_flags(compiler: Compiler, api: Api | None) -> tuple[str, ...]:
    """What `%dxc_target` adds to the compiler's name."""
    if api != Api.VULKAN:
        return ()
    flags = "-spirv", "-fspv-target-env=vulkan1.3"
    return (*flags, "-fspv-extension=DXC") if compiler.family == "Clang" else flags


def label_devices(devices: Sequence[LabelledDevice]) -> list[LabelledDevice]:
    """Give a label to each device that has none. Namesakes are told apart by driver version, or else by number."""
    taken = [device.label for device in devices if device.label]
    if twice := next((label for label in taken if taken.count(label) > 1), None):
        raise Error(f"two devices have the label {twice!r}")
    choices = [() if device.label else default_labels(device) for device in devices]
    counts = Counter(label for labels in choices for label in set(labels))
    labelled = []
    for device, labels in zip(devices, choices, strict=True):
        label = device.label
        if not label:
            numbered = (labels[0], *(f"{labels[0]}-{number}" for number in range(2, len(devices) + 2)))
            unique = (label for label in labels if counts[label] == 1)
            label = next(label for label in (*unique, *numbered) if label not in taken)
            taken.append(label)
        labelled.append(LabelledDevice(label, device.spec, device.info))
    return labelled


def default_labels(device: LabelledDevice) -> tuple[str, ...]:
    """The labels that a device could get, from the shortest to the most exact."""
    assert device.spec and device.info
    if device.spec.backend == specs.REFERENCE:
        options = sorted(each for each in device.spec.argument.split(",") if each not in ("", "api=vulkan"))
        name = "-".join(["reference", *(each.removeprefix("api=").replace("=", "") for each in options)])
    elif specs.WARP_DESCRIPTION in device.info.description:
        name = "warp"
    else:
        description = _NOISE.sub("", re.sub(r"\((r|tm)\)", "", device.info.description.lower()))
        words = re.findall(r"[a-z0-9]+", description)[:_LABEL_WORDS] or ["device"]
        name = "-".join(["d3d12", *words] if device.info.api is Api.DIRECTX else words)
    name = f"offloader-{name}" if device.spec.backend == specs.EXTERNAL else name
    version = version_number(device.info.driver_version)
    return (name, f"{name}-{version.partition('.')[0]}", f"{name}-{version}") if version else (name,)
