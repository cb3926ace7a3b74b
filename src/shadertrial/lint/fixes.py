"""Applies the fixes that are certain."""

from collections import Counter
from collections.abc import Sequence

from shadertrial.lint.model import Defect
from shadertrial.suite.rewrite import SavedText
from shadertrial.suite.testfile import TestFile
from shadertrial.writing import check_editable, replace_file


def apply_fixes(test: TestFile, defects: Sequence[Defect]) -> tuple[Defect, ...]:
    """Rewrite the file, changing no byte but those of the fixes. Gives the defects that were fixed."""
    saved = SavedText(test.path.read_bytes(), test.path)
    lines = list(saved.lines)
    fixes = list(dict.fromkeys(each.fix for each in defects if each.fix and each.fix.line <= len(lines)))
    # Two fixes for one text cannot both be certain.
    claims = Counter((fix.line, fix.old) for fix in fixes if fix.old)
    applied = set()
    for fix in sorted(fixes, key=lambda fix: not fix.old):
        line = lines[fix.line - 1]
        if not fix.old:
            neighbour = saved.lines[max(fix.line - 2, 0)]
            lines[fix.line - 1] = fix.new + ("\r\n" if neighbour.endswith("\r\n") else "\n") + line
        elif claims[fix.line, fix.old] == 1 and line.count(fix.old) == 1:
            lines[fix.line - 1] = line.replace(fix.old, fix.new)
        else:
            continue
        applied.add(fix)
    if applied:
        check_editable(test.path, test.root)
        replace_file(test.path, saved.encode("".join(lines)))
    return tuple(each for each in defects if each.fix in applied)
