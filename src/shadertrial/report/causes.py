"""The words that every view uses for a cause and its verdict."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from shadertrial.expectations.causes import Cause
from shadertrial.records import Action, Verdict

if TYPE_CHECKING:  # `run` imports this module, and starts sooner without the search for conditions.
    from shadertrial.expectations.failure_groups import Fault


def cause_symptom(cause: Cause) -> str:
    others = len({each.signature for each in cause.verdicts} - {"", cause.signature})
    return f"{cause.signature}, and {others} more" if others else cause.signature or "a failure without a log"


def verdicts_on(fault: "Fault", verdicts: Sequence[Verdict]) -> list[Verdict]:
    """The verdicts on one fault, beginning with the one on the configuration whose log the fault shows."""
    own = [each for each in verdicts if each.test == fault.test and each.configurations[0] in fault.configurations]
    return sorted(own, key=lambda each: fault.cells[0].result.configuration not in each.configurations)


def verdict_line(verdict: Verdict) -> str:
    if verdict.action is Action.TRIAGE:
        return "none yet; `shadertrial triage` finds whose fault it is"
    return f"{verdict.ruling}: {verdict.cause}"
