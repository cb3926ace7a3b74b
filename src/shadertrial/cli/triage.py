"""`shadertrial triage`."""

import argparse
import sys
from pathlib import Path

from shadertrial.api._triage import triage
from shadertrial.cli import flags
from shadertrial.report.colour import YELLOW, Paint
from shadertrial.report.progress import ProgressBar
from shadertrial.report.verdicts import render_verdicts
from shadertrial.triage.judge import DEFAULT_TIMEOUT


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("tests", nargs="*", metavar="TEST", help="a test or part of its name, a folder or a glob")
    parser.add_argument("--suite", type=Path, metavar="DIR", help="the tests' files (default: those of a local run)")
    parser.add_argument("--unexpected", action="store_true", help="leave out the failures that an XFAIL covers")
    flags.add_compilers(parser)
    flags.add_source(parser)
    flags.add_workers(parser)
    flags.add_timeout(parser, "one compile or experiment", DEFAULT_TIMEOUT)
    output = parser.add_argument_group("output")
    output.add_argument("-v", "--verbose", action="store_true", help="give every test's evidence, a sentence to a line")
    flags.add_json(output)


def run(args: argparse.Namespace) -> int:
    flags.check_writable(args.json)
    with ProgressBar() as bar:
        found = triage(
            args.tests,
            suite=args.suite,
            compilers=args.compilers,
            only_unexpected=args.unexpected,
            store=args.store,
            branch=args.branch,
            workers=args.workers,
            timeout=args.timeout,
            observer=bar.update,
        )
    flags.write_json(args, found.verdicts)
    stream = flags.text_stream(args)
    print(render_verdicts(found.verdicts, Paint(stream), verbose=args.verbose), file=stream)
    for warning in found.warnings:
        print(Paint(sys.stderr)(f"warning: {warning}", YELLOW), file=sys.stderr)
    return int(found.unexpected)
