"""Results that look as if they called for an XFAIL edit, and the reasons that they do not."""

from collections.abc import Iterable

from shadertrial.expectations.conditions import Condition
from shadertrial.expectations.failure_groups import Fault
from shadertrial.expectations.history import History, Trend
from shadertrial.expectations.survey import Standing
from shadertrial.expectations.vocabulary import Role, role
from shadertrial.records import Api, Kind, Status
from shadertrial.suite.directives import Directives
from shadertrial.suite.expressions import feature_names
from shadertrial.symptoms.missing_files import lacks_include, lacks_named_file


def reason_to_leave(history: History) -> str:
    """Why one configuration's result calls for no edit; empty if it may."""
    name, result = history.configuration, history.latest.result
    if result.status.unexpected and history.trend is Trend.FLAKY:
        return f"{name} is flaky, so its {result.status} calls for no edit"
    if result.passes_only_here:
        return f"{name} passes, but {result.reason}, so the XFAIL stays"
    if result.status is Status.TIMEOUT:
        return f"{name} times out, which XFAIL does not absorb: mark it UNSUPPORTED"
    return ""


def passes_only_here(standing: Standing) -> set[str]:
    """The configurations that pass where upstream's offloader would fail, unless their API also has an XPASS."""
    caught_up = {cell.run.configuration.api for cell in standing.cells if cell.result.status is Status.XPASS}
    return {
        cell.result.configuration
        for cell in standing.cells
        if cell.result.passes_only_here and cell.run.configuration.api not in caught_up
    }


def is_malformed(fault: Fault) -> bool:
    return fault.outcome is not None and (fault.outcome.kind is Kind.BAD_TEST or lacks_named_file(fault.outcome))


def lacks_include_everywhere(fault: Fault, statuses: Iterable[Status]) -> bool:
    """A header that only some compilers come with does call for an XFAIL, but then the test passes somewhere."""
    return (
        fault.outcome is not None
        and lacks_include(fault.outcome)
        and all(each.failed is not False for each in statuses)
    )


def needs_validation_flag(fault: Fault, directives: Directives) -> bool:
    """Whether it fails only under `run --validation-layer`: on Vulkan, nothing but that flag loads the layer."""
    if fault.outcome is None or fault.outcome.kind is not Kind.VALIDATION:
        return False
    local = all(cell.run.origin == "local" and cell.run.configuration.api == Api.VULKAN for cell in fault.cells)
    return local and not any("-validation-layer" in line.text for line in directives.script)


def blames_host_for_version(fault: Fault, condition: Condition) -> bool:
    """Whether the condition names a host, for a compile that only this machine's version of the compiler fails."""
    rivals = {role(rival.expression) for rival in condition.rivals}
    hosts = Role.PLATFORM in map(role, feature_names(condition.expression))
    return not fault.on_device and hosts and Role.VERSION in rivals
