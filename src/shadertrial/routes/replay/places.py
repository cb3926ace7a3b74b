"""Where in the HLSL an instruction comes from."""

from collections.abc import Sequence
from contextlib import suppress

from shadertrial.errors import Error
from shadertrial.routes.behaviour import load_program
from shadertrial.routes.replay.experiment import Experiment
from shadertrial.shaders.spirv import Instruction, Module, SourceLine

_LONGEST_QUOTE = 70


def locate(experiment: Experiment, instructions: Sequence[Instruction]) -> str:
    """The end of a sentence, such as " (`%7 = OpIAdd u32 %5 1`, line 12: `Out[0] = a + 1;`)", or nothing."""
    if len(instructions) != 1:
        return f" ({_place(experiment, instructions)})" if instructions else ""
    if (index := instructions[0].index) not in experiment.places:
        experiment.places[index] = f" ({_place(experiment, instructions)})"
    return experiment.places[index]


def _place(experiment: Experiment, instructions: Sequence[Instruction]) -> str:
    first, *others = instructions
    place = f"`{experiment.module.render(first)}`" + (f" and {len(others)} more" if others else "")
    if not (line := line_in_test(experiment, first)):
        return place
    code = "".join(experiment.request.subject.lines[line - 1 : line]).strip()
    quoted = f"{code[:_LONGEST_QUOTE]}..." if len(code) > _LONGEST_QUOTE else code
    return f"{place}, line {line}: `{quoted}`"


def line_in_test(experiment: Experiment, instruction: Instruction) -> int | None:
    """The line of the test file that an instruction was compiled from, if that can be told."""
    with suppress(Error):
        if source := experiment.module.lines.get(instruction.index) or _line_in_twin(experiment, instruction):
            return experiment.request.subject.line_map.line(source.file, source.line)
    return None


def _line_in_twin(experiment: Experiment, instruction: Instruction) -> SourceLine | None:
    """Find an instruction's line in a second compile, perhaps another compiler's, as the module that ran has none."""
    if not experiment.request.with_lines:
        return None
    program = load_program(experiment.pipeline, experiment.request.with_lines)
    twin = program.module
    ours, theirs = _code(experiment.module), _code(twin)
    if [each.name for each in ours] == [each.name for each in theirs]:
        return twin.lines.get(theirs[ours.index(instruction)].index) if instruction in ours else None
    # The statement that writes an element which this instruction helps to make is the same in any correct compile.
    traced = program.run(experiment.focused, trace=True)
    for seen in experiment.observed:
        for element in (seen.start + seen.wrong).tolist():
            if instruction in experiment.traced.makers(seen.buffer, [element]):
                makers = traced.makers(seen.buffer, [element])
                lines = {twin.lines.get(each.index) for each in makers if each.name == instruction.name}
                return lines.pop() if len(lines) == 1 else None
    return None


def _code(module: Module) -> list[Instruction]:
    """The instructions of the functions. Between those of two stages lie the second one's declarations."""
    functions = zip(module.all("OpFunction"), module.all("OpFunctionEnd"), strict=False)
    code = (each for start, end in functions for each in module.instructions[start.index : end.index + 1])
    return [each for each in code if each.op not in ("OpLine", "OpNoLine")]
