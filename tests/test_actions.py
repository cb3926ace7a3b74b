"""The two GitHub actions. Their shell steps run here as a runner would run them; artifacts are folders."""

import os
import re
import shutil
import subprocess
import sysconfig
import tempfile
from functools import partial
from pathlib import Path

import pytest
import yaml

from shadertrial.api import matrix, merge
from shadertrial.report.job_summary import annotations
from shadertrial.report.jsonl import write_json_lines
from shadertrial.results.exchange import to_lines
from shadertrial.results.timeline import Column
from tests.programs import command
from tests.stores import ci_run, record_days, result
from tests.triage.workshop import source

ROOT = Path(__file__).parent.parent
RUN, MERGE = ROOT, ROOT / ".github/actions/merge"
ARTIFACTS = Path("artifacts")

needs_bash = pytest.mark.skipif(os.name == "nt" or not shutil.which("bash"), reason="needs a POSIX bash")


class Job:
    """One use of a composite action."""

    def __init__(self, folder, inputs, index=0):
        action = yaml.safe_load((folder / "action.yml").read_text("utf-8"))
        self.temp = Path(tempfile.mkdtemp(dir=".", prefix="runner temp")).absolute()
        self.context = {
            f"inputs.{name}": inputs.get(name, spec.get("default")) for name, spec in action["inputs"].items()
        }
        self.context |= {"runner.temp": str(self.temp), "github.job": "test", "strategy.job-index": str(index)}
        self.folder, self.log, self.summary = folder, "", self.temp / "summary"
        self.succeeded = all(self._use(step) if "uses" in step else self._run(step) for step in action["runs"]["steps"])

    def _expand(self, mapping):
        return {
            key: re.sub(r"\$\{\{ (\S+) }}", lambda m: self.context[m[1]], str(text)) for key, text in mapping.items()
        }

    def _use(self, step):
        arguments = self._expand(step["with"])
        if "upload" in step["uses"]:
            (ARTIFACTS / arguments["name"]).mkdir(parents=True, exist_ok=True)
            is_folder = Path(arguments["path"]).is_dir()
            copy = partial(shutil.copytree, dirs_exist_ok=True) if is_folder else shutil.copy
            copy(arguments["path"], ARTIFACTS / arguments["name"])
        else:
            for artifact in ARTIFACTS.glob(arguments["pattern"]):
                shutil.copytree(artifact, Path(arguments["path"], artifact.name))
        return True

    def _run(self, step):
        assert "${{" not in step["run"], "an input must not be spliced into shell text"
        outputs = self.temp / "outputs"
        outputs.write_text("", "utf-8")
        github = {"ACTIONS": "true", "EVENT_NAME": "push", "REF": "refs/heads/main", "REF_NAME": "main", "HEAD_REF": ""}
        github |= {"RUN_ID": "77", "RUN_ATTEMPT": "1", "REPOSITORY": "owner/suite", "ACTION_PATH": str(self.folder)}
        github |= {"OUTPUT": str(outputs), "STEP_SUMMARY": str(self.summary)}
        environment = os.environ | {f"GITHUB_{name}": value for name, value in github.items()}
        environment["PATH"] = os.pathsep.join([sysconfig.get_path("scripts"), os.environ["PATH"]])
        environment |= {"RUNNER_TEMP": str(self.temp)} | self._expand(step.get("env", {}))
        shell = ["bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", step["run"]]
        done = subprocess.run(shell, env=environment, capture_output=True, encoding="utf-8")
        self.log += done.stdout + done.stderr
        for line in outputs.read_text("utf-8").splitlines():
            name, _, value = line.partition("=")
            self.context[f"steps.{step['id']}.outputs.{name}"] = value
        return done.returncode == 0


@needs_bash
def test_a_fleet_from_its_runners_to_the_dashboard(dxc, lavapipe):
    suite = Path("my tests $(touch pwned)")
    suite.mkdir()
    for name in "abc":
        shutil.copy(ROOT / "examples/dot.test", suite / f"{name}.test")

    def shard(number, index, **more):
        inputs = {"tests": str(suite), "compilers": "dxc\r\n", "devices": f"soft=icd:{lavapipe}\n\n", "shards": "2"}
        return Job(RUN, inputs | {"shard": str(number), "arguments": "--feature\n`touch pwned`"} | more, index)

    def last_job():
        job = Job(MERGE, {"expect": "dxc/soft\n", "suite": "test"})
        assert job.succeeded == (job.context["steps.merge.outputs.verdict"] == "passed")
        return job.context["steps.merge.outputs.verdict"], job.summary.read_text("utf-8") + job.log

    assert "dxc/soft: every shard is missing" in last_job()[1]
    assert shard(1, 0).succeeded
    assert not shard(2, 1, devices="icd:gone.json; touch pwned").succeeded
    verdict, text = last_job()
    assert verdict == "incomplete"
    assert "::error title=Incomplete results::dxc/soft: shard 2 of 2 is missing" in text

    assert shard(2, 1).succeeded
    assert last_job()[0] == "passed"
    assert [standing.test for standing in matrix()] == ["a.test", "b.test", "c.test"]
    assert Path("dashboard/index.html").is_file()

    (suite / "b.test").write_text("# RUN: split-file %s.gone %t\n", "utf-8")
    assert shard(2, 1).succeeded
    verdict, text = last_job()
    assert verdict == "failed"
    assert "::error file=test/b.test,line=1,title=FAIL on dxc/soft::" in text

    assert shard(1, 2).succeeded
    verdict, text = last_job()
    assert (verdict, "shard 1 of 2 is duplicated" in text) == ("incomplete", True)
    assert not Path("pwned").exists()


