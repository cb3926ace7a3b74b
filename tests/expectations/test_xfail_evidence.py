"""An XFAIL stays while anything that needed it, under any name, has not passed the test."""

import os
import shutil
from pathlib import Path

import pytest

from shadertrial.api import ingest, merge, run, xfail
from shadertrial.cli import main
from tests.results.test_identity import EXPECTED_TO_FAIL, GOOD, commit, edited, ingest_own_log, write

pytestmark = pytest.mark.skipif(os.name == "nt", reason="the compilers are shell scripts")

EDITED = EXPECTED_TO_FAIL.replace("undeclared", "unknown")
VERSIONS = {"dxc": "libdxcompiler.so: 1.8", "clang-dxc": "clang version 22.0.0"}


@pytest.fixture(autouse=True)
def _accepting_compilers(dxc, monkeypatch):
    monkeypatch.delenv("GITHUB_ACTIONS", raising=False)
    for name, version in VERSIONS.items():
        write({f"accepting/{name}": f"#!/bin/sh\n[ $1 != --version ] || echo '{version}'\n"})
        Path("accepting", name).chmod(0o755)


def xfails_after_writing(path):
    xfail([Path(path)], write=True)
    return [line.partition("XFAIL: ")[2] for line in Path(path).read_text("utf-8").splitlines() if "XFAIL" in line]


def reuse_the_name():
    commit({"suite/t/new.hlsl": EXPECTED_TO_FAIL, "suite/t/a.hlsl": GOOD})
    return "suite/t/new.hlsl"


def edit_and_reuse_the_name():
    commit({"suite/t/new.hlsl": EDITED, "suite/t/a.hlsl": GOOD})
    run(["suite/t/a.hlsl"], compilers=["dxc"])
    return "suite/t/new.hlsl"


def rename_over_another():
    return shutil.move("suite/t/a.hlsl", "suite/t/b.hlsl")


def move_to_the_other_suite():
    return shutil.move("suite/t/a.hlsl", "suite/u/a.hlsl")


def move_to_the_other_suite_and_edit():
    write({move_to_the_other_suite(): EDITED})
    return "suite/u/a.hlsl"


def copy():
    return shutil.copy("suite/t/a.hlsl", "suite/t/copy.hlsl")


def copy_to_the_other_suite():
    return shutil.copy("suite/t/a.hlsl", "suite/u/a.hlsl")


def two_suites():
    configs = {f"suite/{name}/lit.cfg.py": f'config.name = "{name}"\n' for name in "tu"}
    commit({**configs, "suite/t/a.hlsl": EXPECTED_TO_FAIL, "suite/t/b.hlsl": GOOD, "suite/u/c.hlsl": GOOD})


@pytest.mark.parametrize("from_log", [False, True])
@pytest.mark.parametrize(
    "move",
    [
        reuse_the_name,
        edit_and_reuse_the_name,
        rename_over_another,
        move_to_the_other_suite,
        move_to_the_other_suite_and_edit,
        copy,
        copy_to_the_other_suite,
    ],
)
def test_a_moved_or_copied_test_keeps_its_xfail(capfd, move, from_log):
    two_suites()
    for name in "tu":
        for path in Path("suite", name).glob("*.hlsl"):
            os.utime(path, (0, 0))  # A log is dated to the second.
    if from_log:
        ingest_own_log(capfd)
    else:
        run(["suite/t"], compilers=["dxc"])
    path = move()
    run([path], compilers=["two=accepting/dxc"])
    assert xfails_after_writing(path) == ["*"]
    run([path], compilers=["dxc=accepting/dxc"])
    assert xfails_after_writing(path) == []


@pytest.mark.parametrize("is_renamed", [False, True])
def test_a_failure_that_xunit_hides_keeps_its_xfail(is_renamed):
    two_suites()
    main(["run", "suite/t/a.hlsl", "--compiler", "dxc", "--store", "other.db", "--xunit-xml-output", "a.xml"])
    ingest(["a.xml"])
    path = "suite/t/a.hlsl"
    if is_renamed:
        path = shutil.move(path, "suite/t/new.hlsl")
        commit({path: EXPECTED_TO_FAIL})
    else:
        write({path: GOOD + "// XFAIL: *\n"})
        run([path], compilers=["dxc"])
        write({path: EXPECTED_TO_FAIL})
    run([path], compilers=["two=accepting/dxc"])
    assert xfails_after_writing(path) == ["*"]


