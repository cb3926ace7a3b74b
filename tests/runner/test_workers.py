"""Nothing that a device does takes the run down."""

import random
import signal
import sys
import time
from contextlib import closing, suppress

import psutil
import pytest

from shadertrial.records import Invocation, Kind
from shadertrial.results.store import Store
from shadertrial.runner.processes import Supervisor, TimeBudget
from shadertrial.runner.starter import START_METHOD_VARIABLE
from tests.runner.conftest import DEVICE_TEST

pytestmark = pytest.mark.usefixtures("either_start")
needs_signals = pytest.mark.skipif(sys.platform == "win32", reason="sends POSIX signals")


def kinds(result):
    return [attempt["kind"] for attempt in result.get("attempts", [])]


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def is_alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def test_one_worker_serves_many_tests(project):
    project.script("main", "refuse", "main")
    assert list(project.statuses(*project.device, "-j1").values()) == ["PASS", "FAIL", "PASS"]
    assert len({pid for _, pid in project.calls()}) == 1


def test_each_kind_of_trouble_costs_one_test(project):
    project.script("crash", "main", "exit", "lose", "main", "beyond", "bug", "main")
    results = list(project.run(*project.device, "-j1").values())
    assert [(result["status"], result["outcome"]["kind"]) for result in results] == [
        ("FAIL", "crash"),
        ("PASS", "passed"),
        ("FAIL", "crash"),
        ("FAIL", "crash"),
        ("PASS", "passed"),
        ("UNSUPPORTED", "not supported"),
        ("UNRESOLVED", "harness error"),
        ("PASS", "passed"),
    ]
    crash = results[0]["outcome"]
    assert (crash["step"], crash["line"]) == ("offloader", 3)
    if sys.platform == "linux":
        assert crash["exit_name"] == "SIGSEGV"
        assert "ffi" in crash["module"] or "ctypes" in crash["module"]
    assert results[2]["outcome"]["exit_code"] == 3
    assert project.exit_code == 1


@pytest.mark.skipif(sys.platform != "linux", reason="needs glibc")
def test_a_crash_that_breaks_the_interpreter_is_no_hang(project):
    project.script("wreck")
    [result] = project.run(*project.device, "--timeout=5").values()
    assert result["outcome"]["exit_name"] == "SIGSEGV"


def test_neither_xfail_nor_not_absorbs_a_hang(project):
    project.script("hang", "main", directives="# XFAIL: *", prefix="not ")
    assert list(project.statuses(*project.device, "-j1", "--timeout=3").values()) == ["TIMEOUT", "XFAIL"]


def test_not_wants_a_failure_and_not_a_crash(project):
    project.script("refuse", "crash", "main", prefix="not ")
    assert list(project.statuses(*project.device).values()) == ["PASS", "FAIL", "FAIL"]


def test_a_failure_is_confirmed_in_a_new_worker_once(project):
    project.script("main", "wrong")
    assert kinds(project.run(*project.device, "-j1")["1-wrong.test"]) == ["wrong value"] * 2
    (_, first), (_, shared), (_, fresh) = project.calls()
    assert first == shared != fresh
    again = project.run(*project.device, "-j1")["1-wrong.test"]
    assert (again["status"], kinds(again)) == ("FAIL", [])


def test_a_failure_that_an_earlier_test_causes_is_order_dependent(project):
    project.script("poison", "victim")
    victim = project.run(*project.device, "-j1")["1-victim.test"]
    assert (victim["status"], victim["instability"]) == ("PASS", "order-dependent")
    assert kinds(victim) == ["wrong value", "passed", "passed", "wrong value"]
    assert "order-dependent: wrong value" in project.output


@pytest.mark.parametrize(("entry", "status"), [("once", "PASS"), ("alternate", "FAIL")])
def test_a_flaky_test_fails_if_it_does_in_any_new_worker(project, entry, status):
    project.script("main", entry)
    result = project.run(*project.device, "-j1")[f"1-{entry}.test"]
    assert (result["status"], result["instability"]) == (status, "flaky")


@needs_signals
@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM", "SIGHUP", "SIGKILL"])
def test_ending_the_run_leaves_no_process(project, name):
    project.script("main", "hang", "main")
    process = project.start(*project.device, "-j1")
    wait_until(lambda: len(project.calls()) == 2)
    children = psutil.Process(process.pid).children(recursive=True)
    process.send_signal(getattr(signal, name))
    results = project.finish(process)
    wait_until(lambda: not any(map(is_alive, children)))
    if name != "SIGKILL":
        assert (process.returncode, list(results)) == (130, ["0-main.test"])
        assert "2 not run" in project.output
        with Store(project.root / ".shadertrial" / "results.db") as store:
            assert store.tests() == ["0-main.test"]


