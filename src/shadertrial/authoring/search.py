"""Looks for inputs that leave nothing undefined or open, and among those for ones on which the routes disagree.

It runs in a worker process. The effort is counted in the reference device's steps, so that a seed always gives the
same test.
"""

import math
import re
from collections import deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import cycle, islice

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from shadertrial.authoring import inputs
from shadertrial.authoring.comparison import Comparison, Flaw, Output, read_buffer
from shadertrial.authoring.drawing import TARGET
from shadertrial.authoring.interface import Data, Port
from shadertrial.authoring.model import MOST_DIFFERENCES, Note, Remark
from shadertrial.authoring.results import differences, with_results
from shadertrial.authoring.task import Choice, Task
from shadertrial.devices.reference import rules
from shadertrial.devices.reference.choices import Choices
from shadertrial.devices.reference.observer import Observer
from shadertrial.devices.reference.ops import traits_of
from shadertrial.devices.reference.program import Program, Replay
from shadertrial.devices.reference.traits import Trait
from shadertrial.errors import Error
from shadertrial.pipeline.model import Buffer, Pipeline, Stage
from shadertrial.pipeline.rules import check_results
from shadertrial.routes.behaviour import load_program, observe
from shadertrial.routes.replay.bounds.elements import Bounds
from shadertrial.routes.replay.experiment import Experiment
from shadertrial.routes.wave_size import wave_size_for
from shadertrial.shaders.modules import load_module
from shadertrial.shaders.spirv import Instruction, Module

_STEP_LIMIT = 50_000
"""A loop that an invented input keeps going for longer is given up."""
_STEPS_TO_SPEND = 6_000
_MOST_HUNTS = 24
_MOST_BLENDS = 8
_LANES = 8
"""A shader that tells its groups apart gets enough of them for this many invocations."""
_ROOMY_ELEMENTS = 4096
_ROOMY_BYTES = 1 << 20
_LEAST_SIDE = 4
_NOTES = {
    Flaw.LOOSE: Remark.LOOSE,
    Flaw.OPEN: Remark.UNCHECKED,
    Flaw.OPEN_ON_ONE_ROUTE: Remark.OPEN_ON_ONE_ROUTE,
    Flaw.NO_STATED_ACCURACY: Remark.NO_STATED_ACCURACY,
}


class _Trial(Struct, frozen=True):
    data: Data
    groups: tuple[int, int, int]
    comparison: Comparison
    invented: tuple[Port, ...]
    """The ports whose invented contents the shader reads."""


def choose(task: Task) -> Choice:
    with np.errstate(all="ignore"):
        return _Search(task).choice()


