"""What a draw leaves open besides the ranges of its values: which fragments there are, and how often a stage runs."""

import numpy as np

from shadertrial.devices.reference.ops import traits_of
from shadertrial.devices.reference.ops.pixel import writes_resource
from shadertrial.devices.reference.traits import Trait
from shadertrial.devices.reference.values import Taint
from shadertrial.pipeline.model import Buffer, Stage
from shadertrial.routes.replay import freedoms
from shadertrial.routes.replay.bounds.ranges import RangeObserver
from shadertrial.routes.replay.experiment import Experiment


def open_elements(experiment: Experiment, observer: RangeObserver, buffer: Buffer) -> Taint:
    """The plain labels of the elements that the rasteriser makes open. One label stands for all elements."""
    module, unsure = experiment.module, observer.unsure_pixels
    if not experiment.draws or buffer.name not in experiment.outputs:
        return None
    writes = [each for each in experiment.clean.executed if writes_resource(module, each, traits_of(each.name))]
    # Vulkan, "Shaders": a vertex may be shaded any number of times, and a fragment more than once.
    for each in writes:
        if experiment.program.stage_of(each) is Stage.VERTEX or Trait.ATOMIC in traits_of(each.name):
            return observer.mark(freedoms.REPEATED_INVOCATION, each.index)
    if unsure is None or not unsure.any():
        return None
    position = next(
        (each for each in module.variables if module.decorations(each.result).get("BuiltIn") == ("Position",)),
        module.variables[0],
    )
    if buffer.name != experiment.pipeline.bindings.render_target:
        return observer.mark(freedoms.COVERAGE, position.index)  # A fragment that may be there may write anywhere.
    where = np.zeros(buffer.size // buffer.format.size, np.bool_)
    where[: len(unsure) * buffer.channels] = unsure.repeat(buffer.channels)
    return observer.mark(freedoms.COVERAGE, position.index, where)
