"""How many failures get a confirmed verdict. See docs/performance.md.

usage: python -m scripts.measure_verdicts RUN.jsonl TRIAGE.jsonl

The files are what `shadertrial run --json` and then `shadertrial triage --json` wrote.
"""

import json
import sys
from collections import Counter, defaultdict
from pathlib import Path


def read(path: str) -> list[dict]:
    return [json.loads(line) for line in Path(path).read_text(encoding="utf-8").splitlines()]


def group_of(result: dict) -> str:
    if result["outcome"]["step"] == "compiler":
        return "To compile"
    is_compute = b"Stage: Compute" in Path(result["path"]).read_bytes()
    return f"At run time, {'compute' if is_compute else 'graphics'}"


def main(run: str, triage: str) -> None:
    verdicts = {(each["test"], name): each for each in read(triage) for name in each["configurations"]}
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    tests: dict[str, dict[str, bool]] = defaultdict(dict)
    for result in read(run):
        if verdict := verdicts.get((result["test"], result["configuration"])):
            group, confirmed = group_of(result), verdict["confidence"] == "confirmed"
            counts[group][f"{verdict['blame']}, {verdict['confidence']}"] += 1
            tests[group][result["test"]] = tests[group].get(result["test"], True) and confirmed
    for group, count in sorted(counts.items()):
        print(f"{group}: {count.total()} results")
        for ruling, number in count.most_common():
            print(f"  {number:4} {ruling}")
        print(f"  {sum(tests[group].values())} of {len(tests[group])} tests are confirmed wherever they fail")


if __name__ == "__main__":
    main(*sys.argv[1:])
