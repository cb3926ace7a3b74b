"""`shadertrial run --watch`."""

import argparse
from collections.abc import Mapping
from contextlib import closing
from pathlib import Path
from typing import Any

from shadertrial.cli import flags
from shadertrial.errors import Error
from shadertrial.report.jsonl import write_results
from shadertrial.report.watch import WatchDisplay
from shadertrial.runs.request import Request
from shadertrial.runs.watch import Finished, Watch


def run_watch(args: argparse.Namespace, choices: Mapping[str, Any]) -> int:
    """`choices` are the keyword arguments that a single run would get. Only Ctrl-C ends it."""
    if args.changed_from or args.xunit_xml_output:
        raise Error("--watch goes with neither --changed-from nor --xunit-xml-output")
    display = WatchDisplay(
        flags.text_stream(args),
        args.store,
        progress=not args.no_progress_bar,
        verbose=args.verbose,
        show_all=args.show_all,
    )
    watch = Watch(Request(paths=list(map(Path, args.paths)), **choices), display.show_trial)
    with closing(display), closing(watch.events()) as events:
        for event in events:
            # A file holds every current result, and standard output gets each result once.
            if isinstance(event, Finished) and args.json:
                latest = event.report.columns if event.report else ()
                write_results(args.json, latest if args.json == "-" else event.current)
            display.show(event)
    return 0
