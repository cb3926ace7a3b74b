"""`shadertrial run`."""

import argparse
import os
from pathlib import Path
from typing import Any, TextIO

from shadertrial.api._run import RunInterrupted
from shadertrial.api._run import run as run_tests
from shadertrial.cli import EXIT_INTERRUPTED, flags
from shadertrial.errors import Error
from shadertrial.report.jsonl import RESULT_FILE, write_results
from shadertrial.report.progress import ProgressBar
from shadertrial.report.text import printable
from shadertrial.runner.selection import Filter
from shadertrial.runner.trial import Trial
from shadertrial.writing import check_output


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("paths", nargs="+", metavar="PATH", help="a test or part of its name, a folder, or a checkout")
    flags.add_compilers(parser)
    flags.add_devices(parser)
    flags.add_test_environment(parser)
    flags.add_workers(parser)
    flags.add_validation_layer(parser, "any test")
    flags.add_no_cache(parser)
    parser.add_argument(
        "--changed-from", metavar="BUILD", help="run only tests whose compiled output differs from this compiler's"
    )
    parser.add_argument(
        "--watch", action="store_true", help="stay, and rerun what a saved file or a rebuilt compiler or driver touches"
    )
    parser.add_argument("--keep-temps", type=Path, metavar="DIR", help="keep each test's temporary files under DIR")

    def lit_variable(name: str) -> str | None:
        return os.environ.get(f"LIT_{name}") or None

    selection = parser.add_argument_group("selection, as in lit")
    selection.add_argument(
        "--filter", default=lit_variable("FILTER"), metavar="REGEX", help="run only tests whose name matches"
    )
    selection.add_argument(
        "--filter-out", default=lit_variable("FILTER_OUT"), metavar="REGEX", help="leave out tests whose name matches"
    )
    selection.add_argument("--filter-failed", action="store_true", help="run only tests that failed their last run")
    selection.add_argument(
        "--num-shards",
        type=flags.positive,
        default=lit_variable("NUM_SHARDS"),
        metavar="M",
        help="split the tests into M shards",
    )
    selection.add_argument(
        "--run-shard",
        type=flags.positive,
        default=lit_variable("RUN_SHARD"),
        metavar="N",
        help="run shard N, counted from 1",
    )

    output = parser.add_argument_group("output")
    output.add_argument("-v", "--verbose", action="store_true", help="print lit's log, with the output of failures")
    output.add_argument("-a", "--show-all", action="store_true", help="print lit's log, with the output of every test")
    output.add_argument("--no-progress-bar", action="store_true", help="show no progress bar")
    output.add_argument("--xunit-xml-output", type=Path, metavar="FILE", help="write lit's xunit XML to FILE")
    flags.add_json(output)
    flags.add_store(output)


def run(args: argparse.Namespace) -> int:
    if bool(args.num_shards) != bool(args.run_shard):
        raise Error("--num-shards and --run-shard go together")
    flags.check_writable(args.json, RESULT_FILE)
    if args.xunit_xml_output:
        from shadertrial.report.xunit import XUNIT

        check_output(args.xunit_xml_output, XUNIT)
    shard = (args.run_shard, args.num_shards) if args.num_shards else None
    choices: dict[str, Any] = flags.test_environment(args) | {
        "compilers": args.compilers,
        "devices": args.devices,
        "select": Filter(only=args.filter or "", without=args.filter_out or "", shard=shard),
        "only_failed": args.filter_failed,
        "workers": args.workers,
        "cache": not args.no_cache,
        "keep_temps": args.keep_temps,
        "store": args.store,
    }
    if args.watch:
        from shadertrial.cli.watch import run_watch

        return run_watch(args, choices)
    stream = flags.text_stream(args)
    with ProgressBar(enabled=not (args.no_progress_bar or args.verbose or args.show_all)) as bar:
        display = _Display(args, stream, bar)
        try:
            report = run_tests(
                args.paths,
                changed_from=args.changed_from,
                observer=display.show,
                on_start=lambda total: bar.update(0, total),
                **choices,
            )
        except RunInterrupted as interruption:
            report = interruption.report
    from shadertrial.report.run_summary import for_log, summary
    from shadertrial.report.screen import Screen

    try:
        if args.json:
            write_results(args.json, report.columns)
        if args.xunit_xml_output:
            from shadertrial.report.xunit import write_xunit

            write_xunit(args.xunit_xml_output, report, display.bodies)
    finally:  # On a full disk this is all that is left of the run.
        if args.verbose or args.show_all:
            from shadertrial.report.lit_log import closing_lines

            lines = closing_lines(report.columns, digests=not stream.isatty())
            print(*map(printable, lines), sep="\n", end="\n\n", file=stream)
        text = summary(report, Screen(stream), args.store)
        print(for_log(text) if args.verbose or args.show_all else text, file=stream)
    if report.store_error:
        raise Error(f"the results were not all recorded: {report.store_error}")
    return EXIT_INTERRUPTED if report.not_run else int(not report.ok)


class _Display:
    """What is shown, and kept for the xunit file, while tests run."""

    def __init__(self, args: argparse.Namespace, stream: TextIO, bar: ProgressBar) -> None:
        self._args = args
        self._stream = stream
        self._bar = bar
        self._unexpected = 0
        self.bodies: dict[tuple[str, str], str] = {}

    def show(self, trial: Trial, done: int, total: int) -> None:
        result, args = trial.result, self._args
        self._unexpected += result.status.unexpected
        self._bar.update(done, total, f"{self._unexpected} unexpected" if self._unexpected else "")
        if not (args.xunit_xml_output or args.verbose or args.show_all):
            return
        from shadertrial.report import lit_log

        if args.xunit_xml_output and result.status.unexpected:
            self.bodies[result.configuration, result.test] = lit_log.body(trial)
        if args.verbose or args.show_all:
            entry = lit_log.entry(trial, done, total, show_all=args.show_all)
            print(printable(entry), end="", file=self._stream, flush=True)
