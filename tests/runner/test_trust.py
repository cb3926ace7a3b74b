"""Commands that treat a test as data compile it and do no more."""

import pytest

from shadertrial.records import Kind
from shadertrial.runner.options import Options
from shadertrial.runner.session import Session
from shadertrial.suite.testfile import TestFile

PARTS = "\n#--- a.hlsl\n[numthreads(1, 1, 1)] void main() {}\n#--- p.yaml\nShaders: []\n"
COMPILE = "%dxc_target -T cs_6_0 %t/a.hlsl"


@pytest.fixture(scope="module")
def session():
    with Session(Options(workers=1)) as session:
        yield session


def write(folder, *lines):
    (folder / "a.test").write_text("".join(f"# RUN: {line}\n" for line in ("split-file %s %t", *lines)) + PARTS)
    return TestFile.alone(folder / "a.test")


@pytest.mark.parametrize(
    "line",
    [
        "mkdir %S/made",
        "echo x > %S/made",
        "split-file %s %S/made",
        f"{COMPILE} -Fo %S/made",
        f"{COMPILE} -Fo%t/../../../made -Fo %t.o",
        f"{COMPILE} /Fe %S/made",
        f"{COMPILE} -Fo %t.o 2> %S/made",
        f"{COMPILE} -Xclang -load -Xclang %S/made",
        f"{COMPILE} @%s",
        f"env LD_PRELOAD=%S/made {COMPILE}",
        "%offloader %t/p.yaml %t.o --o=%S/made",
    ],
)
def test_nothing_is_run_or_written_outside(session, dxc, tmp_path, line):
    (tmp_path / "lit.local.cfg").write_text(f"open({str(tmp_path / 'made')!r}, 'w')")
    test, target = write(tmp_path, line), session.compile_target(dxc, "Vulkan")
    session.build(test, target)
    assert session.run(test, target, trusted=False).result.outcome.kind is Kind.LIMIT
    assert not (tmp_path / "made").exists()


def test_a_build_gives_what_the_offloader_would_get(session, dxc, tmp_path):
    test = write(tmp_path, f"{COMPILE} -Fo %t.o", "%offloader %t/p.yaml %t.o | FileCheck %s")
    built = session.build(test, session.compile_target(dxc, "DirectX"))
    (offload,) = built.offloads
    assert built.outcome.passed and offload.printed
    assert (offload.pipeline.strip(), offload.modules[0][:4]) == (b"Shaders: []", b"DXBC")
