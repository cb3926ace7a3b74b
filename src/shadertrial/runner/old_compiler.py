"""Pointing to a current DXC when tests fail with the default one, whose own bugs fail many."""

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

from shadertrial.compilers.find import DEFAULT_DXC_VERSION, has_newer_release
from shadertrial.records import Kind, Result, Status

if TYPE_CHECKING:
    from shadertrial.runner.targets import Target


def old_compiler_warnings(results: Iterable[Result], targets: Iterable["Target"]) -> Iterator[str]:
    old = {target.name for target in targets if has_newer_release(target.compiler)}
    failures = (result for result in results if result.configuration in old and result.status is Status.FAIL)
    if any(result.outcome and result.outcome.kind is not Kind.BAD_TEST for result in failures):
        yield f"DXC {DEFAULT_DXC_VERSION}, the default, is old: `shadertrial toolchain install dxc` gets the latest"
