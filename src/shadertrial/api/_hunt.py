"""`shadertrial hunt`."""

import secrets
import time
from collections.abc import Callable, Sequence
from pathlib import Path

from msgspec import Struct

from shadertrial.hunt.records import HuntFinding, Plan, Progress
from shadertrial.hunt.targets import choose_targets
from shadertrial.report.hunt import bundle_files
from shadertrial.runner.choices import choose_compilers, choose_options, with_installed
from shadertrial.runner.session import Session
from shadertrial.toolchain.settings import load_settings

DEFAULT_SECONDS = 600.0
DEFAULT_TIMEOUT = 20.0
DEFAULT_FOLDER = Path("found")


class Hunt(Struct, frozen=True, kw_only=True):
    seed: int
    programs: int
    seconds: float
    findings: tuple[HuntFinding, ...]
    """Those that the folder did not have yet, proved or not."""
    interrupted: bool


def hunt(
    output: Path = DEFAULT_FOLDER,
    *,
    compilers: Sequence[str] = (),
    devices: Sequence[str] = (),
    seconds: float = DEFAULT_SECONDS,
    programs: int | None = None,
    seed: int | None = None,
    shard: tuple[int, int] = (1, 1),
    avoid: Sequence[str] = (),
    workers: int | None = None,
    timeout: float | None = None,
    observer: Callable[[Progress], None] | None = None,
) -> Hunt:
    """Generate programs, and leave a reduced test and a report in `output` for each distinct bug.

    It ends after `seconds` (0 for no limit), after `programs` for each compiler, or on Ctrl-C. Without `devices`, the
    reference device runs both formats. `shard` is this machine's number, counted from 1, and how many there are.
    """
    began, settings = time.monotonic(), load_settings()
    plan = Plan(
        seed=secrets.randbelow(1_000_000) if seed is None else seed,
        deadline=began + (seconds or float("inf")),
        programs=programs,
        shard=shard,
        avoid=frozenset(avoid),
    )
    chosen, interrupted = choose_compilers(compilers, settings), False
    options = choose_options(
        settings, workers=workers, timeout=DEFAULT_TIMEOUT if timeout is None else timeout, cache=False
    )
    with Session(options) as session:
        # NumPy comes in only now: a process that has loaded it cannot start the fork server, and crashes need that.
        from shadertrial.hunt.folder import HuntFolder
        from shadertrial.hunt.hunter import Hunter
        from shadertrial.routes.builds import Builder

        targets = choose_targets(session, chosen, devices)
        builder = Builder(session, with_installed(chosen))
        hunter = Hunter(builder, targets, HuntFolder(output), plan, bundle_files, observer or (lambda _: None))
        try:
            hunter.run()
        except KeyboardInterrupt:
            interrupted = True
    return Hunt(
        seed=plan.seed,
        programs=hunter.progress.programs,
        seconds=round(time.monotonic() - began, 2),
        findings=tuple(hunter.progress.findings),
        interrupted=interrupted,
    )
