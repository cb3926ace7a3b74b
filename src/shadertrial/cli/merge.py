"""`shadertrial merge`"""

import argparse
import sys
from pathlib import Path

from shadertrial.api._merge import merge
from shadertrial.cli.flags import add_store, positive
from shadertrial.errors import Error
from shadertrial.report.job_summary import annotations, job_summary, terminal_summary
from shadertrial.report.markdown_files import SUMMARY, append_summary
from shadertrial.report.tables import Layout, one_line
from shadertrial.writing import check_output


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("paths", nargs="+", type=Path, metavar="PATH", help="a file of `run --json`, or a folder")
    parser.add_argument(
        "--expect", action="append", default=[], metavar="NAME", help="a configuration that must be there; repeatable"
    )
    parser.add_argument("--run", default="", metavar="ID", help="the id to record the run under")
    parser.add_argument("--attempt", type=positive, default=1, metavar="N", help="which attempt at that run it is")
    parser.add_argument("--summary", type=Path, metavar="FILE", help="append a summary in Markdown to FILE")
    parser.add_argument(
        "--annotate", metavar="DIR", help="print GitHub's annotations; DIR is the tests' folder in the repository"
    )
    add_store(parser)


def run(args: argparse.Namespace) -> int:
    if args.summary:
        check_output(args.summary, SUMMARY)
    merged = merge(args.paths, expect=args.expect, run=args.run, attempt=args.attempt, store=args.store)
    if args.summary:
        append_summary(args.summary, job_summary(merged))
    # With annotations nothing else is printed: the runner would obey a command in a configuration's name.
    if args.annotate is not None:
        sys.stdout.writelines(f"{line}\n" for line in annotations(merged, args.annotate))
        if merged.problems:
            raise Error("the run is incomplete; the annotations say how")
    else:
        print("\n".join(terminal_summary(merged, Layout(sys.stdout))))
        if merged.problems:
            raise Error("\n  ".join(["the run is incomplete:", *map(one_line, merged.problems)]))
    return int(bool(merged.unexpected))
