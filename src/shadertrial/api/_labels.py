"""The names of a run's configurations, made to agree with those of the store's earlier runs."""

import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from msgspec.structs import replace

from shadertrial.compilers.model import Compiler
from shadertrial.devices import specs
from shadertrial.errors import Error
from shadertrial.results.labels import Installation, settle_labels
from shadertrial.results.store import Store
from shadertrial.runner.targets import LabelledDevice, Target, default_labels

_SYSTEM_MANIFESTS = (Path("/usr/share/vulkan/icd.d"), Path("/etc/vulkan/icd.d"))


def with_lasting_labels(
    targets: Sequence[Target], path: Path, compiler_specs: Sequence[str], device_labels: Sequence[str]
) -> list[Target]:
    """Labels that the user gave stay. A store that cannot be used is reported when the results are recorded."""
    given = [spec.partition("=")[0] for spec in compiler_specs if "=" in spec]
    compilers = {each.compiler.label: _compiler(each.compiler) for each in targets if each.compiler.label not in given}
    devices = {
        _device_label(each): _device(each)
        for each in targets
        if each.device and _device_label(each) not in device_labels
    }
    with suppress(Error), Store(path) as store, store.exclusive():
        for_compiler = dict(
            zip(compilers, settle_labels(store, "compilers", [*compilers.values()], given), strict=True)
        )
        for_device = dict(
            zip(devices, settle_labels(store, "devices", [*devices.values()], device_labels), strict=True)
        )
        return [_renamed(target, for_compiler, for_device) for target in targets]
    return list(targets)


def _renamed(target: Target, compilers: dict[str, str], devices: dict[str, str]) -> Target:
    compiler = replace(target.compiler, label=compilers.get(target.compiler.label, target.compiler.label))
    name = f"{compiler.label}/{devices.get(_device_label(target), _device_label(target))}"
    return replace(target, compiler=compiler, configuration=replace(target.configuration, name=name))


def _device_label(target: Target) -> str:
    return target.name.partition("/")[2]


def _compiler(compiler: Compiler) -> Installation:
    kind = compiler.family.lower()
    return Installation(kind=kind, labels=(kind,), path=_absolute(compiler.path), identity=compiler.identity)


def _device(target: Target) -> Installation:
    spec, info = target.device, target.info
    assert spec and info
    labels = default_labels(LabelledDevice("", spec, info))
    variables = {**os.environ, **dict(spec.environment)}
    path, selector = "", spec.argument
    if spec.backend == specs.EXTERNAL:
        path, selector = spec.argument, variables.get(specs.GPU_NAME_VARIABLE, "")
    elif spec.backend != specs.REFERENCE:
        path = variables.get("VK_DRIVER_FILES") or variables.get("VK_ICD_FILENAMES", "")
    if Path(path).parent in _SYSTEM_MANIFESTS:
        path, selector = "", f"{path} {selector}"
    return Installation(
        kind=labels[0],
        labels=(_device_label(target), *labels[1:]),
        path=os.pathsep.join(_absolute(each) for each in path.split(os.pathsep) if each),
        selector=f"{info.driver} {selector}",
        # The system has one build of each version, whichever other drivers the loader opens with it.
        identity=info.driver_identity if path else f"{info.description} {info.driver} {info.driver_version}",
    )


def _absolute(path: str) -> str:
    return str(Path(path).absolute()).encode(errors="backslashreplace").decode()
