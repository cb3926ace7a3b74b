"""`shadertrial hunt`."""

import argparse
import sys
import time
from pathlib import Path

from shadertrial.api._hunt import DEFAULT_FOLDER, DEFAULT_SECONDS, DEFAULT_TIMEOUT, hunt
from shadertrial.cli import EXIT_INTERRUPTED, flags
from shadertrial.errors import Error
from shadertrial.hunt.records import Progress
from shadertrial.report.hunt import finding_lines, progress_line, summary_line
from shadertrial.report.progress import ProgressBar

_SECONDS_BETWEEN_LOG_LINES = 60


def add_arguments(parser: argparse.ArgumentParser) -> None:
    flags.add_compilers(parser)
    flags.add_devices(parser)
    parser.add_argument(
        "-o", "--output", type=Path, default=DEFAULT_FOLDER, metavar="DIR", help="the findings (default: %(default)s)"
    )
    parser.add_argument(
        "--time",
        type=flags.seconds,
        default=DEFAULT_SECONDS,
        metavar="SECONDS",
        help="how long to hunt (default: %(default)g; 0 for no limit)",
    )
    parser.add_argument("--programs", type=flags.positive, metavar="N", help="stop after N programs for each compiler")
    parser.add_argument("--seed", type=int, metavar="N", help="decides the programs (default: a new one)")
    parser.add_argument(
        "--avoid", action="append", default=[], metavar="FEATURE", help="such as matrix or type:half; may be repeated"
    )
    parser.add_argument("--num-shards", type=flags.positive, default=1, metavar="M", help="split the programs M ways")
    parser.add_argument("--run-shard", type=flags.positive, default=1, metavar="N", help="take shard N, counted from 1")
    flags.add_timeout(parser, "one compile or execution", DEFAULT_TIMEOUT)
    flags.add_workers(parser)
    flags.add_json(parser)


def run(args: argparse.Namespace) -> int:
    if args.run_shard > args.num_shards:
        raise Error(f"there is no shard {args.run_shard} of {args.num_shards}")
    flags.check_writable(args.json)
    with ProgressBar() as bar:
        result = hunt(
            args.output,
            compilers=args.compilers,
            devices=args.devices,
            seconds=args.time,
            programs=args.programs,
            seed=args.seed,
            shard=(args.run_shard, args.num_shards),
            avoid=args.avoid,
            workers=args.workers,
            timeout=args.timeout,
            observer=_Display(bar, args).show,
        )
    flags.write_json(args, result.findings)
    print(summary_line(result.seed, result.programs, result.seconds, result.findings), file=flags.text_stream(args))
    return EXIT_INTERRUPTED if result.interrupted else int(any(finding.is_proved for finding in result.findings))


class _Display:
    """Each finding as it comes. On a terminal, a bar of the seconds; in a log, a line now and then."""

    def __init__(self, bar: ProgressBar, args: argparse.Namespace) -> None:
        self._bar, self._args = bar, args
        self._began = time.monotonic()
        self._shown = self._log_lines = 0

    def show(self, progress: Progress) -> None:
        for finding in progress.findings[self._shown :]:
            print(finding_lines(finding, self._args.output), file=flags.text_stream(self._args), flush=True)
        self._shown, seconds = len(progress.findings), time.monotonic() - self._began
        if sys.stderr.isatty():
            self._bar.update(seconds, self._args.time or seconds, progress_line(progress, seconds))
        elif seconds // _SECONDS_BETWEEN_LOG_LINES > self._log_lines:
            self._log_lines += 1
            print(f"{seconds:.0f} s, {progress_line(progress, seconds)}", file=sys.stderr, flush=True)
