"""Whose values to expect when routes disagree."""

from collections.abc import Mapping, Sequence

from shadertrial.records import ModuleFormat
from shadertrial.routes.route import Route

Backend = tuple[str, ModuleFormat | None]
"""A compiler's family and a format. Routes that share both can share a bug, so they have one vote between them."""


def backend_of(route: Route) -> Backend:
    return route.compiler.family, route.format


def best_supported(agreeing: Mapping[int, Sequence[int]], backends: Sequence[Backend]) -> tuple[int, bool]:
    """The route that the most back ends agree with, and whether one that disagrees with it has as many.

    Routes are numbered as in `backends`. `agreeing` has, for each candidate, the routes that compute its values.
    """
    votes = {route: len({backends[each] for each in others}) for route, others in agreeing.items()}
    best = max(votes, key=votes.__getitem__)
    return best, any(votes[route] == votes[best] for route in votes if route not in agreeing[best])