class _Search:
    def __init__(self, task: Task) -> None:
        self._task, self._interface = task, task.interface
        self._ports = [each for each in task.interface.ports if each.has_data]
        self._given = {
            each.name: inputs.given(each, task.data[each.name]) for each in self._ports if each.name in task.data
        }
        self._choices = Choices(wave_size=wave_size_for(task.requests[0].subject))
        self._step_limit, self._steps = _STEP_LIMIT, 1
        self._obstacles: dict[int, str] = {}
        self._modules = {}
        self._prepared: dict[tuple[int, int, int], list[Program]] = {}
        for route, request in enumerate(task.requests):
            try:
                modules = [load_module(each) for each in request.offload.modules]
                program = load_program(self._interface.pipeline(self._invented(inputs.zeros, {}), (1, 1, 1)), modules)
            except Error as error:
                self._obstacles[route] = str(error)
            else:
                self._modules[route], self._group_size = modules, program.group_size
        self._backends = [task.backends[route] for route in self._modules]
        if not self._modules:
            raise Error(f"the reference device cannot run it: {self._obstacles[0]}")

    def choice(self) -> Choice:
        baseline, palette = self._baseline()
        if not baseline.comparison.outputs:
            raise Error("it writes to no buffer with any of the inputs that were tried, so there is nothing to check")
        self._step_limit = 20 * self._steps + 1000
        if baseline.comparison.surely_disagrees or not baseline.invented:
            return self._finished(baseline)
        effort = _STEPS_TO_SPEND // self._steps
        blends = max(2, min(_MOST_BLENDS, effort // 4))
        for suspect in self._suspects(baseline, palette, max(3, min(_MOST_HUNTS, effort))):
            tamed = self._blended(
                suspect, baseline.data, lambda each: each.surely_disagrees, 3 * _MOST_BLENDS, baseline
            )
            if tamed.comparison.badness <= baseline.comparison.badness:
                return self._finished(tamed)
        wild = self._reinvented(baseline, inputs.edges, 0)
        worst = baseline.comparison.badness
        if worst and worst[0] > Flaw.LOOSE:
            return self._finished(baseline)  # Edges would rest on whatever is open as well.
        return self._finished(self._blended(baseline, wild, lambda each: each.badness <= worst, blends))

    # Finding inputs

    def _baseline(self) -> tuple[_Trial, inputs.Palette]:
        """The first tame inputs that leave no flaw, or else those that leave the least."""
        found, obstacle = list[tuple[_Trial, inputs.Palette]](), None
        for palette in (*inputs.TAME_PALETTES, *inputs.LAST_RESORTS):
            is_good_enough = any(trial.comparison.badness[0] < Flaw.OPEN_ON_ONE_ROUTE for trial, _ in found)
            if palette in inputs.LAST_RESORTS and is_good_enough:
                break
            for groups in self._group_counts():
                try:
                    data, invented = self._sized(palette, groups)
                    trial = _Trial(data, groups, self._compared(data, groups), invented)
                except Error as error:
                    obstacle = obstacle or error
                    continue
                if not trial.comparison.badness:
                    return trial, palette
                found.append((trial, palette))
            if found and not found[-1][0].invented and found[-1][0].comparison.outputs:
                break
        if not found:
            raise Error(f"no inputs were found on which it runs: {obstacle}")
        return min(found, key=lambda each: each[0].comparison.badness)

    def _group_counts(self) -> list[tuple[int, int, int]]:
        shader = self._interface.shader
        if self._task.groups or shader.stage is not Stage.COMPUTE:
            return [self._task.groups or (1, 1, 1)]
        several = (
            _LANES // math.prod(self._group_size) if re.search(r"(?i)SV_(DispatchThread|Group)ID", shader.code) else 1
        )
        return [(several, 1, 1), (1, 1, 1)] if several > 1 and not self._given else [(1, 1, 1)]

    def _sized(self, palette: inputs.Palette, groups: tuple[int, int, int]) -> tuple[Data, tuple[Port, ...]]:
        """Run with roomy buffers, and cut each down to what is used. One that is only written starts as zeros."""
        extent = [size * count for size, count in zip(self._group_size, groups, strict=True)]
        side = max(_LEAST_SIDE, *extent[:2])
        wanted = max(_ROOMY_ELEMENTS, 16 * math.prod(extent))
        room = {
            each.name: side**2 if each.is_texture else max(min(wanted, _ROOMY_BYTES // each.size), 1)
            for each in self._ports
        }
        data = self._invented(palette, room)
        replays = [self._run(each) for each in self._programs(data, groups)]
        self._steps = sum(each.steps for each in replays) or 1
        invented = []
        for port in (each for each in self._ports if each.name not in self._given):
            footprints = [footprint for each in replays for footprint in each.footprints(port.name)]
            elements = -(-max((each.end for each in footprints), default=0) // port.size) or 1
            if port.is_texture or not port.contents.stride:
                elements = len(data[port.name][0]) // port.size
            elif elements == room[port.name]:  # The shader asks for the buffer's length.
                elements = max(_LANES, math.prod(extent))
            is_read = not port.is_writable or any(each.read for each in footprints)
            size = elements * port.size
            data[port.name] = tuple(each[:size] if is_read else bytes(size) for each in data[port.name])
            invented += [port] if is_read else []
        return data, tuple(invented)

    def _invented(
        self, palette: inputs.Palette, elements: Mapping[str, int], round: int = 0
    ) -> dict[str, tuple[bytes, ...]]:
        seed = self._task.seed, round
        return {
            port.name: self._given.get(port.name)
            or inputs.invented(port, place, elements.get(port.name, 1) if port.contents.stride else 1, palette, seed)
            for place, port in enumerate(self._ports)
        }

    def _reinvented(self, trial: _Trial, palette: inputs.Palette, round: int) -> Data:
        fresh = self._invented(
            palette, {each.name: len(trial.data[each.name][0]) // each.size for each in trial.invented}, round
        )
        return {**trial.data, **{each.name: fresh[each.name] for each in trial.invented}}

    def _suspects(self, baseline: _Trial, palette: inputs.Palette, rounds: int) -> Iterator[_Trial]:
        """Other inputs on which the routes surely disagree. Bounds are worked out only if plain runs differ."""
        palettes = cycle(dict.fromkeys([inputs.edges, inputs.ordinary, palette]))
        examinations = _MOST_BLENDS // 2
        for round, each in enumerate(islice(palettes, rounds), 1):
            data = self._reinvented(baseline, each, round)
            try:
                first, *others = (self._run(program) for program in self._programs(data, baseline.groups))
                if self._overruns(first) or all(_look_alike(first.buffers, other.buffers) for other in others):
                    continue
                trial = replace(baseline, data=data, comparison=self._compared(data, baseline.groups))
            except Error:
                continue
            if trial.comparison.surely_disagrees:
                yield trial
            elif not (examinations := examinations - 1):
                return

    def _blended(
        self, trial: _Trial, donor: Data, keeps: Callable[[Comparison], bool], tries: int, goal: _Trial | None = None
    ) -> _Trial:
        """Take over as much of the donor's contents as `keeps` allows, or until the trial is as good as the goal.

        First all of them are tried, then each buffer, and then ever smaller parts of those that fail.
        """
        whole = [(port, 0, len(trial.data[port.name][0])) for port in trial.invented]
        pending = deque([whole])
        for _ in range(tries):
            if not pending or (goal and trial.comparison.badness <= goal.comparison.badness):
                break
            data, pieces = dict(trial.data), pending.popleft()
            for port, start, end in pieces:
                pairs = zip(data[port.name], donor[port.name], strict=True)
                data[port.name] = tuple(ours[:start] + theirs[start:end] + ours[end:] for ours, theirs in pairs)
            try:
                if keeps(comparison := self._compared(data, trial.groups)):
                    trial = replace(trial, data=data, comparison=comparison)
                    continue
            except Error:
                pass  # These inputs go out of bounds, or keep a loop going.
            pending.extend(_halves(pieces))
        return trial

    # Running the routes

    def _programs(self, data: Data, groups: tuple[int, int, int]) -> list[Program]:
        pipeline = self._interface.pipeline(data, groups)
        if groups not in self._prepared:
            self._prepared[groups] = [load_program(pipeline, modules) for modules in self._modules.values()]
        return [each.with_data(pipeline) for each in self._prepared[groups]]

    def _run(self, program: Program) -> Replay:
        return program.observe(self._choices, Observer(), step_limit=self._step_limit, footprints=True)

    def _overruns(self, replay: Replay) -> str:
        """The name of a buffer whose bounds the run has left, if any."""
        buffers = (each.name for each in self._ports if not each.is_texture and each.contents.stride)
        return next((name for name in buffers if any(each.overrun for each in replay.footprints(name))), "")

    def _compared(self, data: Data, groups: tuple[int, int, int]) -> Comparison:
        """Raises `Error` if a run does not end, or if every route leaves a buffer's bounds."""
        programs = self._programs(data, groups)
        replays = [self._run(each) for each in programs]
        if all(map(self._overruns, replays)):
            raise Error(f"it goes beyond the end of `{self._overruns(replays[0])}`")
        names = [each.name for each in self._ports if any(_writes(replay, each) for replay in replays)]
        requests = (self._task.requests[route] for route in self._modules)
        bounds = [Bounds(Experiment(*pair)) for pair in zip(requests, programs, strict=True)]
        outputs = []
        for name in [*names, TARGET] if self._interface.target else names:
            readings = [read_buffer(each, program.module, name) for each, program in zip(bounds, programs, strict=True)]
            outputs.append(Output(name, replays[0].buffer(name).format, readings, self._backends))
        return Comparison(outputs, self._backends)

    # The result

    def _finished(self, trial: _Trial) -> Choice:
        comparison, routes = trial.comparison, list(self._modules)
        if any(each.reason.startswith(rules.INTERFACE_MISMATCH.name) for each in comparison.outputs):
            raise Error("the vertex shader that was written does not fit its inputs in every format")
        computing = list(self._computing_routes(trial))
        if comparison.undecided:
            comparison = Comparison(comparison.outputs, self._backends, computing)
        # What a compiler folds undefined behaviour to looks like a value that it guarantees.
        may_be_folded = comparison.rests_on_openness and set(computing).isdisjoint(comparison.agreeing)
        checked = [each for each in comparison.outputs if comparison.flaws[each.name] is not Flaw.OPEN]
        if not checked:
            first = comparison.outputs[0]
            raise Error(f"with every input that was tried, `{first.name}` is undefined or left open ({first.reason})")
        pipeline = with_results(self._interface.pipeline(trial.data, trial.groups), checked, comparison)
        flawed = ((each, comparison.flaws[each.name]) for each in comparison.outputs)
        notes = [Note(_NOTES[flaw], each.name, each.reason) for each, flaw in flawed if flaw in _NOTES]
        if trial.groups != (1, 1, 1) and not self._task.groups:
            notes.append(Note(Remark.GROUPS, str(trial.groups[0])))
        notes += self._wave_notes(pipeline, self._modules[routes[comparison.reference]])
        return Choice(
            pipeline=pipeline,
            obstacles=self._obstacles,
            reference=routes[comparison.reference],
            dissenters=tuple(routes[each] for each in comparison.dissenters),
            undecided=comparison.undecided or may_be_folded,
            differences=tuple(islice(differences(checked, comparison), MOST_DIFFERENCES)),
            notes=tuple(notes),
        )

    def _computing_routes(self, trial: _Trial) -> Iterator[int]:
        """The routes that compute the first disputed element, rather than store what their compiler folded it to.

        Their value comes from the API's definition of each operation, which is the better guess between level sides.
        """
        for disputed in islice(differences(trial.comparison.checked, trial.comparison), 1):
            for route, program in enumerate(self._programs(trial.data, trial.groups)):
                makers = program.run(self._choices, trace=True).makers(disputed.buffer, [disputed.index])
                if any(_gives_unknown_number(program.module, each) for each in makers):
                    yield route

    def _wave_notes(self, pipeline: Pipeline, modules: Sequence[Module]) -> Iterator[Note]:
        if not any(name.startswith("GroupNonUniform") for each in modules for name in each.capabilities):
            return
        if rules.WAVE_SIZE.name in observe(pipeline, modules, self._choices.wave_size).rules:
            yield Note(Remark.WAVE_SIZE, str(self._choices.wave_size))
        if self._interface.shader.stage is Stage.COMPUTE and math.prod(self._group_size[1:]) > 1:
            by_rows = load_program(pipeline, modules).run(replace(self._choices, row_waves=True, junk=0))
            if check_results(replace(pipeline, buffers=by_rows.buffers)):
                yield Note(Remark.WAVE_LAYOUT)


def _gives_unknown_number(module: Module, instruction: Instruction) -> bool:
    """Whether it loads or computes a number, and does not just put constants together."""
    is_number = instruction.type and module.types[instruction.type].scalar.kind in ("Int", "Float")
    loads = re.search("Load|Read|Fetch", instruction.name)
    return bool(is_number and (loads or Trait.MOVES not in traits_of(instruction.name)))


def _writes(replay: Replay, port: Port) -> bool:
    return any(each.written for each in replay.footprints(port.name))


def _look_alike(ours: tuple[Buffer, ...], theirs: tuple[Buffer, ...]) -> bool:
    return all(one.data == other.data for one, other in zip(ours, theirs, strict=True))


def _halves(pieces: list[tuple[Port, int, int]]) -> list[list[tuple[Port, int, int]]]:
    """Several stretches of buffers in two lots, or one stretch cut between two numbers."""
    if len(pieces) > 1:
        return [pieces[: len(pieces) // 2], pieces[len(pieces) // 2 :]]
    [(port, start, end)] = pieces
    unit = max(each.format.size for each in port.contents.numbers)
    middle = start + (end - start) // 2 // unit * unit
    return [[(port, start, middle)], [(port, middle, end)]] if middle > start else []
