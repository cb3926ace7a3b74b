"""`shadertrial review`."""

import argparse
import os
from pathlib import Path

from shadertrial.api._lint import DEFAULT_TIMEOUT
from shadertrial.api._review import review
from shadertrial.cli import flags
from shadertrial.report import review as report
from shadertrial.report.markdown_files import SUMMARY, append_summary
from shadertrial.report.progress import ProgressBar
from shadertrial.report.tables import Layout
from shadertrial.writing import check_output


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("suite", metavar="SUITE", help="a suite's checkout, or a folder of tests in it")
    parser.add_argument(
        "--since", required=True, metavar="REV", help="review what has changed since HEAD parted from this revision"
    )
    flags.add_compilers(parser)
    flags.add_devices(parser)
    flags.add_rule_filters(parser)
    flags.add_features(parser, "add a lit feature")
    flags.add_golden_images(parser)
    flags.add_store(parser)
    flags.add_workers(parser)
    flags.add_timeout(parser, "each compile or execution of a test", DEFAULT_TIMEOUT)
    flags.add_no_cache(parser)

    output = parser.add_argument_group("output")
    output.add_argument(
        "--format",
        choices=("text", "markdown", "github"),
        default="github" if os.environ.get("GITHUB_ACTIONS") == "true" else "text",
        help="github prints annotations, and is the default in GitHub Actions",
    )
    output.add_argument("--summary", type=Path, metavar="FILE", help="append the review in Markdown to FILE")
    flags.add_json(output)


def run(args: argparse.Namespace) -> int:
    flags.check_writable(args.json)
    if args.summary:
        check_output(args.summary, SUMMARY)
    with ProgressBar() as bar:
        found = review(
            args.suite,
            since=args.since,
            compilers=args.compilers,
            devices=args.devices,
            errors_only=args.errors_only,
            ignore=args.ignore,
            features=args.features,
            golden_images=args.golden_images,
            store=args.store,
            workers=args.workers,
            timeout=args.timeout,
            cache=not args.no_cache,
            observer=bar.update,
        )
    flags.write_json(args, report.to_records(found))
    if args.summary:
        append_summary(args.summary, report.as_markdown(found))
    stream = flags.text_stream(args)
    if args.format == "markdown":
        print(report.as_markdown(found), end="", file=stream)
    elif args.format == "github":
        # Nothing else is printed: the runner would obey a command in a test's name.
        print(*report.annotations(found), sep="\n", file=stream)
    else:
        print(*report.as_text(found, Layout(stream)), sep="\n", file=stream)
    return int(bool(found.defects))
