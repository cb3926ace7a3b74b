"""Chooses what is reported of all that the rules found: each defect once, and none that the test silences."""

import re
from collections.abc import Callable, Collection, Iterable, Sequence, Set

from msgspec.structs import replace

from shadertrial.errors import Error
from shadertrial.lint.model import Defect, Severity

_SILENCE = re.compile(r"shadertrial:[ \t]*ignore\[([^\]]*)\]")
_COMMENT = re.compile(r"[ \t]*(#|//|;)")


def reported(defects: Iterable[Defect], lines: Sequence[str]) -> tuple[Defect, ...]:
    """The defects to report, in the order of the file. One that both formats show has the APIs of both."""
    merged: dict[tuple[int, str, str], Defect] = {}
    for defect in defects:
        key = defect.line, defect.rule, defect.message
        known = merged.get(key, defect)
        severity = Severity.ERROR if Severity.ERROR in (known.severity, defect.severity) else Severity.WARNING
        merged[key] = replace(known, severity=severity, apis=known.apis | defect.apis, fix=known.fix or defect.fix)
    kept = (each for each in merged.values() if not _is_silenced(each, lines))
    return tuple(sorted(kept, key=lambda each: (each.line, each.severity is Severity.WARNING, each.rule, each.message)))


def once_for_both_formats(defects: Iterable[Defect]) -> list[Defect]:
    """Join what the reference device finds at one line in SPIR-V and in DXIL, whose instructions have other names."""
    merged: dict[tuple[int, str, Severity], Defect] = {}
    for defect in defects:
        known = merged.get(key := (defect.line, defect.rule, defect.severity), defect)
        merged[key] = replace(known, apis=known.apis | defect.apis)
    return list(merged.values())


def _is_silenced(defect: Defect, lines: Sequence[str]) -> bool:
    """Whether `shadertrial: ignore[RULE]` stands on the defect's line, or in a comment alone on the line above."""
    above = [line for line in lines[max(defect.line - 2, 0) : defect.line - 1] if _COMMENT.match(line)]
    notes = _SILENCE.findall("\n".join([*above, *lines[defect.line - 1 : defect.line]]))
    return defect.rule in re.split(r"[,\s]+", ",".join(notes))


def chosen_defects(rules: Set[str], ignore: Collection[str], errors_only: bool) -> Callable[[Defect], bool]:
    """The filter that `--ignore` and `--errors-only` ask for. Raises `Error` for a name that is none of the rules."""
    if unknown := sorted(set(ignore) - rules):
        raise Error(f"there is no rule `{unknown[0]}`; the rules are {', '.join(sorted(rules))}")
    return lambda defect: defect.rule not in ignore and not (errors_only and defect.severity is Severity.WARNING)
