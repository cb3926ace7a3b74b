"""`shadertrial dashboard`"""

import argparse
from pathlib import Path

from shadertrial.api._dashboard import dashboard
from shadertrial.cli import flags
from shadertrial.report.text import printable


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "-o", "--output", type=Path, default=Path("dashboard"), metavar="DIR", help="the folder (default: dashboard)"
    )
    parser.add_argument("--title", default="shadertrial", help="the name at the top of every page")
    flags.add_source(parser)


def run(args: argparse.Namespace) -> int:
    page = dashboard(args.output, store=args.store, branch=args.branch, title=args.title)
    print(printable(f"Open {page.absolute().as_uri()}"))
    return 0
