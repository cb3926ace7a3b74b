"""Short ways to make up results."""

from pathlib import Path

from shadertrial.records import Api, Configuration, Kind, Mismatch, Outcome, Result, Run, Status, Step
from shadertrial.results.store import Store
from shadertrial.results.timeline import Column
from shadertrial.results.workflows import Workflows
from shadertrial.suite.expressions import holds

STORE = Path(".shadertrial/results.db")
"""The default one. Each test has a working directory of its own."""

WORKFLOWS = {configuration.name: configuration for configuration in Workflows().configurations}
QC_CLANG, AMD_CLANG = "Windows Vulkan QC Clang", "Windows Vulkan AMD Clang"

CRASH = Outcome(
    kind=Kind.CRASH,
    step=Step.EXECUTE,
    line=9,
    signature="crash in gpu.dll: STATUS_ACCESS_VIOLATION",
    message="STATUS_ACCESS_VIOLATION in gpu.dll",
    exit_code=0xC0000005,
    module="gpu.dll",
    excerpt="$ offloader pipeline.yaml\nException Code: 0xC0000005",
)
WRONG = Outcome(kind=Kind.WRONG_VALUE, step=Step.EXECUTE, signature="wrong value in Out (Int32)", message="Out[0] is 0")

# For timelines written as strings.
LETTERS = {
    "P": (Status.PASS, None),
    "F": (Status.FAIL, None),
    "C": (Status.FAIL, CRASH),
    "W": (Status.FAIL, WRONG),
    "B": (Status.FAIL, Outcome(kind=Kind.BAD_TEST, signature="bad test: unknown key", message="unknown key 'Strid'")),
    "x": (Status.XFAIL, None),
    "c": (Status.XFAIL, CRASH),
    "w": (Status.XFAIL, WRONG),
    "!": (Status.XPASS, None),
    "-": (Status.UNSUPPORTED, None),
    "T": (Status.TIMEOUT, None),
    "U": (Status.UNRESOLVED, None),
    "?": (Status.PASS_OR_XFAIL, None),
}


def ci_run(name, day=1, **fields):
    configuration = WORKFLOWS.get(name) or Configuration(name=name)
    started = f"2026-{1 + (day - 1) // 28:02}-{1 + (day - 1) % 28:02}T00:00:00Z"
    usual = {"id": str(1000 + day), "started": started, "origin": "github", "branch": "main", "event": "schedule"}
    commits = {"compiler_commit": f"c{day:06}", "suite_commit": f"5{day:06}"}
    return Run(**{"configuration": configuration} | usual | commits | fields)


def local(name, *features, **fields):
    return Configuration(name=name, features=frozenset(features), features_complete=True, **fields)


def result(test, name, letter, **fields):
    status, outcome = LETTERS[letter]
    return Result(**{"test": test, "configuration": name, "status": status, "outcome": outcome} | fields)


def record(*columns):
    with Store(STORE) as store:
        store.record_all(Column(run, results) for run, results in columns)


def record_days(test, timelines):
    """`timelines` has a string of letters for each configuration, one letter a day."""
    record(
        *(
            (ci_run(name, day), [result(test, name, letter)])
            for name, letters in timelines.items()
            for day, letter in enumerate(letters, 1)
        )
    )


def everywhere(rules, otherwise="P"):
    """For each workflow, the letters of the first expression that holds there. None leaves the workflow out."""
    chosen = {
        name: next((letters for expression, letters in rules.items() if holds(expression, each.features)), otherwise)
        for name, each in WORKFLOWS.items()
    }
    return {name: letters for name, letters in chosen.items() if letters}


HOSTILE = (
    "<img src=x onerror=window.pwned=1></script><script>window.pwned=1</script>\"' ``` ` ~~~ |a| **b** _c_ $d$ \\"
    " [e](javascript:f) ![g](//h.invalid/i) <https://j.invalid> @k #1 &amp; \x1b[31m\x9b\x07\u202e\n# l\n::error::m"
)


def record_hostile():
    """A failure with hostile text in every field. Returns the test's name."""
    texts = dict.fromkeys(("signature", "message", "module", "exit_name", "excerpt"), HOSTILE)
    mismatch = Mismatch(buffer=HOSTILE, rule=HOSTILE, format=HOSTILE)
    outcome = Outcome(kind=Kind.CRASH, step=Step.EXECUTE, mismatches=(mismatch,), **texts)
    described = dict.fromkeys(("compiler", "compiler_version", "device", "driver", "host"), HOSTILE)
    configuration = local(HOSTILE, "Vulkan", HOSTILE, api=Api.VULKAN, **described)
    for day, fields in enumerate(({"status": Status.PASS, "outcome": None}, {"outcome": outcome}), 1):
        texts = dict.fromkeys(("id", "started", "compiler_commit"), f"{day}{HOSTILE}") | {"suite": HOSTILE}
        run = ci_run("", day, configuration=configuration, url="javascript:window.pwned=1", **texts)
        record((run, [result(HOSTILE, HOSTILE, "F", **fields)]))
    return HOSTILE


def latest_cells(store, tests=None, branch=None):
    """For each test, by name, its newest result on each configuration that has one."""
    cells = {}
    with store.snapshot():
        for timeline in store.timelines(tests, store.run_keys(branch)):
            cells.setdefault(timeline.test, []).append(store.cell(timeline))
    return dict(sorted(cells.items()))
