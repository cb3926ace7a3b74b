"""Hold triage's verdicts against failures whose culprit is known. The exit status is 1 if a confirmed one is wrong."""

import argparse
import sys
from itertools import count, islice
from pathlib import Path

import msgspec

from benchmarks.verdicts.measuring import Grade, describe, grade, play, table


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.verdicts", description=__doc__)
    parser.add_argument("--corpus", type=Path, help="a folder with offload-suite and golden-images")
    parser.add_argument("--compiler", default="dxc", help="a DXC with its library")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--count", type=int, default=2000, help="how many failures to make")
    parser.add_argument("--round", action="append", help="play only this round, and print all of its verdicts")
    parser.add_argument(
        "--json", type=argparse.FileType("wb", 0), help="write each case as a line, with its test file and its verdict"
    )
    args = parser.parse_args()

    seeds = args.round or (f"{args.seed}:{number}" for number in count())
    cases = []
    for case in islice(play(seeds, args.corpus and args.corpus.resolve(), args.compiler), args.count):
        cases.append(case)
        if args.json:
            args.json.write(msgspec.json.encode(case) + b"\n")
        if args.round or grade(case) in (Grade.WRONG_SUSPECTED, Grade.WRONG_CONFIRMED):
            print(f"{grade(case)}: {describe(case)}", flush=True)
    for row_of in (
        lambda case: f"{case.origin}: {case.fault}",
        lambda case: f"{case.origin}, {case.source} test",
        lambda case: f"{case.origin}, {case.format}",
        lambda case: f"{case.origin}, {'drawing' if case.draws else 'waves' if case.uses_waves else 'other compute'}",
        lambda case: f"{case.culprit} at fault",
    ):
        print("", *table(cases, row_of), sep="\n")
    return int(any(grade(case) is Grade.WRONG_CONFIRMED for case in cases))


if __name__ == "__main__":
    sys.exit(main())
