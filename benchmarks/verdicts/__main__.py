"""Hold triage's verdicts against failures whose culprit is known. The exit status is 1 if a confirmed one is wrong."""

import argparse
import sys
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from itertools import chain
from pathlib import Path

import msgspec

from benchmarks.verdicts.measuring import Grade, describe, grade, play, table

_BATCH = 24
"""How many rounds share their workers and their compile cache."""


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.verdicts", description=__doc__)
    parser.add_argument("--corpus", type=Path, help="a folder with offload-suite and golden-images")
    parser.add_argument("--compiler", default="dxc", help="a DXC with its library")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--rounds", type=int, default=384, help="how many to play; each makes up to six failures")
    parser.add_argument("-j", type=int, default=1, help="how many batches of rounds to play at once")
    parser.add_argument("--round", action="append", help="play only this round, and print all of its verdicts")
    parser.add_argument(
        "--json", type=argparse.FileType("wb", 0), help="write each case as a line, with its test file and its verdict"
    )
    args = parser.parse_args()

    seeds = args.round or [f"{args.seed}:{number}" for number in range(args.rounds)]
    batches = [seeds[start : start + _BATCH] for start in range(0, len(seeds), _BATCH)]
    play_batch = partial(play, corpus=args.corpus and args.corpus.resolve(), compiler=args.compiler)
    cases = []
    with ProcessPoolExecutor(args.j) as pool:
        for case in chain.from_iterable(pool.map(play_batch, batches)):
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
