import pytest

from shadertrial.records import ModuleFormat
from shadertrial.routes.builds import Builder, TestBuilds
from shadertrial.routes.checks import filecheck_calls, output_check, without_filecheck
from shadertrial.routes.route import Route
from shadertrial.routes.wave_size import wave_size_for
from shadertrial.runner.options import Options
from shadertrial.runner.session import Session
from shadertrial.suite.testfile import TestFile
from tests.triage.workshop import BODY_LINE, source

DIVISION = "Out[i] = 5 / In[i];"


@pytest.fixture(scope="module")
def builder(dxc):
    with Session(Options(workers=1, cache=False)) as session:
        yield Builder(session, [dxc])


@pytest.fixture
def builds_of(builder, tmp_path):
    def make(text):
        (tmp_path / "a.test").write_text(text, encoding="utf-8")
        return TestBuilds(builder, TestFile.alone(tmp_path / "a.test"))

    return make


@pytest.mark.parametrize("option", ["", "--leading-lines", "-leading-lines", "--no-leading-lines"])
def test_a_finding_cites_its_line_of_the_test_however_it_is_split(option, builds_of, dxc):
    text = "# One\n# Two\n" + source(DIVISION, [0], [0]).replace("split-file", f"split-file {option}")
    builds = builds_of(text)
    result = builds.execute(builds.shader(Route(dxc, ModuleFormat.SPIRV)), locate=True)
    assert f"line {BODY_LINE + 2}: `{DIVISION}`" in result.undefined[0].sentence


def test_a_route_is_built_once_and_can_do_without_its_optimiser(builds_of, dxc):
    builds, route = builds_of(source(DIVISION, [1], [5])), Route(dxc, ModuleFormat.SPIRV)
    assert builds.attempt(route) is builds.attempt(route)
    shader = builds.shader(route)
    plain = builds.unoptimized(shader)
    assert plain.offload.modules != shader.offload.modules
    assert builds.execute(shader).passes and builds.execute(plain).passes


@pytest.mark.parametrize(
    ("line", "reported", "size"),
    [
        ("", 0, 32),
        ("# [WaveSize(16)]", 0, 16),
        ("# REQUIRES: WaveSize_64", 0, 64),
        ("# REQUIRES: WaveSize_64", 8, 8),
        ("# [WaveSize(16)]", 3, 16),
    ],
)
def test_the_wave_size_is_the_devices_or_else_the_tests(line, reported, size, builds_of):
    assert wave_size_for(builds_of(f"{source(DIVISION, [1], [5])}{line}\n").subject, reported) == size


@pytest.mark.parametrize(
    ("pipe", "found", "judges_alone"),
    [
        ("| FileCheck %s -DA='b c'", True, True),
        ("2>&1 | FileCheck %s", True, False),
        ("| not FileCheck %s", False, False),
        ("| FileCheck %s --input-file %t", False, False),
    ],
)
def test_filecheck_is_found_in_a_run_line(pipe, found, judges_alone, tmp_path):
    command = f"offloader a.yaml {pipe}"
    assert any(filecheck_calls(command)) == found
    assert bool(output_check(command, tmp_path)) == judges_alone
    assert without_filecheck(command) == "offloader a.yaml"
