"""Experiments on the reference device. They run in worker processes, because they import NumPy.

This module has the ways in, which the main process can name without importing the rest.
"""

from shadertrial.routes.replay.records import Explanation, PermittedBehaviour, ReferenceResult, Request


def execute(request: Request) -> ReferenceResult:
    """What the reference device makes of a module, and of the values that a device got from it."""
    from shadertrial.routes.replay.execution import execute_shader

    return execute_shader(request)


def find_permitted(request: Request) -> PermittedBehaviour | None:
    """The choices of a device under which another route's module would give the same values."""
    from shadertrial.routes.replay.execution import permitted_behaviour

    return permitted_behaviour(request)


def explain(request: Request, repair: bool) -> tuple[Explanation, ...]:
    """The single faults that reproduce the device's values or, with `repair`, that make a wrong module pass."""
    from shadertrial.routes.replay.injection import explain_values

    return explain_values(request, repair=repair)
