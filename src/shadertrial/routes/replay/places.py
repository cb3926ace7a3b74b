"""Where in the HLSL an instruction comes from."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import PureWindowsPath

from shadertrial.devices.reference.program import Program
from shadertrial.errors import Error
from shadertrial.routes.replay.experiment import Experiment
from shadertrial.shaders.spirv import Instruction, Module, SourceLine, read_module, render

_LONGEST_QUOTE = 70


def locate(experiment: Experiment, instructions: Sequence[Instruction]) -> str:
    """The end of a sentence, such as " (`%7 = OpIAdd u32 %5 1`, line 12: `Out[0] = a + 1;`)", or nothing."""
    return f" ({_place(experiment, instructions)})" if instructions else ""


def _place(experiment: Experiment, instructions: Sequence[Instruction]) -> str:
    first = instructions[0]
    place = f"`{render(experiment.module, first)}`" + f" and {len(instructions) - 1} more" * (len(instructions) > 1)
    subject = experiment.request.subject
    with suppress(Error):
        if source := experiment.module.lines.get(first.index) or _line_in_twin(experiment, first):
            path = f"/{PureWindowsPath(source.file).as_posix()}"
            for part in (part for part in subject.parts if path.endswith(f"/{part.name}")):
                line = part.line - 1 + source.line
                quoted = "".join(subject.lines[line - 1 : line]).strip()
                return f"{place}, line {line}: `{quoted[:_LONGEST_QUOTE]}{'...' * (len(quoted) > _LONGEST_QUOTE)}`"
    return place


def _line_in_twin(experiment: Experiment, instruction: Instruction) -> SourceLine | None:
    """The module that ran has no lines, so they come from a second compile, perhaps by another compiler."""
    if not experiment.request.with_lines:
        return None
    twin = read_module(experiment.request.with_lines[0])
    ours, theirs = _code(experiment.module), _code(twin)
    if [each.name for each in ours] == [each.name for each in theirs]:
        return twin.lines.get(theirs[ours.index(instruction)].index) if instruction in ours else None
    # The statement that writes an element which this instruction helps to make is the same in any correct compile.
    traced = Program(experiment.pipeline, twin).run(experiment.choices, trace=True)
    for seen in experiment.observed:
        for element in (seen.start + seen.wrong).tolist():
            if instruction in experiment.traced.makers(seen.buffer, [element]):
                makers = traced.makers(seen.buffer, [element])
                lines = {twin.lines.get(each.index) for each in makers if each.name == instruction.name}
                return lines.pop() if len(lines) == 1 else None
    return None


def _code(module: Module) -> list[Instruction]:
    start = min(each.index for each in module.all("OpFunction"))
    return [each for each in module.instructions[start:] if each.op not in ("OpLine", "OpNoLine")]