@pytest.mark.parametrize("folder", ['"%S"/inc', "%{S:real}/inc", "%/p/inc", "%{root}/inc"])
def test_a_pass_with_an_edited_header_removes_no_xfail(folder):
    header = {"suite/inc/f.h": "#error broken\n"}
    commands = f"// DEFINE: %{{root}} = %S\n// RUN: %dxc_target -T cs_6_0 -I {folder} -Fo %t.o %s\n// XFAIL: *\n"
    write({"suite/a.hlsl": commands + '#include "f.h"\n[numthreads(1, 1, 1)] void main() {}\n', "suite/inc/f.h": "\n"})
    run(["suite"], compilers=["dxc"])
    assert edited("suite") != []
    write(header)
    assert xfails_after_writing("suite/a.hlsl") == ["*"]


@pytest.mark.parametrize("order", [1, -1])
def test_merging_the_files_of_two_builds_loses_neither_s_result(order):
    write({"suite/a.hlsl": EXPECTED_TO_FAIL})
    for number, compiler in enumerate(["dxc", "dxc=accepting/dxc"]):
        main(["run", "suite", "--compiler", compiler, "--store", f"{number}.db", "--json", f"{number}.jsonl"])
    merged = merge([Path("0.jsonl"), Path("1.jsonl")][::order])
    assert merged.problems and sorted(each.cell.result.status for each in merged.comparisons) == ["XFAIL", "XPASS"]
    assert xfails_after_writing("suite/a.hlsl") == ["*"]


def test_the_failure_of_another_test_keeps_no_xfail():
    two_suites()
    run(["suite/t"], compilers=["dxc"])
    commit({"suite/t/new.hlsl": GOOD + "// XFAIL: *\n"})
    run(["suite/t/new.hlsl"], compilers=["two=accepting/dxc"])
    assert xfails_after_writing("suite/t/new.hlsl") == []


@pytest.mark.parametrize("also_without", [False, True])
def test_a_pass_that_takes_a_given_feature_says_nothing_of_runs_without_it(also_without):
    write({"suite/a.hlsl": "// RUN: %if Fixed %{ true %} %else %{ false %dxc_target %}\n// XFAIL: *\n"})
    if also_without:
        run(["suite"], devices=["reference"])
    run(["suite"], devices=["reference"], features=["Fixed"])
    assert edited("suite") == []
    write({"shadertrial.toml": ""})
    assert xfails_after_writing("suite/a.hlsl") == ["Reference && !Fixed"]


def test_a_feature_that_the_test_does_not_ask_about_keeps_no_xfail():
    write({"suite/a.hlsl": GOOD + "// XFAIL: *\n"})
    run(["suite"], features=["Fixed"])
    assert xfails_after_writing("suite/a.hlsl") == []


def test_a_label_that_passes_to_another_compiler_keeps_the_xfail_of_the_first():
    write({"shadertrial.toml": "", "suite/a.hlsl": EXPECTED_TO_FAIL})
    run(["suite"], compilers=["cc=dxc"])
    run(["suite"], compilers=["cc=accepting/clang-dxc"])
    assert xfails_after_writing("suite/a.hlsl") == ["DXC"]
    run(["suite"], compilers=["cc=accepting/dxc"])
    assert xfails_after_writing("suite/a.hlsl") == []


def test_a_pass_is_of_the_compiler_that_had_the_label_then():
    write({"shadertrial.toml": "", "suite/a.hlsl": EXPECTED_TO_FAIL, "suite/b.hlsl": GOOD})
    run(["suite/a.hlsl"], compilers=["dxc", "cc=accepting/clang-dxc"])
    run(["suite/b.hlsl"], compilers=["cc=dxc"])
    assert xfails_after_writing("suite/a.hlsl") == ["DXC"]
