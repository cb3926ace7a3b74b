"""`run --watch`, through the real command."""

import json
import os
import queue
import shutil
import signal
import subprocess
import sys
import threading
import time
from contextlib import contextmanager
from pathlib import Path

import pytest

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="uses POSIX signals and scripts")

EXAMPLES = Path(__file__).parents[2] / "examples"
INCLUDING = "// RUN: %dxc -T cs_6_0 -I %S/../headers %s\n{}\n[numthreads(N, 1, 1)] void main() {{}}\n"


class Watcher:
    def __init__(self, process):
        self.process, self.lines = process, queue.Queue()
        threading.Thread(target=lambda: [*map(self.lines.put, process.stdout)], daemon=True).start()

    def until(self, start):
        """The statuses that come before a line with this start. The text stays as an attribute."""
        statuses, self.text = {}, ""
        while True:
            try:
                line = self.lines.get(timeout=90)
            except queue.Empty:
                pytest.fail(f"no line starts with {start!r}:\n{self.text}")
            if line.startswith("{"):
                result = json.loads(line)
                statuses[result["test"], result["configuration"]] = result["status"]
                continue
            self.text += line
            assert "Traceback" not in line, self.text + "".join(self.lines.get(timeout=5) for _ in range(8))
            if line.startswith(start):
                return statuses

    def round(self):
        return {test: status for (test, _), status in self.until("watching ").items()}


@contextmanager
def watching(project, *flags):
    with project.start("--watch", "--json", "-", *flags) as process:
        try:
            yield Watcher(process)
        finally:
            process.send_signal(signal.SIGTERM)
            status = process.wait(60)
    assert status == 130


def wait_for(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def test_edited_new_and_deleted_tests(project):
    project.script("main", "main")
    test = project.suite / "1-main.test"
    text = test.read_text()
    with watching(project, *project.device, "-j1") as watch:
        assert watch.round() == {"0-main.test": "PASS", "1-main.test": "PASS"}
        test.write_text(text.replace("1.5", "2.5"))
        assert watch.round() == {"1-main.test": "PASS"}
        assert len({process for _, process in project.calls()}) == 1

        project.write(".draft", text.replace("Entry: main", "Entry: wrong"))
        (project.suite / ".draft").replace(test)
        assert watch.round() == {"1-main.test": "FAIL"}
        assert "1 new" in watch.text and "elements differ" in watch.text and "2 tests: 1 unexpected" in watch.text

        project.write("new/deep/a.test", text)
        assert watch.round() == {"new/deep/a.test": "PASS"}
        project.write("new/lit.local.cfg", "config.unsupported = True")
        assert watch.round() == {"new/deep/a.test": "UNSUPPORTED"}
        test.unlink()
        assert watch.round() == {} and "2 tests: all as expected" in watch.text


@pytest.mark.parametrize("directive", ['#include "n.h"', '#define NAME "n.h"\n#include NAME'])
def test_an_include_reruns_the_tests_that_read_it(project, directive):
    (project.root / "headers").mkdir()
    header = project.root / "headers" / "n.h"
    header.write_text("#define N 1")
    project.write("a.hlsl", INCLUDING.format(directive))
    project.write("b.hlsl", INCLUDING.format("#define N 1"))
    with watching(project) as watch:
        assert watch.round() == {"a.hlsl": "PASS", "b.hlsl": "PASS"}
        before = header.stat()
        header.write_text("#define N x")
        os.utime(header, ns=(before.st_atime_ns, before.st_mtime_ns))
        assert watch.round() == {"a.hlsl": "FAIL"}
        project.write("n.h", "#define N 2")  # It is found first.
        assert watch.round() == {"a.hlsl": "PASS"}


def test_a_test_that_writes_beside_itself_comes_to_rest(project):
    project.write("a.test", "RUN: echo one > %S/out.txt\nRUN: FileCheck %S/checks.txt < %S/out.txt")
    project.write("checks.txt", "CHECK: one")
    with watching(project) as watch:
        assert watch.round() == {"a.test": "PASS"}
        project.write("checks.txt", "CHECK: two")
        assert watch.round() == {"a.test": "FAIL"}


def test_a_result_that_an_edit_overtakes_is_not_shown(project):
    project.script("hang")
    test = project.suite / "0-hang.test"
    with watching(project, *project.device) as watch:
        wait_for(project.calls)
        test.write_text(test.read_text().replace("Entry: hang", "Entry: main"))
        assert watch.round() == {"0-hang.test": "PASS"}
        test.unlink()
        assert watch.round() == {} and "no tests in" in watch.text
        project.script("wrong")
        assert watch.round() == {"0-wrong.test": "FAIL"}


def test_a_rebuilt_compiler_reruns_its_own_results_once_it_is_written(project, dxc):
    wrapper = project.root / "wrapper"
    head = '#!/bin/sh\n[ "$1" = --version ] && echo "dxcompiler: 1.9" && exit\n'
    wrapper.write_text(head)
    wrapper.chmod(0o755)
    project.write("a.hlsl", INCLUDING.format("#define N 1"))
    with watching(project, "--compiler", f"built={wrapper}", "--compiler", f"fixed={dxc.path}") as watch:
        assert len(watch.until("watching ")) == 2
        with wrapper.open("w") as file:
            print(head, file=file, flush=True)
            watch.until("waiting until completely written")
            time.sleep(1 if sys.platform == "linux" else 0)
            file.write('echo "error: broken" >&2; exit 1\n')
        assert watch.until("watching ") == {("a.hlsl", "built/none"): "FAIL"}


@pytest.mark.skipif(sys.platform != "linux", reason="copies an ELF driver")
def test_a_driver_is_not_loaded_while_half_of_it_is_there(project, lavapipe):
    manifest = json.loads(Path(lavapipe).read_text())
    original = (Path(lavapipe).parent / manifest["ICD"]["library_path"]).resolve()
    library = project.root / "lib" / original.name
    library.parent.mkdir()
    for other in original.parent.iterdir():  # It finds what it needs beside itself.
        if other != original:
            (library.parent / other.name).symlink_to(other)
    shutil.copy(original, library)
    manifest["ICD"]["library_path"] = str(library)
    (project.root / "driver.json").write_text(json.dumps(manifest))
    project.write("dot.test", (EXAMPLES / "dot.test").read_text())
    with watching(project, "--device", "icd:driver.json") as watch:
        assert watch.round() == {"dot.test": "PASS"}
        data = original.read_bytes()
        library.write_bytes(data[: len(data) // 2])
        watch.until("waiting until completely written")
        time.sleep(1)
        with library.open("ab") as file:
            file.write(data[len(data) // 2 :])
        assert watch.round() == {"dot.test": "PASS"}, watch.text


@pytest.mark.parametrize("start_method", ["default", "spawn"])
def test_a_killed_run_leaves_no_folder_for_good(project, start_method):
    temporary = project.root / "tmp"
    (temporary / "shadertrial-of-the-user").mkdir(parents=True)
    project.environment |= {"TMPDIR": str(temporary), "SHADERTRIAL_START_METHOD": start_method}
    project.script("hang")
    project.write("quick.test", "RUN: echo")
    with project.start(*project.device, "--filter", "hang") as process:
        wait_for(project.calls)
        project.run("--filter", "quick", *project.device)
        assert len(list(temporary.iterdir())) == 2
        process.kill()
    if start_method == "spawn" or sys.platform != "linux":
        subprocess.run([sys.executable, "-m", "shadertrial", "run", "quick"], cwd=project.root, env=project.environment)
    wait_for(lambda: [path.name for path in temporary.iterdir()] == ["shadertrial-of-the-user"])
