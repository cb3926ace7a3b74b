"""All the processes of one run: a pool for text tools, and one for each compiler and each device."""

import itertools
import os
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from contextlib import closing
from functools import partial
from importlib import import_module
from typing import Self

from shadertrial.compilers.model import Compiler
from shadertrial.devices.protocol import DeviceInfo, DeviceSpec, Layers, NoDeviceError
from shadertrial.devices.specs import VULKAN, list_devices, pinned_fallback
from shadertrial.errors import Error
from shadertrial.runner import device_host
from shadertrial.runner.pool import Pool, Worker, WorkerLostError, again_if_stopped
from shadertrial.runner.processes import Supervisor, TimeBudget
from shadertrial.runner.scratch import ScratchFolders
from shadertrial.runner.starter import Recipe, Starter
from shadertrial.runner.work_folder import WorkFolder
from shadertrial.toolchain import pinned
from shadertrial.toolchain.environment import program_environment

GPU_WORKERS = 6
"""The most workers for one GPU. They compile pipelines side by side, but must take turns to open it."""

_COMPILER_WORKER = Recipe(prepare=partial(import_module, "shadertrial.compilers.dxc_driver"))
_OPEN_SECONDS = 120


def default_worker_count() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class Workers:
    """Owns the pools of workers. Closing it leaves no process and no temporary file behind."""

    def __init__(self, count: int | None = None, variables: Sequence[str] = ()) -> None:
        """`variables` names the environment variables to pass on in addition to the usual ones."""
        self.count = count or default_worker_count()
        self.environment = program_environment(variables)
        self._starter = Starter(self.environment)
        self._numbers = itertools.count()
        self.supervisor = Supervisor()
        self.tools = Pool(partial(self._start, Recipe()), self.count)
        self.programs = threading.Semaphore(self.count)
        """Held while a test runs a program."""
        self._libraries: dict[str, Pool] = {}
        self._devices: dict[tuple[DeviceSpec, Layers], Pool] = {}
        self._opened: dict[tuple[DeviceSpec, Layers], Future[DeviceInfo]] = {}
        self._lock = threading.Lock()
        # The folder is made last, so that Ctrl-C during the slow steps above leaves nothing behind.
        self._folder = WorkFolder()
        self.directory = self._folder.path
        self.scratch = ScratchFolders(self.directory)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        self.supervisor.close()
        for pool in (self.tools, *self._libraries.values(), *self._devices.values()):
            pool.close_idle()
        self._starter.close()
        self._folder.close()

    def compiler(self, compiler: Compiler) -> Pool:
        """The workers that may load this compiler's library. Two builds cannot share one: they would share `dxil`."""
        with self._lock:
            if compiler.identity not in self._libraries:
                self._libraries[compiler.identity] = Pool(partial(self._start, _COMPILER_WORKER), self.count)
            return self._libraries[compiler.identity]

    def load_ahead(self, compiler: Compiler) -> None:
        """Start to load the compiler's library in a first worker."""
        if compiler.library:
            from shadertrial.compilers.dxc_driver import load_library

            self.compiler(compiler).warm_up(load_library, compiler)

    def device(self, spec: DeviceSpec, layers: Layers) -> Pool:
        """The workers that hold this device. Raises `Error` if it cannot be opened."""
        self.open_ahead(spec, layers).result()
        return self._devices[spec, layers]

    def open_ahead(self, spec: DeviceSpec, layers: Layers) -> Future[DeviceInfo]:
        """Start to open the device in a first worker, unless that has been done."""
        with self._lock:
            if (spec, layers) not in self._opened:
                self._devices[spec, layers] = Pool(partial(self._start, _device_worker(spec)), 1)
                self._opened[spec, layers] = Future()
                threading.Thread(target=self._open, args=(spec, layers), daemon=True).start()
            return self._opened[spec, layers]

    def find(self, spec: DeviceSpec, layers: Layers) -> tuple[DeviceSpec, DeviceInfo]:
        """Open the device. Where the machine has none that matches and the pinned lavapipe would, that stands in."""
        try:
            return spec, self.open_ahead(spec, layers).result()
        except NoDeviceError:
            self._devices[spec, layers].close_idle()
            if not (fallback := pinned_fallback(spec)):
                raise
        with self._lock:
            del self._opened[spec, layers]
        return fallback, self.open_ahead(fallback, layers).result()

    def list_devices(self, spec: DeviceSpec) -> Sequence[DeviceInfo]:
        """Every device that the spec matches, asked of a worker that then ends."""
        with closing(self._start(_device_worker(spec))) as worker:
            return worker.call(TimeBudget(_OPEN_SECONDS), list_devices, spec)

    def release(self, spec: DeviceSpec) -> None:
        """End the idle workers of a device that is not needed for now."""
        for (other, _), pool in list(self._devices.items()):
            if other == spec:
                pool.kill_idle()

    def _start(self, recipe: Recipe) -> Worker:
        self.supervisor.raise_if_closed()
        log = self.directory / f"worker-{next(self._numbers)}.log"
        return Worker(self.supervisor, partial(self._starter.start, recipe, self.supervisor), log)

    def _open(self, spec: DeviceSpec, layers: Layers) -> None:
        pool, opened = self._devices[spec, layers], self._opened[spec, layers]
        try:
            try:
                info = _describe(pool, spec, layers)
            except Error:
                if spec.backend != VULKAN or not layers.validation or pinned.installed():
                    raise
                pinned.ensure()  # The pinned toolchain has the validation layer.
                pool.close_idle()
                info = _describe(pool, spec, layers)
        except Exception as error:
            opened.set_exception(error)
        else:
            pool.start = partial(self._start, _device_worker(spec, device_host.prepare_many))
            pool.size = self.count if info.software else min(self.count, GPU_WORKERS)
            opened.set_result(info)


def _device_worker(spec: DeviceSpec, prepare: Callable[[str], None] = device_host.prepare_first) -> Recipe:
    return Recipe(launcher=spec.launcher, environment=dict(spec.environment), prepare=partial(prepare, spec.backend))


def _describe(pool: Pool, spec: DeviceSpec, layers: Layers) -> DeviceInfo:
    def ask() -> DeviceInfo:
        with pool.worker() as worker:
            info = worker.call(TimeBudget(_OPEN_SECONDS), device_host.describe, spec, layers)
            worker.take_output()
            return info

    try:
        return again_if_stopped(ask)
    except WorkerLostError as error:
        raise Error(f"the device could not be opened: {error}") from None
