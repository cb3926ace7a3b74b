"""What `hunt` prints, and the files that go with each of its tests."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from shadertrial.builds.folder import module_suffix
from shadertrial.hunt.records import HuntFinding, Progress
from shadertrial.report import markdown
from shadertrial.report.bug import bug_report
from shadertrial.report.home_paths import without_home
from shadertrial.report.tables import one_line

if TYPE_CHECKING:
    from shadertrial.hunt.investigation import Judged


def bundle_files(judged: "Judged") -> dict[str, bytes]:
    source, recipe = judged.failure.kernel.source, judged.failure.recipe
    paragraphs = [
        bug_report(judged.standing, judged.standing.faults[0], [judged.verdict]).markdown.rstrip(),
        "## Reduced test",
        f"Reduced from program {recipe.number} of `shadertrial hunt --seed {recipe.seed}`.",
        markdown.block(source, "hlsl"),
    ]
    files = {"reduced.hlsl": source.encode(), "report.md": without_home("\n\n".join(paragraphs) + "\n").encode()}
    return files | ({f"reduced{module_suffix(judged.module)}": judged.module} if judged.module else {})


def progress_line(progress: Progress, seconds: float) -> str:
    proved = sum(finding.is_proved for finding in progress.findings)
    rate = progress.programs / max(seconds, 1)
    return f"seed {progress.seed}: {progress.programs} programs, {rate:.1f} a second, {proved} found"


def finding_lines(finding: HuntFinding, folder: Path) -> str:
    ruling = f"{finding.blame}, {finding.confidence}" if finding.is_proved else "unproved"
    return f"{finding.kind} ({ruling}): {folder / finding.test}\n  {one_line(finding.cause)}"


def summary_line(seed: int, programs: int, seconds: float, findings: Sequence[HuntFinding]) -> str:
    proved = sum(finding.is_proved for finding in findings)
    found = f"{proved} new {'bug' if proved == 1 else 'bugs'}"
    unproved = f", and {len(findings) - proved} unproved" if len(findings) > proved else ""
    return f"{programs} programs from seed {seed} in {seconds:.0f} s: {found}{unproved}"
