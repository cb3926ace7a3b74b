"""Turns fixes into edits of a test's text, and saves them."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import accumulate

from shadertrial.lint.model import STRIDE, Defect, Fix
from shadertrial.repairs.model import Edit, Mistake, Repair, edited
from shadertrial.suite.rewrite import SavedText
from shadertrial.suite.testfile import TestFile
from shadertrial.writing import check_editable, replace_file


def apply_fixes(test: TestFile, defects: Sequence[Defect]) -> tuple[Defect, ...]:
    """Rewrite the file, changing no byte but those of the fixes. Gives the defects that were fixed.

    A repair was tried on the text as it is, so it is made alone.
    """
    saved = SavedText(test.path.read_bytes(), test.path)
    text = "".join(saved.lines)
    fixed: tuple[Defect, ...]
    if repaired := next((each for each in defects if each.repair and each.repair.certain), None):
        assert repaired.repair
        edits = repaired.repair.edits
        fixed = (repaired,) if all(text.startswith(each.old, each.start) for each in edits) else ()
    else:
        by_fix = fix_edits(text, defects)
        edits, fixed = tuple(by_fix.values()), tuple(each for each in defects if each.fix in by_fix)
    if fixed:
        check_editable(test.path, test.root)
        replace_file(test.path, saved.encode(edited(text, edits)))
    return fixed


def fix_edits(text: str, defects: Sequence[Defect]) -> dict[Fix, Edit]:
    """The edit for each of the defects' fixes that fits the text."""
    lines = re.findall(r".*\n|.+", text)
    starts = [0, *accumulate(map(len, lines))]
    fixes = list(dict.fromkeys(each.fix for each in defects if each.fix and each.fix.line <= len(lines)))
    # Two fixes for one text cannot both be certain.
    claims = Counter((fix.line, fix.old) for fix in fixes if fix.old)
    edits = {}
    for fix in fixes:
        line, start = lines[fix.line - 1], starts[fix.line - 1]
        if not fix.old:
            line_end = "\r\n" if lines[max(fix.line - 2, 0)].endswith("\r\n") else "\n"
            edits[fix] = Edit(start, "", fix.new + line_end)
        elif claims[fix.line, fix.old] == 1 and line.count(fix.old) == 1:
            edits[fix] = Edit(start + line.index(fix.old), fix.old, fix.new)
    return edits


def as_repairs(text: str, defects: Sequence[Defect]) -> list[Repair]:
    """The fixes of a pipeline's defects as one repair that has yet to be tried, or as none."""
    fixable = [each for each in defects if each.fix and not each.missing_feature]
    if not (edits := fix_edits(text, fixable)):
        return []
    repair = Repair(
        mistake=Mistake.INTERFACE,
        problem=fixable[0].message,
        action=f"write `{next(iter(edits)).new.strip()}`",
        edits=tuple(edits.values()),
        # Only Direct3D takes a stride from the pipeline, and the language fixes what it has to be.
        documented=all(each.rule == STRIDE for each in fixable),
    )
    return [repair]
