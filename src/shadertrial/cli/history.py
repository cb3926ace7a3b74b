"""`shadertrial history`"""

import argparse
import sys

from shadertrial.api._history import history
from shadertrial.cli.flags import add_json, check_writable
from shadertrial.cli.stored import add_source
from shadertrial.report.history import history_records, history_view
from shadertrial.report.jsonl import write_json_lines
from shadertrial.report.tables import Layout

_LIMIT = 10


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("test", metavar="TEST", help="the test's path, or the end of it")
    parser.add_argument("--all", action="store_true", help=f"every transition, not each configuration's last {_LIMIT}")
    add_source(parser)
    add_json(parser)


def run(args: argparse.Namespace) -> int:
    check_writable(args.json)
    standing = history(args.test, store=args.store, branch=args.branch, limit=None if args.all else _LIMIT)
    if args.json:
        write_json_lines(args.json, history_records(standing))
    if args.json != "-":
        print("\n".join(history_view(standing, Layout(sys.stdout))))
    return int(standing.unexpected)
