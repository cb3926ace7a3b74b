"""`shadertrial reduce`."""

import argparse
import sys
import time
from pathlib import Path

from shadertrial.api._reduce import DEFAULT_BUDGET, reduce
from shadertrial.cli import EXIT_INTERRUPTED, flags
from shadertrial.reduce.reduction import Ending
from shadertrial.reduce.search import Progress
from shadertrial.report.progress import ProgressBar
from shadertrial.report.reduce import progress_line, reduction_lines
from shadertrial.report.tables import Layout


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("test", metavar="TEST", help="a test file that fails; it is only read")
    flags.add_compilers(parser)
    flags.add_devices(parser)
    parser.add_argument("-o", "--output", type=Path, metavar="DIR", help="the bundle (default: NAME-reduced)")
    parser.add_argument(
        "--max-time",
        type=flags.seconds,
        default=DEFAULT_BUDGET,
        metavar="SECONDS",
        help="the time budget, after which the best so far is bundled (default: %(default)g; 0 for none)",
    )
    parser.add_argument("--spirv", action="store_true", help="go on at the SPIR-V level, with spirv-reduce")
    flags.add_test_environment(parser)
    flags.add_validation_layer(parser)
    flags.add_workers(parser)
    flags.add_json(parser)


def run(args: argparse.Namespace) -> int:
    flags.check_writable(args.json)
    with ProgressBar() as bar:
        reduction = reduce(
            args.test,
            compilers=args.compilers,
            devices=args.devices,
            output=args.output,
            budget=args.max_time,
            spirv=args.spirv,
            workers=args.workers,
            observer=_Display(bar, args.max_time).show,
            **flags.test_environment(args),
        )
    flags.write_json(args, [reduction])
    stream = flags.text_stream(args)
    print(*reduction_lines(reduction, Layout(stream)), sep="\n", file=stream)
    return EXIT_INTERRUPTED if reduction.ending is Ending.INTERRUPTED else int(not reduction.confirmed)


class _Display:
    """On a terminal, a bar of the budget's seconds. In a log, a line whenever the shader has lost some."""

    def __init__(self, bar: ProgressBar, budget: float) -> None:
        self._bar, self._budget = bar, budget
        self._began = time.monotonic()
        self._lines = 0

    def show(self, progress: Progress) -> None:
        seconds = time.monotonic() - self._began
        if sys.stderr.isatty():
            self._bar.update(seconds, self._budget or seconds, progress_line(progress))
        elif progress.best.lines != self._lines:
            print(f"{seconds:5.1f} s: {progress_line(progress)}", file=sys.stderr, flush=True)
        self._lines = progress.best.lines
