"""The words that every view uses for a cause and its verdict."""

from shadertrial.expectations.causes import Cause
from shadertrial.records import Action, Verdict


def cause_symptom(cause: Cause) -> str:
    others = len({each.signature for each in cause.verdicts} - {"", cause.signature})
    return f"{cause.signature}, and {others} more" if others else cause.signature or "a failure without a log"


def verdict_line(verdict: Verdict) -> str:
    if verdict.action is Action.TRIAGE:
        return "none yet; `shadertrial triage` finds whose fault it is"
    return f"{verdict.ruling}: {verdict.cause}"
