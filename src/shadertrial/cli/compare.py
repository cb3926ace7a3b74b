"""`shadertrial compare`."""

import argparse
from pathlib import Path

from shadertrial.api._compare import compare, compare_folders, save_outputs
from shadertrial.cli import flags
from shadertrial.errors import Error
from shadertrial.report.builds import comparison_lines, saved_line
from shadertrial.report.progress import ProgressBar
from shadertrial.report.tables import Layout
from shadertrial.runner.selection import Filter


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("paths", nargs="+", metavar="PATH", help="tests; without --compiler, two folders of outputs")
    flags.add_compilers(parser)
    parser.add_argument(
        "--target", choices=("spirv", "dxil"), default="spirv", help="what %%dxc_target compiles to (default: spirv)"
    )
    parser.add_argument("-o", "--output", type=Path, metavar="DIR", help="save one build's outputs, to compare later")
    parser.add_argument("--filter", default="", metavar="REGEX", help="take only tests whose name matches")
    flags.add_timeout(parser)
    flags.add_workers(parser)
    parser.add_argument("-v", "--verbose", action="store_true", help="show whole diffs, and every shader")
    flags.add_json(parser)


def run(args: argparse.Namespace) -> int:
    flags.check_writable(args.json)
    stream = flags.text_stream(args)
    with ProgressBar() as bar:
        how = {"target": args.target, "select": Filter(only=args.filter), "progress": bar.update}
        how |= {"workers": args.workers, "timeout": args.timeout}
        if args.output:
            if len(args.compilers) > 1 or args.json:
                raise Error("-o saves the outputs of one build and compares nothing: give one --compiler, no --json")
            print(saved_line(save_outputs(args.paths, args.output, *args.compilers, **how), args.output))
            return 0
        if not args.compilers and len(args.paths) == 2:
            report = compare_folders(*map(Path, args.paths), workers=args.workers)
        else:
            report = compare(args.paths, args.compilers, **how)
    flags.write_json(args, report.comparisons)
    print(*comparison_lines(report, Layout(stream), verbose=args.verbose), sep="\n", file=stream)
    return int(not report.ok)
