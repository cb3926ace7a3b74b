"""How often triage agrees with the model-labelled causes in triage-cases.jsonl. See docs/performance.md.

usage: python -m scripts.measure_agreement CORPUS

A case has no log, so its outcome is made from its symptom, faulting module and VUID. Its test file is the flawed one
where the corpus has that, and otherwise none: the corpus's own is from after the fix.
"""

import json
import shutil
import sys
import tempfile
from collections import Counter
from pathlib import Path

from shadertrial.api import triage
from shadertrial.records import Configuration, Kind, Outcome, Result, Run, Status, Step
from shadertrial.results.store import Store
from shadertrial.results.workflows import Workflows
from shadertrial.toolchain.settings import Settings

_SYMPTOMS = {
    "wrong-result": (Kind.WRONG_VALUE, Step.EXECUTE),
    "filecheck": (Kind.WRONG_VALUE, Step.CHECK),
    "crash": (Kind.CRASH, Step.EXECUTE),
    "timeout": (Kind.TIMEOUT, Step.EXECUTE),
    "validation": (Kind.VALIDATION, Step.EXECUTE),
    "compile-error": (Kind.COMPILE_ERROR, Step.COMPILE),
}


def read_cases(corpus):
    return [json.loads(line) for line in (corpus / "triage-cases.jsonl").read_text(encoding="utf-8").splitlines()]


def outcome_of(case):
    if case["symptom"] not in _SYMPTOMS:
        return None
    (kind, step), facts = _SYMPTOMS[case["symptom"]], case["facts"]
    module = facts.get("crash_module", "")
    signature = f"{kind}: {facts.get('vuid', module)}"
    return Outcome(kind=kind, step=step, signature=signature, message=signature, module=module)


def judge(case, corpus, folder):
    """The verdict on the case's first failing row, which is given the outcome; `folder` is an empty one to work in."""
    workflows, suite = Workflows(Settings()), folder / "suite"
    rows = case["rows"]
    if not (lead := next((row for row in rows if row["status"] == "FAIL"), None)):
        lead = {"workflow": "not named", "status": "FAIL", "run_id": "1"}
        rows = [lead, *rows]
    with Store(folder / "results.db") as store:
        for row in rows:
            configuration = workflows.named(row["workflow"]) or Configuration(name=row["workflow"])
            outcome = outcome_of(case) if row is lead else None
            result = Result(
                test=case["test"], configuration=configuration.name, status=Status(row["status"]), outcome=outcome
            )
            store.record(Run(id=row["run_id"], configuration=configuration, origin="table"), [result])
    (suite / case["test"]).parent.mkdir(parents=True)
    if (flawed := corpus / "flawed-tests" / Path(case["test"]).name).exists():
        shutil.copyfile(flawed, suite / case["test"])
    verdicts = triage(suite=suite, store=folder / "results.db").verdicts
    return next(each for each in verdicts if lead["workflow"] in each.configurations)


def measure(corpus):
    """Each case that is a failure with a known cause, with its verdict."""
    for case in read_cases(corpus):
        if case["symptom"] != "xpass" and case["cause"] != "unknown":
            with tempfile.TemporaryDirectory() as folder:
                yield case, judge(case, corpus, Path(folder))


def main():
    counts = Counter()
    for case, verdict in measure(Path(sys.argv[1])):
        has_rows = any(row["status"] == "FAIL" for row in case["rows"])
        result = "unknown" if verdict.blame == "unknown" else "agrees" if verdict.blame == case["cause"] else "differs"
        counts["with failing rows" if has_rows else "without", result, str(verdict.confidence)] += 1
        print(f"{result:8}{case['cause']:9}{verdict.blame:9}{verdict.confidence:10}{case['test']}")
    for key, count in sorted(counts.items()):
        print(count, *key, sep="\t")


if __name__ == "__main__":
    main()
