"""Explains wrong values by experiment: replay the module with one fault, and see whether the same values come out."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from itertools import islice

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from shadertrial.devices.reference.batch import WAVE_BUILT_INS
from shadertrial.devices.reference.choices import WAVE_SIZES, Choices
from shadertrial.devices.reference.ops import traits_of
from shadertrial.devices.reference.swaps import Swap
from shadertrial.devices.reference.traits import Trait
from shadertrial.errors import Error
from shadertrial.routes.replay.experiment import Buffers, Experiment
from shadertrial.routes.replay.fault_models import MODELS, FaultModel, mutations
from shadertrial.routes.replay.places import locate
from shadertrial.routes.replay.records import Explanation, Request
from shadertrial.shaders.spirv import Instruction, Module

STEP_BUDGET = 60_000
"""The reference device's steps that one search may take. They last a few seconds, and are the same on any machine."""
MOST_EXPLANATIONS = 3
_LEAST_REPLAYS = 8
_SAMPLED_ELEMENTS = 16
_REPAIRS = (
    FaultModel.SIGNEDNESS,
    FaultModel.OPERANDS_SWAPPED,
    FaultModel.OPERATION_DROPPED,
    FaultModel.DESCRIPTOR_INDEX,
    FaultModel.STRIDE,
)
"""The models that can also be the cure: a compiler makes these mistakes in both directions."""


class Injection(Struct, frozen=True, kw_only=True, eq=False):
    """One fault: in one instruction, in several of a kind, or in the device as a whole."""

    model: FaultModel
    phrase: str
    instructions: tuple[Instruction, ...] = ()
    everywhere: bool = False
    swaps: Mapping[int, Swap] = {}
    strides: Mapping[int, int] = {}
    choices: Choices | None = None

    @property
    def loses_work(self) -> bool:
        """Whether it skips an operation or misplaces data, as opposed to computing something else."""
        accesses = any(Trait.ACCESSES in traits_of(each.name) for each in self.instructions[:1])
        return accesses or self.model in (FaultModel.STRIDE, FaultModel.OPERATION_DROPPED)

    def replay(self, experiment: Experiment) -> Buffers | None:
        return experiment.replay(self.choices, self.swaps, self.strides)

    def includes(self, other: "Injection") -> bool:
        """Whether this is the same fault as the other, in the same instructions or in more."""
        return (self.model, self.phrase) == (other.model, other.phrase) and other.swaps.keys() <= self.swaps.keys()


def explain_values(request: Request, *, repair: bool) -> tuple[Explanation, ...]:
    with suppress(Error), np.errstate(all="ignore"):
        experiment = Experiment(request)
        if repair and request.check and not experiment.observed:
            return ()  # With no expected values to meet, as for CHECK-NOT, any damage could pass for a repair.
        if repair:
            found = search(experiment, experiment.passes, lambda each: each.model in _REPAIRS)
        else:
            found = search(experiment, experiment.reproduces) if experiment.observed else iter(())
        return tuple(
            Explanation(fault=each.phrase, everywhere=each.everywhere, place=locate(experiment, each.instructions))
            for each in islice(found, MOST_EXPLANATIONS)
        )
    return ()


def search(
    experiment: Experiment, wanted: Callable[[Buffers | None], bool], among: Callable[[Injection], bool] | None = None
) -> Iterator[Injection]:
    """The faults whose replay is as wanted, the likeliest first. One that is part of an earlier one is left out."""
    candidates = list(filter(among, injections(experiment)))
    behind = _behind_wrong_elements(experiment)

    def missed(injection: Injection) -> int:
        """How many wrong elements owe nothing to the fault's instructions."""
        return sum(makers.isdisjoint(injection.swaps) for makers in behind) if injection.swaps else 0

    candidates = [each for each in candidates if not behind or missed(each) < len(behind)]
    candidates.sort(key=lambda each: (missed(each) > 0, len(each.swaps) == 1))
    found: list[Injection] = []
    for candidate in candidates[: max(_LEAST_REPLAYS, STEP_BUDGET // experiment.clean.steps)]:
        if not any(each.includes(candidate) for each in found) and wanted(candidate.replay(experiment)):
            found.append(candidate)
            yield candidate


def injections(experiment: Experiment) -> list[Injection]:
    """Every fault that the models know for this module, in the order of the models."""
    groups: dict[tuple[FaultModel, str, str], dict[Instruction, Swap]] = {}
    for instruction in experiment.clean.executed:
        name = experiment.module.mnemonic(instruction)
        for mutation in mutations(experiment.module, instruction):
            groups.setdefault((mutation.model, name, mutation.phrase), {})[instruction] = mutation.swap
    found, makers = [], set(experiment.makers)
    for (model, name, phrase), group in sorted(groups.items(), key=lambda item: [*MODELS].index(item[0][0])):
        suspects = tuple(each for each in group if each in makers)
        for members in dict.fromkeys(filter(None, [*((each,) for each in group), tuple(group), suspects])):
            found.append(
                Injection(
                    model=model,
                    phrase=f"{name} {phrase}",
                    everywhere=len(members) == len(group) > 1,
                    instructions=members,
                    swaps={each.index: group[each] for each in members},
                )
            )
    return [*found, *_other_strides(experiment), *_other_devices(experiment)]


def _other_strides(experiment: Experiment) -> Iterator[Injection]:
    for id, type in experiment.module.types.items():
        if type.kind.endswith("Array") and (stride := type.decorations.get("ArrayStride", (0,))[0]):
            packed = type.inner.width // 8 * max(type.inner.count, 1) if type.inner.kind != "Matrix" else 0
            for other in sorted({packed, stride // 2, stride * 2, -(-stride // 16) * 16} - {0, stride}):
                phrase = f"a stride of {other} in place of {stride} for {type}"
                yield Injection(model=FaultModel.STRIDE, phrase=phrase, strides={id: other})


def _other_devices(experiment: Experiment) -> Iterator[Injection]:
    own, module = experiment.choices, experiment.module
    if any(Trait.WAVE in traits_of(each.name) for each in experiment.clean.executed) or _asks_about_waves(module):
        for size in (size for size in WAVE_SIZES if size != own.wave_size):
            yield Injection(model=FaultModel.WAVE_SIZE, phrase=f"waves of {size}", choices=replace(own, wave_size=size))
    if any(type.kind == "Float" and type.width != 32 for type in module.types.values()):
        flushing = replace(own, flush_denormals=frozenset({16, 32, 64}))
        yield Injection(model=FaultModel.FLUSH_TO_ZERO, phrase="denormals flushed to zero", choices=flushing)


def _asks_about_waves(module: Module) -> bool:
    built_ins = (*module.all("BuiltIn"), *module.all("OpDecorate"))
    return any(operand in WAVE_BUILT_INS for each in built_ins for operand in each.operands if isinstance(operand, str))


def _behind_wrong_elements(experiment: Experiment) -> list[set[int]]:
    """For some of the wrong elements, the instructions that make each. One that nothing writes has no say."""
    elements = [(seen.buffer, seen.start + index) for seen in experiment.observed for index in seen.wrong.tolist()]
    sample = elements[:: max(1, len(elements) // _SAMPLED_ELEMENTS)]
    behind = ({each.index for each in experiment.traced.makers(name, [index])} for name, index in sample)
    return [makers for makers in behind if makers]
