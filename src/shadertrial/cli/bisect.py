"""`shadertrial bisect`."""

import argparse

from shadertrial.api._bisect import DEFAULT_REPEAT, bisect, judge_build
from shadertrial.builds.bisection import Judgement
from shadertrial.cli import flags, print_error
from shadertrial.errors import Error
from shadertrial.report.builds import boundary_lines, step_lines, tally_line, tally_records
from shadertrial.report.tables import Layout
from shadertrial.toolchain.parts import is_range

# git-bisect(1): any other status up to 127 would mark the commit as bad.
_GIT_STATUS = {Judgement.GOOD: 0, Judgement.BAD: 1, Judgement.SKIP: 125}
_GIT_ABORT = 128


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = (
        "Repeat --compiler or --device to list the builds, oldest first, or give a range of releases as "
        "--compiler dxc@FIRST..LAST. With one build, this is a script for `git bisect run`: "
        "it exits with 0 for good, 1 for bad and 125 for a build that cannot be judged."
    )
    parser.add_argument("test", metavar="TEST", help="a test file")
    flags.add_compilers(parser)
    flags.add_devices(parser)
    parser.add_argument(
        "--signature", default="", metavar="TEXT", help="the failure to follow, or a part of it (default: the last's)"
    )
    parser.add_argument(
        "--repeat",
        type=flags.positive,
        default=DEFAULT_REPEAT,
        metavar="N",
        help="how many runs a build gets to show a failure of unknown frequency (default: %(default)s)",
    )
    flags.add_test_environment(parser)
    flags.add_validation_layer(parser)
    flags.add_json(parser)


def run(args: argparse.Namespace) -> int:
    stream = flags.text_stream(args)
    layout = Layout(stream)
    how = flags.test_environment(args) | {"signature": args.signature, "repeat": args.repeat}
    if len(args.compilers) > 1 or len(args.devices) > 1 or any(map(is_range, args.compilers)):
        flags.check_writable(args.json)
        how["observer"] = lambda tally: print(tally_line(tally, layout), file=stream, flush=True)
        found = bisect(args.test, compilers=args.compilers, devices=args.devices, **how)
        flags.write_json(args, tally_records(found.signature, found.boundary.tallies, found.boundary))
        print(*boundary_lines(found.signature, found.boundary, layout), sep="\n", file=stream)
        return 0
    try:
        flags.check_writable(args.json)
        compiler, device = (next(iter(specs), None) for specs in (args.compilers, args.devices))
        step = judge_build(args.test, compiler=compiler, device=device, **how)
        flags.write_json(args, tally_records(step.signature, [step.tally]))
    except (Error, OSError) as error:
        print_error(layout(str(error)))
        return _GIT_ABORT
    print(*step_lines(step.signature, step.tally, layout, chosen=bool(args.signature)), sep="\n", file=stream)
    return _GIT_STATUS[step.tally.judgement]