@needs_bash
def test_calls_of_a_reusable_workflow_keep_their_own_shards(dxc):
    """The matrix is in the caller, so every job has the same id and index."""
    for name in "ab":
        shutil.copy(ROOT / "examples/dot.test", f"{name}.test")
    calls = [("1", "one"), ("2", "one"), ("1", "two"), ("2", "two")]
    for shard, label in (*calls, calls[0]):
        inputs = {"tests": "a.test\nb.test", "devices": f"{label}=reference", "shard": shard, "shards": "2"}
        assert Job(RUN, inputs).succeeded
    assert len(list(ARTIFACTS.iterdir())) == len(calls)
    assert Job(MERGE, {"expect": "dxc/one\ndxc/two"}).succeeded


@needs_bash
def test_the_dashboard_of_a_fleet_has_verdicts(dxc, toolchain):
    Path("on the runner").mkdir()
    Path("on the runner/wrong.test").write_text(source("Out[i] = In[i] + 1;", [1, 2], [2, 9]), "utf-8")
    assert Job(RUN, {"tests": "on the runner", "devices": "box=reference"}).succeeded
    Path("on the runner").rename("my tests")

    def last_job(**inputs):
        job = Job(MERGE, {"expect": "dxc/box", "suite": "my tests"} | inputs)
        assert (job.succeeded, job.context["steps.merge.outputs.verdict"]) == (False, "failed")
        script = Path("dashboard/data/overview.js").read_text("utf-8")
        shutil.rmtree("dashboard")
        shutil.rmtree(".shadertrial")
        return re.search(r'"blame":"(\w+)"', script)[1], job.log

    assert last_job(triage="none")[0] == "unknown"
    assert last_job()[0] == "test"
    assert "::notice title=Triage has no test files" in last_job(suite="elsewhere")[1]
    blame, log = last_job(compilers="./gone")
    assert (blame, "::warning title=Triage did not finish" in log) == ("unknown", True)


@needs_bash
def test_a_shard_of_a_hunt_uploads_its_folder(dxc):
    job = Job(RUN, {"hunt": "60", "shard": "2", "shards": "3", "arguments": "--programs=1\n--avoid=matrix\n-j1"})
    assert "1 programs from seed 77" in job.log
    assert job.succeeded == ("0 new bugs" in job.log)
    assert "77 2/3" in (ARTIFACTS / "shadertrial-findings-test-0-2" / "hunt.json").read_text("utf-8")


def write_shard(test, letter, **fields):
    write_json_lines("shard.jsonl", to_lines([Column(ci_run("box", 9, **fields), [result(test, "box", letter)])]))


def test_the_summary_says_whether_main_has_the_failure(capfd):
    record_days("t", {"box": "PP"})
    write_shard("t", "C", pull_request=3)
    status, output = command(capfd, "merge", "shard.jsonl", "--summary", "summary.md")
    assert (status, "1 unexpected result of 1" in output) == (1, True)
    assert "| FAIL | t | box | broken | `crash: STATUS_ACCESS_VIOLATION in gpu.dll` |" in Path("summary.md").read_text(
        "utf-8"
    )


def test_a_name_cannot_end_an_annotation():
    write_shard("a,b::c%0A\n::stop-commands::d", "F")
    assert list(annotations(merge([Path("shard.jsonl")]), "./test/")) == [
        r"::error file=test/a%2Cb%3A%3Ac%250A\n%3A%3Astop-commands%3A%3Ad,line=1,title=FAIL on box::no log"
    ]


@pytest.mark.skipif(not (shutil.which("actionlint") and shutil.which("git")), reason="actionlint is not installed")
def test_actionlint_accepts_the_example_workflow_and_its_use_of_the_actions():
    shutil.copytree(ROOT / ".github/actions", "shadertrial/.github/actions")
    shutil.copy(ROOT / "action.yml", "shadertrial")
    Path(".github/workflows").mkdir(parents=True)
    shutil.copy(ROOT / "examples/fleet.yml", ".github/workflows")
    Path(".github/actionlint.yaml").write_text("self-hosted-runner: {labels: [AMD, NVIDIA]}", "utf-8")
    subprocess.run(["git", "init", "--quiet"], check=True)
    done = subprocess.run(["actionlint"], capture_output=True, encoding="utf-8")
    assert (done.returncode, done.stdout) == (0, "")
