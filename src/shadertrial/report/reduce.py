"""What `reduce` prints."""

from collections.abc import Iterator
from pathlib import Path

from shadertrial.reduce.reduction import Ending, Reduction
from shadertrial.reduce.search import Progress
from shadertrial.report.colour import BOLD, DIM, RED
from shadertrial.report.tables import Layout
from shadertrial.report.text import counted

_MEASURES = {
    "lines": "lines of HLSL",
    "resources": "resources",
    "data_bytes": "bytes of data",
    "module_bytes": "bytes of module",
}
_MOST_SHOWN_LINES = 40


def progress_line(progress: Progress) -> str:
    best = progress.best
    return (
        f"{counted(best.lines, 'line')}, {counted(best.tokens, 'token')}; {progress.tried} tried ({progress.activity})"
    )


def reduction_lines(reduction: Reduction, layout: Layout) -> Iterator[str]:
    yield f"{layout(reduction.test, BOLD)} on {layout(reduction.configuration)}: {layout(reduction.signature)}\n"
    if reduction.after.lines <= _MOST_SHOWN_LINES:
        yield from (f"    {layout(line)}" for line in reduction.hlsl.splitlines())
        yield ""
    sizes = [(getattr(reduction.before, key), getattr(reduction.after, key), unit) for key, unit in _MEASURES.items()]
    yield ", ".join(f"{before} -> {after} {unit}" for before, after, unit in sizes if before)
    early = "" if reduction.ending is Ending.FINISHED else f"; {reduction.ending}, so this is the best so far"
    yield f"{counted(reduction.tried, 'candidate')} in {reduction.seconds:.1f} s{early}"
    yield from (layout(f"Note: {note}.", DIM) for note in reduction.notes)
    if reduction.confirmed:
        yield "It fails the same way from a clean start."
    else:
        yield layout("From a clean start it does NOT fail the same way: the failure depends on what ran before.", RED)
    files = list(map(Path, reduction.files))
    yield layout(f"Wrote {files[0].parent}: {' '.join(path.name for path in files)}", BOLD)
