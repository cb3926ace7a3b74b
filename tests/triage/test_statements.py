"""The rules and what they can say, held against the manual and the source."""

import re
from pathlib import Path

import pytest

from shadertrial import triage
from shadertrial.routes.replay.records import CaveatKind
from shadertrial.triage.judge import RULES
from shadertrial.triage.log_statements import Advice, LogCause, LogDoubt, LogEvidence
from shadertrial.triage.rules.log import LOG_RULES
from shadertrial.triage.rules.matrix import matrix_points
from shadertrial.triage.statements import Aside, Cause, Doubt, Evidence, NextStep
from shadertrial.triage.value_statements import Remedy, ValueCause, ValueDoubt, ValueEvidence


def test_the_manual_shows_every_rule_in_order():
    manual = (Path(__file__).parents[2] / "docs" / "verdicts.md").read_text(encoding="utf-8")
    rules = dict.fromkeys((*RULES, *LOG_RULES, matrix_points))
    assert re.findall(r"(?m)^\| `(\w+)` \|", manual) == [rule.__name__ for rule in rules]


@pytest.mark.parametrize(
    "kind",
    [
        Aside,
        Cause,
        Doubt,
        Evidence,
        NextStep,
        Advice,
        LogCause,
        LogDoubt,
        LogEvidence,
        Remedy,
        ValueCause,
        ValueDoubt,
        ValueEvidence,
    ],
)
def test_every_statement_is_made_somewhere(kind):
    source = "".join(path.read_text(encoding="utf-8") for path in Path(triage.__file__).parent.rglob("*.py"))
    by_name = CaveatKind.__members__ if kind is ValueDoubt else ()
    assert {*re.findall(rf"\b{kind.__name__}\.([A-Z_]+)\b", source), *by_name} == set(kind.__members__)
