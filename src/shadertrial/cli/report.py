"""`shadertrial report`"""

import argparse
import sys
from pathlib import Path

from shadertrial.api._report import report
from shadertrial.cli import flags
from shadertrial.report.bug import advice_to_author
from shadertrial.report.markdown_files import REPORT, write_report
from shadertrial.writing import check_output


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("test", metavar="TEST", help="the test's path, or a part of its name")
    parser.add_argument("--configuration", metavar="NAME", help="report the fault that this configuration shows")
    parser.add_argument("-o", "--output", type=Path, metavar="FILE", help="write the Markdown to FILE")
    parser.add_argument("--suite", type=Path, metavar="DIR", help="triage the test first, with the files in DIR")
    flags.add_compilers(parser)
    flags.add_source(parser)


def run(args: argparse.Namespace) -> int:
    if args.output:
        check_output(args.output, REPORT)
    written = report(
        args.test,
        store=args.store,
        branch=args.branch,
        configuration=args.configuration,
        suite=args.suite,
        compilers=args.compilers,
    )
    if args.output:
        write_report(args.output, written.markdown)
    else:
        sys.stdout.write(written.markdown)
        sys.stdout.flush()
    print(*advice_to_author(written), sep="\n", file=sys.stderr)
    return 0
