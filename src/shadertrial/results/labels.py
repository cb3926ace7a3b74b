"""Default labels that stay with a compiler or a driver from one run to the next.

Two that are installed side by side get different labels, even if no run uses both. One that is rebuilt or upgraded in
place keeps its label, and so does one that takes the place of another that has been removed.
"""

import hashlib
import os
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from itertools import chain, count
from pathlib import Path

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from shadertrial.compilers.model import Compiler
from shadertrial.devices import specs
from shadertrial.errors import Error
from shadertrial.results.store import EVERY_BRANCH, Store
from shadertrial.runner.targets import LabelledDevice, Target, default_labels

_SYSTEM_MANIFESTS = (Path("/usr/share/vulkan/icd.d"), Path("/etc/vulkan/icd.d"))


class Installation(Struct, frozen=True, kw_only=True):
    kind: str
    """The label that it would have if it were alone, such as `dxc` or `llvmpipe`."""
    labels: tuple[str, ...]
    """The labels that would suit it, the best first."""
    path: str = ""
    """The compiler's file or the driver's manifest. Empty for a driver of the system."""
    selector: str = ""
    """What chose it among the devices at that path."""
    identity: str = ""
    version: str = ""


class _Claim(Struct, frozen=True):
    label: str
    holder: Installation


def with_lasting_labels(
    targets: Sequence[Target], path: Path, compiler_specs: Sequence[str], device_labels: Sequence[str]
) -> list[Target]:
    """Rename the targets to agree with the store's earlier runs, except where the user gave a label.

    A store that cannot be used changes nothing here. It is reported when the results are recorded.
    """
    given = [spec.partition("=")[0] for spec in compiler_specs if "=" in spec]
    compilers = {each.compiler.label: _compiler(each.compiler) for each in targets if each.compiler.label not in given}
    devices = {
        _device_label(each): _device(each)
        for each in targets
        if each.device and _device_label(each) not in device_labels
    }
    targets = list(map(_located, targets))
    with suppress(Error), Store(path) as store, store.exclusive():
        for_compiler = _settle_labels(store, "compilers", compilers, given)
        for_device = _settle_labels(store, "devices", devices, device_labels)
        return [_renamed(target, for_compiler, for_device) for target in targets]
    return list(targets)


def _settle_labels(
    store: Store, topic: str, installations: Mapping[str, Installation], given: Collection[str]
) -> dict[str, str]:
    """Map each label of this run to a lasting one, which the store remembers. Labels in `given` are the user's."""
    key = f"labels of {topic}"
    before = msgspec.json.decode(store.note(key) or "[]", type=list[_Claim])
    chosen: dict[str, str] = {}
    for matches in (_in_same_place, _is_same_build, _has_replaced):
        for name, new in installations.items():
            free = (each for each in before if each.label not in (*given, *chosen.values()))
            found = next((each for each in free if each.holder.kind == new.kind and matches(each.holder, new)), None)
            if found and name not in chosen:
                chosen[name] = found.label
    claims = list(before)
    for name, new in installations.items():
        if name not in chosen:
            taken = {*given, *chosen.values(), *(claim.label for claim in before)}
            taken |= _labels_of_other_versions(store, topic, new.version)
            numbered = (f"{new.kind}-{number}" for number in count(2))
            chosen[name] = next(label for label in chain(new.labels, numbered) if label not in taken)
        claims = _with_claim(claims, _Claim(chosen[name], new))
    if set(claims) != set(before):
        store.set_note(key, msgspec.json.encode(claims).decode())
    return chosen


def _labels_of_other_versions(store: Store, topic: str, version: str) -> set[str]:
    """Results from another machine, or from a store of format 1, hold a label without having claimed it."""
    labels = set()
    for name, keys in store.run_keys(EVERY_BRANCH).items():
        used = store.run(keys[-1]).configuration
        compiler, _, device = name.partition("/")
        label, last = (compiler, used.compiler_version) if topic == "compilers" else (device, used.driver_version)
        if last not in ("", version):
            labels.add(label)
    return labels


def _with_claim(claims: list[_Claim], new: _Claim) -> list[_Claim]:
    """Add the claim, unless it is from a copy of the label's holder: a copy may later be rebuilt differently."""
    holders = [each for each in claims if each.label == new.label and not _has_replaced(each.holder, new.holder)]
    if any(not _same_file(each.holder.path, new.holder.path) for each in holders):
        return claims
    kept = [each for each in holders if not _in_same_place(each.holder, new.holder)]
    return [*(each for each in claims if each.label != new.label), *kept, new]


def _in_same_place(old: Installation, new: Installation) -> bool:
    return old.selector == new.selector and _same_file(old.path, new.path)


def _is_same_build(old: Installation, new: Installation) -> bool:
    return bool(old.identity) and old.identity == new.identity


def _has_replaced(old: Installation, new: Installation) -> bool:
    return bool(old.path) and not any(map(os.path.exists, old.path.split(os.pathsep)))


def _same_file(one: str, other: str) -> bool:
    return one == other or (bool(one and other) and os.path.realpath(one) == os.path.realpath(other))


def _located(target: Target) -> Target:
    installed = [_compiler(target.compiler), *([_device(target)] if target.device else [])]
    digest = hashlib.sha256(msgspec.json.encode([(each.path, each.selector) for each in installed])).hexdigest()
    return replace(target, configuration=replace(target.configuration, installation=digest[:12]))


def _renamed(target: Target, compilers: dict[str, str], devices: dict[str, str]) -> Target:
    compiler = replace(target.compiler, label=compilers.get(target.compiler.label, target.compiler.label))
    name = f"{compiler.label}/{devices.get(_device_label(target), _device_label(target))}"
    return replace(target, compiler=compiler, configuration=replace(target.configuration, name=name))


def _device_label(target: Target) -> str:
    return target.name.partition("/")[2]


def _compiler(compiler: Compiler) -> Installation:
    kind = compiler.family.lower()
    path = _absolute(compiler.path)
    return Installation(kind=kind, labels=(kind,), path=path, identity=compiler.identity, version=compiler.version)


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
        version=info.driver_version,
    )


def _absolute(path: str) -> str:
    return str(Path(path).absolute()).encode(errors="backslashreplace").decode()
