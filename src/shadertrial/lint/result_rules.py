"""Rules over what a pipeline checks."""

import re
from collections.abc import Iterator

from shadertrial.lint.launch import Description
from shadertrial.lint.model import Defect
from shadertrial.lint.registry import Rules

RULES = Rules[Description]()


@RULES.rule
def checks_nothing(description: Description) -> Iterator[Defect]:
    pipeline = description.pipeline
    if not pipeline.results and not _is_read(description):
        message = "the pipeline has no `Results`, and no command reads the offloader's output"
        yield Defect(line=description.command_line, message=message)
    written = {each.name for each in description.resources() if each.kind.writable} | {pipeline.bindings.render_target}
    for index, result in enumerate(pipeline.results):
        if result.actual == result.expected:
            message = f"`{result.name}` compares `{result.actual}` with itself"
        elif written.isdisjoint((result.actual, result.expected)) and not _is_input(description, result.actual):
            message = (
                f"`{result.name}` compares `{result.actual}` and `{result.expected}`, and no shader can write either"
            )
        else:
            continue
        yield Defect(line=description.line(description.places.line("Results", index, "Actual")), message=message)


def _is_read(description: Description) -> bool:
    """Output that goes to a pipe or a file still needs another command to judge it."""
    later = [each.text for each in description.subject.directives.script if each.line >= description.command_line]
    return description.printed and any(re.search(r"\||&&", text) or "%offloader" not in text for text in later)


def _is_input(description: Description, name: str) -> bool:
    """Then it is its kind that is wrong, or the test means to show that it stays as it was."""
    return any(each.name == name for each in description.resources())