@pytest.mark.skipif(sys.platform != "linux", reason="only a fork server can end such a worker")
def test_a_killed_run_leaves_no_worker_that_is_stuck_in_python(project):
    project.environment[START_METHOD_VARIABLE] = "default"
    project.script("spin")
    process = project.start(*project.device)
    wait_until(project.calls)
    children = psutil.Process(process.pid).children(recursive=True)
    process.kill()
    project.finish(process)
    wait_until(lambda: not any(map(is_alive, children)))


def test_a_worker_that_ends_while_idle_costs_no_test(project):
    project.script("main", "main", "main")
    (project.root / "end.py").write_text(
        "import pathlib, psutil, time\n"
        "worker = psutil.Process(int(pathlib.Path(__file__).with_name('calls').read_text().split()[1]))\n"
        "worker.terminate()\n"
        "while worker.is_running() and (worker.status() != 'zombie' or worker.num_threads() > 1): time.sleep(0.01)\n"
    )
    project.write("1-main.test", f'RUN: "{sys.executable}" "{project.root}/end.py"'.replace("\\", "/"))
    results = project.run(*project.device, "-j1").values()
    assert [(result["status"], kinds(result)) for result in results] == [("PASS", [])] * 3


def test_variables_that_a_test_sets_reach_the_driver_and_no_other_test(project):
    project.script("variable", "variable", "variable")
    text = (project.suite / "0-variable.test").read_text()
    project.write("1-variable.test", text.replace("%offloader", "env SCRIPTED_FAULT=1 %offloader"))
    project.write("3/a.test", text)
    project.write("3/lit.local.cfg", "config.environment['SCRIPTED_FAULT'] = '1'")
    assert project.statuses(*project.device, "-j1") == {
        "0-variable.test": "PASS",
        "1-variable.test": "FAIL",
        "2-variable.test": "PASS",
        "3/a.test": "FAIL",
    }


@needs_signals
def test_workers_killed_at_random_give_no_wrong_status(project):
    for number in range(120):
        project.script("main")
        (project.suite / "0-main.test").rename(project.suite / f"{number}.test")
    process, chance = project.start(*project.device, "-j2"), random.Random(7)
    for calls in (5, 30, 55):
        wait_until(lambda calls=calls: len(project.calls()) >= calls)
        if victims := [child for child in psutil.Process(process.pid).children(recursive=True) if is_alive(child)]:
            with suppress(psutil.NoSuchProcess):
                chance.choice(victims).kill()
    assert [result["status"] for result in project.finish(process).values()] == ["PASS"] * 120


def test_a_program_past_its_memory_limit_is_killed_with_its_children(tmp_path):
    child = "import time; kept = b'x' * (200 << 20); time.sleep(60)"
    command = [sys.executable, "-c", f"import subprocess, sys; subprocess.run([sys.executable, '-c', {child!r}])"]
    with closing(Supervisor()) as supervisor:
        completed = supervisor.run(command, Invocation((), tmp_path), TimeBudget(30), memory_limit=100 << 20)
    assert completed.kind is Kind.CRASH and b"limit of 100 MiB" in completed.stderr


@pytest.mark.parametrize(
    ("body", "calls"),
    [
        pytest.param("Out[0] = 0;", 1, id="the module gives the wrong values"),
        pytest.param("Out[1] = 1.5;", 2, id="the module is right"),
        pytest.param("Out[1] = 2;", 2, id="the module gives other wrong values"),
        pytest.param("Out[0] = Out[9];", 2, id="the module reads out of bounds"),
    ],
)
def test_a_gpu_is_opened_again_unless_the_reference_device_fails_alike(project, body, calls):
    bindings = "DirectXBinding: {Register: 0, Space: 0}, VulkanBinding: {Binding: 0}"
    resource = f"{{Name: Out, Kind: RWStructuredBuffer, {bindings}}}"
    text = DEVICE_TEST.format(entry="wrong", directives="", prefix="").replace("-T cs", "-E wrong -T cs")
    text = text.replace("[numthreads", "RWStructuredBuffer<float> Out;\n[numthreads")
    text = text.replace("main() {}", f"wrong() {{ {body} }}").replace(
        "Sets: []", f"Sets: [{{Resources: [{resource}]}}]"
    )
    project.write("a.test", text)
    project.environment["SCRIPTED_GPU"] = str(project.root)  # A variable that holds a path reaches the device.
    result = project.run(*project.device)["a.test"]
    assert (result["status"], kinds(result), len(project.calls())) == ("FAIL", ["wrong value"] * 2, calls)
