"""Write the table of findings/README.md from the results of running that folder.

shadertrial run findings --compiler ... --device ... --json results.jsonl
python scripts/tabulate_findings.py results.jsonl...
"""

import re
import statistics
import sys
from collections import defaultdict
from pathlib import Path

import msgspec

from shadertrial.hunt.records import FindingKind
from shadertrial.records import Kind

FINDINGS = Path(__file__).parent.parent / "findings"
HEADER = "| test | bug | kind | fails on | public report |\n| --- | --- | --- | --- | --- |\n"


def failures(paths: list[str]) -> dict[tuple[str, FindingKind], list[str]]:
    """For each test and kind of failure, the configurations that show it."""
    found = defaultdict(list)
    for line in (line for path in paths for line in Path(path).read_bytes().splitlines()):
        result = msgspec.json.decode(line)
        if result.get("status") in ("FAIL", "TIMEOUT"):
            name = result["configuration"]
            found[Path(result["test"]).name, FindingKind.of(Kind(result["outcome"]["kind"]))].append(name)
    return found


def main() -> None:
    failing, rows, lengths = failures(sys.argv[1:]), [], []
    for path in sorted(FINDINGS.glob("*.test")):
        text = path.read_text("utf-8")
        title = text.splitlines()[0].removeprefix("# ")
        fields = dict(re.findall(r"^# (Kind|Reported): (.*)", text, re.MULTILINE))
        where = failing.get((path.name, FindingKind(fields["Kind"])))
        if not where:
            sys.exit(f"{path.name} does not fail in the way that it says")
        report = f"[{url.rpartition('/')[2]}]({url})" if (url := fields.get("Reported")) else "none found"
        cells = (
            f"[{path.stem}]({path.name})",
            title.replace("|", "\\|"),
            fields["Kind"],
            ", ".join(sorted(set(where))),
            report,
        )
        rows.append(f"| {' | '.join(cells)} |\n")
        lengths.append(len(text.split("#--- ")[1].strip().splitlines()) - 1)
    readme = FINDINGS / "README.md"
    readme.write_text(readme.read_text("utf-8").partition(HEADER)[0] + HEADER + "".join(rows), "utf-8")
    print(f"{len(rows)} findings, with a median of {statistics.median(lengths)} lines of HLSL")


if __name__ == "__main__":
    main()
