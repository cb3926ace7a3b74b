"""Rules over what a pipeline checks."""

import re
from collections.abc import Iterator

from shadertrial.lint.launch import Description
from shadertrial.lint.model import Defect, Severity
from shadertrial.lint.registry import Rules

RULES = Rules[Description]()


@RULES.rule
def checks_nothing(description: Description) -> Iterator[Defect]:
    pipeline = description.pipeline
    if not pipeline.results and not _is_read(description):
        message = "the pipeline has no `Results`, and no command reads the offloader's output"
        yield Defect(line=description.command_line, message=message)
    bound = {each.name for each in pipeline.resources}
    written = pipeline.outputs
    for index, result in enumerate(pipeline.results):
        if result.actual == result.expected:
            what = "itself"
        elif written.isdisjoint((result.actual, result.expected)):
            what = f"`{result.expected}`, and neither is bound for writing"
        else:
            continue
        # Of a buffer that is bound for reading, it may be the kind that is wrong.
        doubtful = result.actual != result.expected and result.actual in bound
        yield Defect(
            line=description.line(description.places.line("Results", index, "Actual")),
            message=f"`{result.name}` compares `{result.actual}` with {what}",
            severity=Severity.WARNING if doubtful else Severity.ERROR,
        )


def _is_read(description: Description) -> bool:
    """Output that goes to a pipe or a file still needs another command to judge it."""
    later = [each.text for each in description.subject.directives.script if each.line >= description.command_line]
    return description.printed and any(re.search(r"\||&&", text) or "%offloader" not in text for text in later)
