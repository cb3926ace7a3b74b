"""`shadertrial xfail`"""

import argparse
import sys
from pathlib import Path

from shadertrial.api._xfail import xfail
from shadertrial.cli import flags
from shadertrial.report.tables import Layout
from shadertrial.report.xfail import patch, xfail_records


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("paths", nargs="+", type=Path, metavar="SUITE", help="the suite, or folders or tests in it")
    parser.add_argument("--write", action="store_true", help="change the files")
    parser.add_argument("--bug", default="", metavar="URL", help="the link to put above each new or narrowed XFAIL")
    parser.add_argument("--unimplemented", action="store_true", help="call it Unimplemented rather than a Bug")
    flags.add_source(parser)
    flags.add_json(parser)


def run(args: argparse.Namespace) -> int:
    flags.check_writable(args.json)
    plans = xfail(
        args.paths,
        store=args.store,
        branch=args.branch,
        bug=args.bug,
        unimplemented=args.unimplemented,
        write=args.write,
    )
    flags.write_json(args, xfail_records(plans))
    if args.json != "-":
        sys.stdout.buffer.write(
            patch(plans, written=args.write, terminal=Layout(sys.stdout) if sys.stdout.isatty() else None)
        )
    return int(not args.write and any(plan.edits for plan in plans))
