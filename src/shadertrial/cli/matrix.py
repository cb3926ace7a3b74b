"""`shadertrial matrix`"""

import argparse
import sys
from functools import partial

from shadertrial.api._matrix import against_main, causes, incompleteness, matrix
from shadertrial.cli import flags
from shadertrial.report import matrix as views
from shadertrial.report.tables import Layout


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("tests", nargs="*", metavar="TEST", help="a test or part of its name, a folder or a glob")
    view = parser.add_mutually_exclusive_group()
    view.add_argument("--table", action="store_true", help="a row for each result (the default when tests are named)")
    view.add_argument("--grid", action="store_true", help="a row for each test and a column for each configuration")
    view.add_argument("--causes", action="store_true", help="an entry for each cause, with XFAILs too")
    view.add_argument("--run", metavar="ID", help="compare one run, or `latest`, with main's results")
    view.add_argument("--pr", type=int, metavar="N", help="compare a pull request's latest results with main's")
    flags.add_source(parser)
    flags.add_json(parser)


def run(args: argparse.Namespace) -> int:
    flags.check_writable(args.json)
    out = Layout(sys.stdout)
    if args.run or args.pr is not None:
        comparisons = against_main(args.run or f"#{args.pr}", args.tests, store=args.store)
        problems = incompleteness(comparisons, store=args.store)
        lines, records = views.comparison_view(comparisons, problems, out), views.comparison_records(comparisons)
        unexpected = bool(problems) or any(comparison.is_news for comparison in comparisons)
    else:
        standings = matrix(args.tests, store=args.store, branch=args.branch)
        find_causes = partial(causes, standings, store=args.store, branch=args.branch)
        if args.causes:
            lines = views.causes_view(find_causes(expected_too=True), out, every_test=True)
        elif args.table or (args.tests and not args.grid):
            lines = views.table_view(standings, find_causes(expected_too=True), out)
        else:
            lines = views.overview(standings, find_causes(expected_too=False), out, everything=args.grid)
        records = views.matrix_records(standings)
        unexpected = any(standing.unexpected for standing in standings)
    flags.write_json_or_text(args, records, lines)
    return int(unexpected)
