"""Whether SPIR-V modules are fit for a device. SPIRV-Tools is native code, so this is called in a worker."""

from collections.abc import Sequence, Set

from msgspec import Struct

from shadertrial.shaders.capabilities import capabilities
from shadertrial.shaders.spirv import Module, is_spirv, read_module
from shadertrial.shaders.validate import validate


class Soundness(Struct, frozen=True, kw_only=True):
    error: str = ""
    """The first line of the validator's complaint."""
    valid_with: tuple[str, ...] = ()
    """Features that were not enabled, and would make the modules valid."""
    unused: tuple[str, ...] = ()
    """Capabilities that the device lacks and nothing uses."""
    risky: tuple[str, ...] = ()
    """Where the device is not known, the unused capabilities that a device may lack."""
    dormant: tuple[str, ...] = ()
    """Capabilities that the device lacks, for a type that is declared and never computed with."""
    needed: tuple[str, ...] = ()
    """Capabilities and extensions that the device lacks, and the code uses."""

    @property
    def usable(self) -> bool:
        """Whether nothing that the device has to execute is wrong."""
        return not (self.error or self.unused or self.needed)


def check_modules(modules: Sequence[bytes], enabled: Set[str] | None) -> Soundness:
    """Validate modules for a device with these features enabled; None stands for a device that is not known."""
    unused, risky, dormant, needed = (list[str]() for _ in range(4))
    for data in modules:
        if not is_spirv(data):
            return Soundness(error="it is not SPIR-V")
        validity = validate(data, enabled)
        if validity.error:
            return Soundness(error=validity.error.splitlines()[0].strip(), valid_with=validity.valid_with)
        if _lacks_derivative_group(read_module(data)):
            return Soundness(error="a compute shader takes derivatives without a DerivativeGroup execution mode")
        if enabled is None:
            risky += (each.name for each in capabilities(read_module(data)) if each.unused and each.needs)
        idle = _idle_types(read_module(data)) if validity.unmet else set()
        spare = {need for each in validity.unmet if each.unused for need in each.needs}
        for each in validity.unmet:
            if each.unused:
                unused.append(each.name)
            elif each.name in idle:
                dormant.append(each.name)
            elif not (each.name.startswith("SPV_") and spare.intersection(each.needs)):
                needed.append(each.name)
    return Soundness(
        unused=_distinct(unused), risky=_distinct(risky), dormant=_distinct(dormant), needed=_distinct(needed)
    )


def _lacks_derivative_group(module: Module) -> bool:
    """SPV_KHR_compute_shader_derivatives requires the mode, and not every `spirv-val` checks that."""
    entries = module.entry_points
    has_mode = any(mode[0].startswith("DerivativeGroup") for entry in entries for mode in entry.modes)
    has_derivatives = any(each.op.startswith(("OpDPd", "OpFwidth")) for each in module.instructions)
    return has_derivatives and not has_mode and all(entry.model == "GLCompute" for entry in entries)


def _idle_types(module: Module) -> set[str]:
    """The number types, named as their capabilities are, that no instruction of a function takes or gives."""
    start = min((each.index for each in module.all("OpFunction")), default=0)
    values = {id for each in module.instructions[start:] for id in (each.result, *each.ids) if id}
    used = {module.types[type].scalar.id for id in values if (type := module.definitions[id].type)}
    names = {id: f"{type.kind}{type.width}" for id, type in module.types.items() if type.kind in ("Int", "Float")}
    return set(names.values()) - {names.get(id) for id in used}


def _distinct(names: Sequence[str]) -> tuple[str, ...]:
    return tuple(sorted(set(names)))
