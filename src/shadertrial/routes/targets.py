"""Variants of the runner's targets, made by changing what a test's RUN lines expand to."""

from msgspec.structs import replace

from shadertrial.devices.specs import parse_device, reference_device
from shadertrial.routes.route import STRICT_FLOATS, Route
from shadertrial.runner.script import COMPILER
from shadertrial.runner.session import Session
from shadertrial.runner.targets import Target
from shadertrial.suite.local_config import LocalConfigs


def route_of(target: Target) -> Route:
    api = target.configuration.api
    return Route(target.compiler, api.module_format if api else None)


def on_reference(session: Session, route: Route, wave_size: int = 0) -> Target:
    """The target that runs a route's modules on the reference device."""
    [target] = session.targets([route.compiler], [("", parse_device(reference_device(route.format, wave_size)))])
    return target


def unoptimized(target: Target) -> Target | None:
    """The target on the unoptimised variant of its route, if its compiler has one."""
    if not (route := route_of(target).unoptimized()):
        return None
    arguments = " ".join(route.arguments)
    compiler = replace(target.compiler, label=f"{target.compiler.label} {arguments}")
    return with_command(replace(target, compiler=compiler), f"{COMPILER} {arguments}")


def with_command(target: Target, command: str) -> Target:
    """The target with this command wherever a RUN line calls the compiler."""
    base = target.folders.base
    substitutions = [(pattern, text.replace(COMPILER, command)) for pattern, text in base.substitutions]
    return replace(target, folders=LocalConfigs(base.features, substitutions))


def without_strict_floats(target: Target) -> Target:
    """The target with `-Gis` taken out of every RUN line."""
    base, removal = target.folders.base, (rf"\s{STRICT_FLOATS}\b", "")
    return replace(target, folders=LocalConfigs(base.features, [*base.substitutions, removal]))
