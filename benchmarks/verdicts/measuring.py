"""Plays rounds, and counts how their verdicts compare with the culprits."""

import tempfile
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from enum import StrEnum
from pathlib import Path

from benchmarks.verdicts.compiler import faulty_compilers
from benchmarks.verdicts.rounds import Bench, Case
from shadertrial.compilers.find import find_compiler
from shadertrial.errors import Error
from shadertrial.records import Blame, Confidence
from shadertrial.runner.options import Options
from shadertrial.runner.session import Session
from shadertrial.suite.discovery import discover


class Grade(StrEnum):
    RIGHT_CONFIRMED = "right, confirmed"
    RIGHT_SUSPECTED = "right, suspected"
    UNKNOWN = "unknown"
    WRONG_SUSPECTED = "wrong, suspected"
    WRONG_CONFIRMED = "wrong, confirmed"


def grade(case: Case) -> Grade:
    if case.verdict.blame is Blame.UNKNOWN:
        return Grade.UNKNOWN
    is_confirmed = case.verdict.confidence is Confidence.CONFIRMED
    if case.verdict.blame is case.culprit:
        return Grade.RIGHT_CONFIRMED if is_confirmed else Grade.RIGHT_SUSPECTED
    return Grade.WRONG_CONFIRMED if is_confirmed else Grade.WRONG_SUSPECTED


def play(seeds: Iterable[str], corpus: Path | None = None, compiler: str = "dxc") -> list[Case]:
    """The cases of the rounds with these seeds. DXC is the only compiler, which leaves triage least to go on."""
    dxc = find_compiler(compiler, Path())
    if not dxc.library:
        raise Error("the benchmark needs DXC's library, to edit DXIL")
    tests = discover([corpus / "offload-suite"]) if corpus else []
    options = Options(workers=1, cache=False, timeout=60, golden_images=corpus and corpus / "golden-images")
    with tempfile.TemporaryDirectory() as folder, faulty_compilers(), Session(options) as session:
        bench = Bench(session, dxc, tests, Path(folder).resolve())
        return [case for seed in seeds for case in bench.round(seed)]


def table(cases: Sequence[Case], row_of: Callable[[Case], str]) -> Iterator[str]:
    """A Markdown table of the grades."""
    rows: defaultdict[str, Counter[Grade]] = defaultdict(Counter)
    for case in sorted(cases, key=row_of):
        rows[row_of(case)][grade(case)] += 1
    rows["all"] = Counter(map(grade, cases))
    yield f"| failures | count | {' | '.join(Grade)} |"
    yield "| --- " * (len(Grade) + 2) + "|"
    for name, counts in rows.items():
        shares = (f"{counts[each]} ({counts[each] / counts.total():.1%})" if counts[each] else "0" for each in Grade)
        yield f"| {name} | {counts.total()} | {' | '.join(shares)} |"


def describe(case: Case) -> str:
    verdict = case.verdict
    lines = [
        f"--round {case.seed}: {case.origin} ({case.fault}), {case.source} test, {case.format}",
        *([case.detail] if case.detail else []),
        f"{verdict.blame}, {verdict.confidence}: {verdict.cause}",
        *verdict.evidence,
    ]
    return "\n    ".join(lines)
