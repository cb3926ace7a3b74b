"""Starting the workers, compilers and devices that a request names."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from msgspec.structs import replace

from shadertrial.results.names import locate_tests
from shadertrial.runner.choices import any_needs_device, choose_compilers, choose_devices, choose_options
from shadertrial.runner.workers import Workers
from shadertrial.runs.request import Request
from shadertrial.toolchain.settings import load_settings

if TYPE_CHECKING:
    from shadertrial.runs.suite_runner import SuiteRunner


@contextmanager
def open_runner(request: Request) -> Iterator["SuiteRunner"]:
    """Leaving the context ends every process that was started."""
    settings = request.settings or load_settings()
    request = replace(request, paths=locate_tests(request.paths, settings.store_path(request.store)))
    options = choose_options(
        settings,
        workers=request.workers,
        timeout=request.timeout,
        golden_images=request.golden_images,
        features=request.features,
        validation=request.validation,
        cache=request.cache,
        keep_temps=request.keep_temps,
    )
    wants_device = request.devices or settings.devices or any_needs_device(request.paths)
    devices = choose_devices(request.devices, settings) if wants_device else []
    with Workers(options.workers, settings.pass_environment) as pool:
        for _, spec in devices:
            pool.open_ahead(spec, options.layers)
        compilers = choose_compilers(request.compilers, settings)
        for compiler in compilers:
            pool.load_ahead(compiler)
        # lit is slow to import, so that waits until the devices and compilers are loading.
        from shadertrial.runner.session import Session
        from shadertrial.runs.suite_runner import SuiteRunner

        with Session(options, pool) as session:
            targets = session.targets(compilers, devices) or list(map(session.compile_target, compilers))
            yield SuiteRunner(request, settings, session, targets, [label for label, _ in devices])
