"""How often triage finds a fault that was injected at random into a corpus test. See docs/performance.md.

usage: python -m scripts.measure_injection CORPUS [--faults N] [--every N] [--seed N]
"""

import argparse
import random
from collections import Counter, defaultdict
from itertools import islice
from pathlib import Path

import numpy as np
from msgspec.structs import replace

from shadertrial.compilers.find import find_compiler
from shadertrial.errors import Error
from shadertrial.records import ModuleFormat
from shadertrial.routes.builds import Builder, TestBuilds
from shadertrial.routes.replay import execute, injection
from shadertrial.routes.replay.experiment import Experiment
from shadertrial.routes.replay.records import DeviceRun, Request
from shadertrial.routes.route import Route
from shadertrial.runner.options import Options
from shadertrial.runner.session import Session
from shadertrial.suite.discovery import discover

COLUMNS = ("injected", "reproduced", "named", "named first", "excused")
_TRIES = 12
_MOST_STEPS = 20_000


def requests(suite, every):
    """DXC's module of each test that has one compute shader and result rules."""
    compiler = find_compiler("dxc", Path())
    with Session(Options()) as session:
        builder, device = Builder(session, [compiler]), DeviceRun(wave_size=32, complete=True)
        for test in discover([suite])[::every]:
            builds = TestBuilds(builder, test)
            shader = builds.shader(Route(compiler, ModuleFormat.SPIRV))
            if shader and len(shader.offload.modules) == 1 and not shader.offload.printed:
                yield Request(subject=builds.subject, offload=shader.offload, device=device)


def random_fault(experiment, chance):
    """First a model and then one of its faults, until one makes the test fail; with the mismatches that it gives."""
    by_model = defaultdict(list)
    for each in injection.injections(experiment):
        by_model[each.model.name.lower()].append(each)
    for _ in range(_TRIES if by_model else 0):
        fault = chance.choice(by_model[chance.choice(sorted(by_model))])
        if (buffers := fault.replay(experiment)) and (mismatches := experiment.broken(buffers)):
            return fault, mismatches
    return None, ()


def trial(request, fault, mismatches):
    """The columns that this fault counts towards."""
    request = replace(request, device=replace(request.device, mismatches=mismatches))
    experiment = Experiment(request)
    found = list(islice(injection.search(experiment, experiment.reproduces), injection.MOST_EXPLANATIONS))
    right = [each.includes(fault) for each in found]
    permitted = execute(request).permitted
    flags = True, bool(found), any(right), any(right[:1]), bool(permitted and not permitted.doubts)
    return [column for column, flag in zip(COLUMNS, flags, strict=True) if flag]


def measure(suite, faults=1, every=1, seed=0):
    """For each model, and for `all`, a count for each column."""
    counts = defaultdict(Counter)
    for request in list(requests(suite, every)):
        chance = random.Random(f"{seed} {request.subject.test.name}")
        try:
            experiment = Experiment(request)
        except Error:
            continue
        if experiment.clean.steps > _MOST_STEPS or not experiment.passes(experiment.clean.buffers):
            continue
        for _ in range(faults):
            with np.errstate(all="ignore"):
                fault, mismatches = random_fault(experiment, chance)
                for column in trial(request, fault, mismatches) if fault else ():
                    counts[fault.model.name.lower()][column] += 1
                    counts["all"][column] += 1
    return counts


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--faults", type=int, default=1, help="how many to inject into each test")
    parser.add_argument("--every", type=int, default=1, help="take only every Nth test")
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    counts = measure(args.corpus / "offload-suite", args.faults, args.every, args.seed)
    print("| model |", " | ".join(COLUMNS), "|")
    for model in sorted(counts, key=lambda model: (model == "all", model)):
        print(f"| {model} |", " | ".join(str(counts[model][column]) for column in COLUMNS), "|")


if __name__ == "__main__":
    main()
