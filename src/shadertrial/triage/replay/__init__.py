"""Experiments on the reference device. They run in worker processes, and only they import NumPy.

This module has the two ways in, which the main process can name without importing the rest.
"""

from shadertrial.triage.replay.records import Explanation, Request, Study


def study(request: Request) -> Study:
    """What the reference device makes of a module, and of the values that a device got from it."""
    from shadertrial.triage.replay.studying import study_module

    return study_module(request)


def explain(request: Request, repair: bool) -> tuple[Explanation, ...]:
    """The single faults that reproduce the device's values or, with `repair`, that make a wrong module pass."""
    from shadertrial.triage.replay.injection import explain_values

    return explain_values(request, repair=repair)
