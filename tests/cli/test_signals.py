"""A closed terminal or a cancelled job ends any command as Ctrl-C does."""

import signal
import subprocess
import sys
import time

import psutil
import pytest


@pytest.mark.skipif(sys.platform == "win32", reason="sends POSIX signals")
@pytest.mark.parametrize("name", ["SIGTERM", "SIGHUP"])
def test_a_signal_ends_a_hunt_in_good_order(name, dxc):
    def with_default_handler():
        signal.signal(getattr(signal, name), signal.SIG_DFL)  # The tests may run under `nohup`.

    command = [sys.executable, "-m", "shadertrial", "hunt", "--time=600", "-j1"]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, preexec_fn=with_default_handler) as process:
        while process.poll() is None and len(psutil.Process(process.pid).children(recursive=True)) < 2:
            time.sleep(0.02)
        process.send_signal(getattr(signal, name))
    assert process.returncode == 130
