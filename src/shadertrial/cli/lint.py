"""`shadertrial lint`."""

import argparse
import os

from shadertrial.api._lint import DEFAULT_TIMEOUT, lint
from shadertrial.cli import flags
from shadertrial.report import lint as report
from shadertrial.report.colour import Paint
from shadertrial.report.progress import ProgressBar


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("paths", nargs="+", metavar="PATH", help="a test, a folder of tests, or a suite's checkout")
    flags.add_compilers(parser)
    parser.add_argument("--fix", action="store_true", help="make the fixes that are certain")
    flags.add_rule_filters(parser)
    flags.add_features(parser, "a lit feature that exists")
    flags.add_workers(parser)
    flags.add_timeout(parser, "all the compiling and executing of one test", DEFAULT_TIMEOUT)
    flags.add_no_cache(parser)

    output = parser.add_argument_group("output")
    output.add_argument("-v", "--verbose", action="store_true", help="also say what was left out of each test's check")
    output.add_argument(
        "--format",
        choices=("text", "github"),
        default="github" if os.environ.get("GITHUB_ACTIONS") == "true" else "text",
        help="github adds annotations to the text, and is the default in GitHub Actions",
    )
    flags.add_json(output)


def run(args: argparse.Namespace) -> int:
    flags.check_writable(args.json)
    with ProgressBar() as bar:
        reviews = lint(
            args.paths,
            compilers=args.compilers,
            fix=args.fix,
            errors_only=args.errors_only,
            ignore=args.ignore,
            features=args.features,
            workers=args.workers,
            timeout=args.timeout,
            cache=not args.no_cache,
            observer=bar.update,
        )
    lines = list(report.to_lines(reviews, verbose=args.verbose))
    flags.write_json(args, lines)
    stream = flags.text_stream(args)
    paint = Paint(stream)
    text = [*report.fixes(reviews, paint), *(report.as_text(line, paint) for line in lines)]
    annotations = map(report.as_annotation, lines) if args.format == "github" else ()
    print(*text, *annotations, report.summary(reviews), sep="\n", file=stream)
    return int(any(review.defects for review in reviews))
