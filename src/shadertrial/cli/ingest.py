"""`shadertrial ingest`."""

import argparse
import sys

from shadertrial.api._ingest import Hints, ingest
from shadertrial.cli import EXIT_ERROR, flags, print_error
from shadertrial.errors import Error
from shadertrial.records import Status
from shadertrial.report.ingest import summary
from shadertrial.report.jsonl import INGEST_JSON_LINES
from shadertrial.report.text import printable
from shadertrial.results.readers.tables import utc_time


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("sources", nargs="*", metavar="SOURCE", help="a file, an archive, a folder, or - for a pipe")
    flags.add_workers(parser)
    flags.add_store(parser)
    flags.add_json(parser)

    hints = parser.add_argument_group("for a source that does not say")
    supplied = hints.add_argument
    supplied("--configuration", "--workflow", default="", metavar="NAME", help="a workflow's name, or one of your own")
    flags.add_features(hints, "a lit feature that it has")
    supplied("--test", default="", metavar="PATH", help="the test whose output or table this is")
    supplied("--status", type=_status, metavar="WORD", help="what a tick, or a list of tests with no heading, means")
    supplied("--time", type=_time, default="", metavar="TIME", help="when it ran, as 2026-01-31T09:30:00Z")
    supplied("--run-id", default="", metavar="ID", help="the CI run")
    supplied("--branch", default="", metavar="NAME", help="the branch that was tested")
    supplied("--pull-request", type=flags.positive, metavar="N", help="the pull request that was tested")

    about = "Uses GITHUB_TOKEN or GH_TOKEN, and GITHUB_API_URL. Here --run-id, --branch and --pull-request choose runs."
    github = parser.add_argument_group("GitHub Actions", about).add_argument
    github("--github", metavar="OWNER/REPO", help="sync the runs that the store does not have yet")
    github("--since", type=_time, default="", metavar="DATE", help="go back no further (default: all that have logs)")


def run(args: argparse.Namespace) -> int:
    if not args.sources and not args.github:
        raise Error("nothing to ingest: give a file, a folder, - for standard input, or --github OWNER/REPO")
    flags.check_writable(args.json, INGEST_JSON_LINES)
    hints = Hints(
        configuration=args.configuration,
        features=tuple(args.features),
        test=args.test,
        status=args.status,
        run_id=args.run_id,
        started=args.time,
        branch=args.branch,
        pull_request=args.pull_request,
    )
    done = ingest(
        args.sources,
        github=args.github,
        since=args.since,
        hints=hints,
        store=args.store,
        workers=args.workers,
        tell=_note,
    )
    flags.write_json(args, done.runs)
    if args.json != "-" and (done.runs or not done.errors):
        print(*summary(done.runs, done.changed, str(done.store)), sep="\n")
    for error in done.errors:
        print_error(str(error))
    return EXIT_ERROR if done.errors else 0


def _note(text: str) -> None:
    print(f"note: {printable(text)}", file=sys.stderr)


def _status(text: str) -> Status:
    if text.upper() not in Status.__members__:
        raise argparse.ArgumentTypeError(f"expected one of {', '.join(Status)}, not {text!r}")
    return Status(text.upper())


def _time(text: str) -> str:
    try:
        return text and utc_time(text)
    except ValueError:
        raise argparse.ArgumentTypeError(f"expected 2026-01-31 or 2026-01-31T09:30:00Z, not {text!r}") from None
