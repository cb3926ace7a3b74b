"""`shadertrial new`."""

import argparse
import re
import sys

import webencodings

from shadertrial.api._new import DEFAULT_TIMEOUT, new, update
from shadertrial.cli import flags
from shadertrial.errors import Error
from shadertrial.report import new as report
from shadertrial.report.tables import Layout

_FOR_NEW_TESTS = ("output", "profile", "entry", "defines", "flags", "data", "groups", "types", "seed")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "source",
        metavar="SOURCE",
        help="a compute or pixel shader, a DXC test, or an issue's text; - for standard input",
    )
    parser.add_argument("-o", "--output", metavar="FILE.test", help="the test to write")
    parser.add_argument(
        "--update", action="store_true", help="SOURCE is a test: recompute its expected values in place"
    )

    shader = parser.add_argument_group("the shader (default: what its text says)")
    shader.add_argument("-T", "--profile", default="", help="such as cs_6_2")
    shader.add_argument("-E", "--entry", default="", metavar="NAME", help="the entry point")
    shader.add_argument(
        "-D", dest="defines", action="append", default=[], metavar="MACRO[=VALUE]", help="define a macro"
    )
    shader.add_argument("--flags", default="", help="more flags for the compiler, as in --flags='-HV 2018 -Zpr'")
    shader.add_argument(
        "--types",
        default="",
        metavar="MACRO=TYPES",
        help="a test for each type of a list, or for the three widths of float, int or uint",
    )

    inputs = parser.add_argument_group("its inputs (default: invented)")
    inputs.add_argument(
        "--data",
        type=_data,
        action="append",
        default=[],
        metavar="BUFFER=N,N,...",
        help="a buffer's numbers; may be repeated",
    )
    inputs.add_argument("--groups", type=_groups, metavar="X[,Y[,Z]]", help="the size of the dispatch, in groups")
    inputs.add_argument("--seed", type=_seed, default=0, metavar="N", help="invent other inputs")

    flags.add_compilers(parser)
    flags.add_workers(parser)
    flags.add_timeout(parser, "each compile, and the search for inputs", DEFAULT_TIMEOUT)
    flags.add_no_cache(parser)
    flags.add_json(parser)


def run(args: argparse.Namespace) -> int:
    flags.check_writable(args.json)
    shared = {"compilers": args.compilers, "workers": args.workers, "timeout": args.timeout, "cache": not args.no_cache}
    if args.update:
        if any(getattr(args, each) for each in _FOR_NEW_TESTS):
            raise Error(
                "--update changes only the expected values, so it takes no -o and no flags for the shader or its inputs"
            )
        tests = [update(args.source, **shared)]
    elif not args.output:
        raise Error("name the test to write with -o FILE.test")
    else:
        tests = new(
            args.source,
            args.output,
            text=webencodings.decode(sys.stdin.buffer.read(), "utf-8")[0] if args.source == "-" else None,
            profile=args.profile,
            entry=args.entry,
            flags=[*(f"-D{each}" for each in args.defines), *args.flags.split()],
            data=dict(args.data),
            groups=args.groups,
            types=args.types,
            seed=args.seed,
            **shared,
        )
    layout = Layout(sys.stdout)
    lines = (line for each in tests for line in report.as_text(each, layout))
    flags.write_json_or_text(args, map(report.to_record, tests), lines)
    return int(any(each.is_finding for each in tests))


def _data(text: str) -> tuple[str, list[str]]:
    name, _, numbers = text.partition("=")
    if not (found := re.findall(r"[^\s,\[\]]+", numbers)):
        raise argparse.ArgumentTypeError(f"expected a buffer's name and its numbers, such as In=1,-2,3, not {text!r}")
    return name, found


def _groups(text: str) -> tuple[int, ...]:
    if len(counts := text.split(",")) > 3:
        raise argparse.ArgumentTypeError(f"expected at most three numbers, not {text!r}")
    return (*map(flags.positive, counts), 1, 1)[:3]


def _seed(text: str) -> int:
    return 0 if text == "0" else flags.positive(text)
