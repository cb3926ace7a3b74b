"""`shadertrial history`"""

import argparse
import sys

from shadertrial.api._history import history
from shadertrial.cli import flags
from shadertrial.report.history import history_records, history_view
from shadertrial.report.tables import Layout

_LIMIT = 10


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("test", metavar="TEST", help="the test's path, or a part of its name")
    parser.add_argument("--all", action="store_true", help=f"every transition, not each configuration's last {_LIMIT}")
    flags.add_source(parser)
    flags.add_json(parser)


def run(args: argparse.Namespace) -> int:
    flags.check_writable(args.json)
    standing = history(args.test, store=args.store, branch=args.branch, limit=None if args.all else _LIMIT)
    flags.write_json_or_text(args, history_records(standing), history_view(standing, Layout(sys.stdout)))
    return int(standing.unexpected)
