"""A result belongs to one suite, one build, one branch and one version of a test."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest
from msgspec.structs import replace

from shadertrial.api import against_main, history, ingest, matrix, merge, run, xfail
from shadertrial.api._matrix import causes
from shadertrial.errors import Error
from shadertrial.records import Status
from shadertrial.report.jsonl import write_json_lines
from shadertrial.results.exchange import to_lines
from shadertrial.results.readers.sections import Hints
from shadertrial.results.revisions import source_digest
from shadertrial.results.suites import this_machine
from shadertrial.results.timeline import Column
from shadertrial.suite.expressions import holds
from tests.programs import command
from tests.stores import CRASH, QC_CLANG, ci_run, local, record, result

GOOD = "// RUN: %dxc -T cs_6_0 %s\n[numthreads(1, 1, 1)] void main() {}\n"
BAD = GOOD.replace("{}", "{ undeclared(); }")
INCLUDING = GOOD.replace("[num", '#include "shared.h"\n[num')


def write(files):
    for name, text in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text, encoding="utf-8")


def git(*arguments, folder="suite"):
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.invalid", "-c", "commit.gpgsign=false"]
    done = subprocess.run(["git", "-C", folder, *identity, *arguments], check=True, capture_output=True, text=True)
    return done.stdout.strip()


def commit(files):
    write(files)
    if not Path("suite/.git").exists():
        git("init", "-b", "main")
    git("add", "-A")
    git("commit", "-m", "Change")
    return git("rev-parse", "HEAD")


def statuses(*tests, **options):
    return {each.test: [cell.result.status for cell in each.cells] for each in matrix(tests, **options)}


def edited(folder):
    return [plan.test.name for plan in xfail([Path(folder)]) if plan.edits]


def ingest_log(suite, statuses):
    lines = [f"{status}: {suite} :: {test} (1 of 1)\n" for test, status in statuses.items()]
    write({"ci.log": "".join(lines)})
    assert not ingest(["ci.log"], hints=Hints(configuration=QC_CLANG)).errors


@pytest.fixture(autouse=True)
def _by_hand(dxc, monkeypatch):
    monkeypatch.delenv("GITHUB_ACTIONS", raising=False)


@pytest.fixture
def two_suites():
    write({"math/basic.hlsl": GOOD, "math/add.hlsl": GOOD, "wave/basic.hlsl": BAD, "wave/sum.hlsl": GOOD})
    run(["math"])
    run(["wave"])


def test_two_suites_share_no_result(two_suites):
    passing = {name: ["PASS"] for name in ("add.hlsl", "sum.hlsl", "math/basic.hlsl")}
    assert statuses() == passing | {"wave/basic.hlsl": ["FAIL"]}
    assert (edited("math"), edited("wave")) == ([], ["basic.hlsl"])
    run(["math"])
    assert [history(f"{name}/basic.hlsl").histories[0].trend for name in ("math", "wave")] == ["passing", "failing"]
    assert list(statuses("wave")) == ["sum.hlsl", "wave/basic.hlsl"]
    with pytest.raises(Error, match=r"math/basic\.hlsl, wave/basic\.hlsl; name one"):
        history("basic")


@pytest.mark.parametrize("through_file", [False, True])
def test_one_run_of_two_suites_gives_each_its_results(capfd, through_file):
    write({"math/lit.cfg": "", "math/add.hlsl": GOOD, "wave/lit.cfg": "", "wave/sum.hlsl": BAD})
    command(capfd, "run", "math", "wave", "--json", "out.jsonl", *(["--store", "other.db"] if through_file else []))
    if through_file:
        ingest(["out.jsonl"])
    assert (edited("math"), edited("wave")) == ([], ["sum.hlsl"])
    run(["wave"])
    assert statuses() == {"math/add.hlsl": ["PASS"], "wave/sum.hlsl": ["FAIL"]}


def run_apart(capfd, flag):
    """Run two suites that each have a `basic.hlsl`, and keep only the file that `flag` writes."""
    write({"math/basic.hlsl": GOOD, "wave/basic.hlsl": BAD})
    for suite in ("math", "wave"):
        command(capfd, "run", suite, "--store", "other.db", flag, f"{suite}.out")


@pytest.mark.parametrize("files", [("math.out", "wave.out"), ("wave.out", "math.out")])
@pytest.mark.parametrize("elsewhere", [False, True])
def test_merge_keeps_two_suites_apart(capfd, files, elsewhere):
    run_apart(capfd, "--json")
    if elsewhere:
        write({name: Path(name).read_text("utf-8").replace(this_machine(), "other") for name in files})
        shutil.rmtree("math")
        shutil.rmtree("wave")
    for _ in range(2):
        merged = merge(list(map(Path, files)))
        assert "different suites" in merged.problems[-1]
        assert sorted(each.cell.result.status for each in merged.comparisons) == ["FAIL", "PASS"]
        assert statuses() == {"math/basic.hlsl": ["PASS"], "wave/basic.hlsl": ["FAIL"]}


@pytest.mark.parametrize("files", [("math.out", "wave.out"), ("wave.out", "math.out")])
def test_our_xunit_files_keep_two_suites_apart_and_name_no_home(capfd, monkeypatch, files):
    for variable in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(variable, str(Path.cwd()))
    run_apart(capfd, "--xunit-xml-output")
    for name in files:
        assert Path.cwd().name not in Path(name).read_text("utf-8")
        assert not ingest([name]).errors
    assert statuses() == {"math/basic.hlsl": ["PASS_OR_XFAIL"], "wave/basic.hlsl": ["FAIL"]}
    assert (edited("math"), edited("wave")) == ([], ["basic.hlsl"])


@pytest.mark.parametrize("xunit", [False, True])
def test_our_output_of_one_run_of_two_suites_gives_each_its_results(capfd, xunit):
    write({"math/lit.cfg": "", "math/v1.2/add.hlsl": BAD, "wave/lit.cfg": "", "wave/sum.hlsl": BAD})
    flags = ["-v", "--xunit-xml-output", "out.xml", "--compiler", "dxc1.8=dxc", "--store", "other.db"]
    write({"run.log": command(capfd, "run", "math", "wave", *flags)[1]})
    [received] = ingest(["out.xml" if xunit else "run.log"]).runs
    assert received.run.configuration.name.startswith("dxc1.8")
    assert (edited("math"), edited("wave")) == (["v1.2/add.hlsl"], ["sum.hlsl"])


def test_one_run_id_keeps_two_suites_apart():
    for suite, status in (("math", "PASS"), ("wave", "FAIL")):
        write({f"{suite}.log": f"{status}: {suite} :: basic.hlsl (1 of 1)\n"})
    for changed in (2, 0):
        assert ingest(["math.log", "wave.log"], hints=Hints(configuration="desk", run_id="7")).changed == changed
    assert statuses() == {"math/basic.hlsl": ["PASS"], "wave/basic.hlsl": ["FAIL"]}


@pytest.fixture
def two_checkouts():
    for name, text in (("math", GOOD), ("wave", BAD)):
        commit({"suite/basic.hlsl": text})
        git("remote", "add", "origin", f"https://example.com/owner/{name}.git")
        Path("suite").rename(name)


def test_one_run_of_two_checkouts_continues_the_history_of_each(two_checkouts):
    run(["math"])
    run(["wave"])
    assert [plan.test.name for plan in xfail([Path("math"), Path("wave")])] == ["wave/basic.hlsl"]
    assert [each.test for each in run(["math", "wave"], only_failed=True).results] == ["wave/basic.hlsl"]
    write({"wave/basic.hlsl": GOOD})
    run(["wave"])
    assert statuses() == statuses(".") == {"basic.hlsl": ["PASS"], "wave/basic.hlsl": ["PASS"]}


def test_one_run_of_two_checkouts_is_not_main_if_either_is_not(two_checkouts):
    run(["math", "wave"])
    git("checkout", "-b", "topic", folder="math")
    write({"math/basic.hlsl": BAD})
    run(["math", "wave"])
    assert statuses("math") == {"math/basic.hlsl": ["FAIL"]}
    assert statuses("math", branch="main") == {"math/basic.hlsl": ["PASS"]}


def test_one_run_of_two_clones_keeps_the_results_of_both(two_checkouts):
    git("remote", "set-url", "origin", "https://example.com/owner/wave.git", folder="math")
    run(["math", "wave"])
    assert statuses() == {"math/basic.hlsl": ["PASS"], "wave/basic.hlsl": ["FAIL"]}


def test_a_suite_that_was_never_run_borrows_no_result(two_suites):
    write({"new/basic.hlsl": BAD})
    with pytest.raises(Error, match="has results"):
        xfail([Path("new")])
    with pytest.raises(Error, match="no results"):
        history("new/basic.hlsl")


def test_a_removed_suite_leaves_its_results_to_no_other(two_suites):
    shutil.rmtree("wave")
    assert statuses() == {"add.hlsl": ["PASS"], "math/basic.hlsl": ["PASS"]}


def test_a_log_joins_the_suite_that_it_is_about(two_suites):
    ingest_log("OffloadTest-clang-vk", {"basic.hlsl": "FAIL", "add.hlsl": "PASS"})
    assert statuses("basic") == {"math/basic.hlsl": ["FAIL", "PASS"], "wave/basic.hlsl": ["FAIL"]}
    assert edited("math") == ["basic.hlsl"]


@pytest.mark.parametrize("nights", [["vk", "clang-vk", "vk"], ["vk", "vk clang-vk"], ["vk", "clang-vk", "clang-vk vk"]])
def test_under_one_name_each_lit_suite_keeps_one_column(nights):
    for night, suites in enumerate(nights):
        lines = [
            f"{'FAIL' if each == 'vk' else 'PASS'}: OffloadTest-{each} :: a.test (1 of 1)\n" for each in suites.split()
        ]
        write({"ci.log": "".join(lines)})
        ingest(["ci.log"], hints=Hints(configuration="desk", run_id=str(night)))
    trends = {each.configuration: each.trend for each in history("a").histories}
    assert trends == {"desk": "failing", "desk (OffloadTest-clang-vk)": "passing"}


def test_our_own_logs_join_their_suite(capfd):
    write({"suite/a.hlsl": BAD, "suite/lit.cfg.py": "config.name = 'Ours'"})
    for label in ("one", "other"):
        write(
            {f"{label}.log": command(capfd, "run", "-v", "suite", "--compiler", f"{label}=dxc", "--store", "x.db")[1]}
        )
    ingest(["one.log", "other.log"])
    assert (statuses(), edited("suite")) == ({"a.hlsl": ["FAIL", "FAIL"]}, ["a.hlsl"])


def test_a_log_that_fits_two_suites_joins_neither(two_suites):
    ingest_log("OffloadTest-clang-vk", {"basic.hlsl": "FAIL"})
    assert statuses("math/basic.hlsl") == {"math/basic.hlsl": ["PASS"]}
    assert edited("math") == []


def test_a_run_of_a_subfolder_continues_the_history():
    write({"suite/sub/a.hlsl": BAD, "suite/b.hlsl": GOOD})
    run(["suite"])
    write({"suite/sub/a.hlsl": GOOD})
    run(["suite/sub/a.hlsl"])
    assert statuses() == {"b.hlsl": ["PASS"], "sub/a.hlsl": ["PASS"]}
    assert history("a").histories[0].trend == "fixed"


def test_clones_share_a_history_and_results_travel_between_them(capfd):
    commit({"suite/a.hlsl": BAD})
    git("clone", "suite", "runner", folder=".")
    for folder, url in (
        ("suite", "git@example.invalid:me/tests"),
        ("runner", "https://secret@example.invalid/us/tests"),
    ):
        git("config", "remote.origin.url", url, folder=folder)
    command(capfd, "run", "runner", "--store", "other.db", "--json", "results.jsonl")
    assert "secret" not in Path("results.jsonl").read_text("utf-8")
    shutil.move("runner", "elsewhere")
    ingest(["results.jsonl"])
    assert edited("suite") == ["a.hlsl"]


@pytest.mark.parametrize(
    "fix", [{"suite/a.hlsl": GOOD}, {"suite/shared.h": ""}, {"suite/lit.local.cfg": "config.unsupported = True\n"}]
)
def test_an_edit_outdates_a_result(fix):
    write({"suite/a.hlsl": INCLUDING, "suite/shared.h": "#error broken\n"})
    run(["suite"])
    write({"suite/a.hlsl": f"{INCLUDING}\n// A remark.\n"})
    assert edited("suite") == ["a.hlsl"]
    write(fix)
    [plan] = xfail([Path("suite")], write=True)
    assert "run it again" in plan.withheld[0]
    assert "XFAIL" not in Path("suite/a.hlsl").read_text("utf-8")


@pytest.mark.parametrize("bug", ["", "https://example.com/issues/1"])
def test_what_xfail_writes_outdates_no_result(bug):
    write({"suite/a.hlsl": BAD})
    run(["suite"])
    xfail([Path("suite")], write=True, bug=bug)
    assert "XFAIL" in Path("suite/a.hlsl").read_text("utf-8")
    assert xfail([Path("suite")]) == []


def test_an_edit_outdates_a_result_of_our_own_log(capfd):
    write({"suite/a.hlsl": f"{GOOD}// XFAIL: *\n"})
    write({"run.log": command(capfd, "run", "-v", "suite", "--store", "other.db")[1]})
    ingest(["run.log"])
    assert edited("suite") == ["a.hlsl"]
    write({"suite/a.hlsl": f"{BAD}// XFAIL: *\n"})
    assert edited("suite") == []


def test_local_flips_without_an_edit_are_flakes():
    write({"suite/a.test": f"# RUN: cat {Path('weather').absolute().as_posix()} | FileCheck %s\n# CHECK: sun\n"})
    for weather in ("sun", "rain", "sun"):
        write({"weather": weather})
        run(["suite"])
    assert history("a").histories[0].trend == "flaky"


def test_an_edit_outdates_a_result_of_ci():
    ran = commit({"suite/a.hlsl": BAD})
    record((ci_run(QC_CLANG, suite_commit=ran), [result("a.hlsl", QC_CLANG, "F")]))
    assert edited("suite") == ["a.hlsl"]
    commit({"suite/a.hlsl": GOOD})
    assert edited("suite") == []


@pytest.mark.parametrize(("known", "committed"), [(True, False), (True, True), (False, True)])
def test_an_xpass_is_not_held_against_another_line_once_its_own_has_gone(known, committed):
    """The name of an Intel runner does not say which generation it is."""
    name, other = "Windows Vulkan Intel Clang", "// XFAIL: Intel-Gen-10\n"
    ran = commit({"suite/a.hlsl": f"{GOOD}{other}// XFAIL: Clang\n"})
    record((ci_run(name, suite_commit=ran if known else ""), [result("a.hlsl", name, "!")]))
    xfail([Path("suite")], write=True)
    if committed:
        commit({})
    [plan] = xfail([Path("suite")], write=True)
    assert Path("suite/a.hlsl").read_text("utf-8") == GOOD + other
    assert "does not say whether line 3 covers it" in plan.withheld[0]


def test_an_xpass_is_held_against_the_only_line_that_its_commit_had_for_it():
    name = "Windows Vulkan Intel Clang"
    ran = commit({"suite/a.hlsl": f"{GOOD}// XFAIL: Intel-Gen-10\n// XFAIL: NV\n"})
    record((ci_run(name, suite_commit=ran), [result("a.hlsl", name, "!")]))
    xfail([Path("suite")], write=True)
    assert Path("suite/a.hlsl").read_text("utf-8") == f"{GOOD}// XFAIL: NV\n"


def test_a_branch_is_not_main():
    commit({"suite/a.hlsl": GOOD})
    run(["suite"])
    git("switch", "-c", "work")
    commit({"suite/a.hlsl": BAD})
    run(["suite"])
    run(["suite"])
    assert [each.change for each in against_main()] == ["broken"]
    assert (statuses(), statuses(branch="main")) == ({"a.hlsl": ["FAIL"]}, {"a.hlsl": ["PASS"]})
    assert edited("suite") == ["a.hlsl"]
    git("switch", "main")
    assert (statuses(), statuses(branch="work")) == ({"a.hlsl": ["PASS"]}, {"a.hlsl": ["FAIL"]})
    assert edited("suite") == []
    run(["suite"])
    git("switch", "work")
    assert statuses() == {"a.hlsl": ["FAIL"]}


@pytest.mark.parametrize(("old", "new", "status"), [(GOOD, BAD, "FAIL"), (BAD, GOOD, "PASS")])
@pytest.mark.parametrize("catch_up", [("merge", "main"), ("switch", "-C", "work", "main")])
def test_a_branch_that_has_taken_mains_text_has_mains_result(old, new, status, catch_up):
    commit({"suite/a.hlsl": old})
    git("switch", "-c", "work")
    run(["suite"])
    git("switch", "main")
    commit({"suite/a.hlsl": new})
    run(["suite"])
    git("switch", "work")
    git(*catch_up)
    assert statuses() == {"a.hlsl": [status]}
    assert history("a.hlsl").histories[0].trend == {"FAIL": "failing", "PASS": "passing"}[status]


def test_a_branch_keeps_its_own_fix_when_it_merges_main():
    commit({"suite/a.hlsl": BAD})
    git("switch", "-c", "work")
    commit({"suite/a.hlsl": GOOD})
    run(["suite"])
    git("switch", "main")
    commit({"suite/notes": ""})
    run(["suite"])
    git("switch", "work")
    git("merge", "main")
    assert statuses() == {"a.hlsl": ["PASS"]}


@pytest.mark.parametrize("moves", [[("switch", "-c", "next")], [("switch", "main"), ("merge", "work")]])
def test_a_result_follows_its_text_to_another_branch(moves):
    commit({"suite/a.hlsl": GOOD})
    run(["suite"])
    git("switch", "-c", "work")
    commit({"suite/a.hlsl": BAD})
    run(["suite"])
    for move in moves:
        git(*move)
    assert (statuses(), statuses(branch="main")) == ({"a.hlsl": ["FAIL"]}, {"a.hlsl": ["PASS"]})
    assert [each.status for each in run(["suite"], only_failed=True).results] == ["FAIL"]


def test_a_merge_brings_the_branchs_result_though_main_has_run_since():
    commit({"suite/a.hlsl": GOOD})
    git("switch", "-c", "work")
    commit({"suite/a.hlsl": BAD})
    run(["suite"])
    git("switch", "main")
    run(["suite"])
    assert statuses() == {"a.hlsl": ["PASS"]}
    git("merge", "work")
    assert statuses() == {"a.hlsl": ["FAIL"]}


def run_with(status, **fields):
    """Record a run of the checkout as if it had ended so, on a configuration with these fields."""
    [column] = run(["suite"], record=False).columns
    used = replace(column.run.configuration, **fields)
    record((replace(column.run, configuration=used), [replace(column.results[0], status=status)]))


def test_a_branch_that_tries_another_driver_keeps_its_result_when_main_runs():
    commit({"suite/a.hlsl": GOOD})
    git("switch", "-c", "work")
    run_with(Status.FAIL, driver_version="99")
    git("switch", "main")
    run(["suite"])
    git("switch", "work")
    assert statuses() == {"a.hlsl": ["FAIL"]}


def test_an_undone_edit_brings_back_no_result_from_before_an_upgrade():
    commit({"suite/a.hlsl": BAD})
    git("switch", "-c", "work")
    run(["suite"])
    write({"suite/a.hlsl": GOOD})
    run_with(Status.PASS, driver_version="99")
    git("restore", ".")
    assert edited("suite") == []


def test_an_xfail_stays_for_what_passed_on_main_and_has_since_failed_on_a_branch():
    commit({"suite/a.hlsl": GOOD})
    run(["suite"], compilers=["one=dxc"])
    git("switch", "-c", "work")
    commit({"suite/a.hlsl": GOOD + "// XFAIL: *\n"})
    [column] = run(["suite"], compilers=["one=dxc"], record=False).columns
    record((column.run, [replace(column.results[0], status=Status.XFAIL)]))
    git("switch", "main")
    git("merge", "work")
    run(["suite"], compilers=["two=dxc"])
    assert edited("suite") == []


def test_a_failure_gets_no_xfail_once_the_same_text_has_passed_on_another_branch():
    commit({"suite/a.hlsl": BAD})
    run(["suite"])
    assert edited("suite") == ["a.hlsl"]
    git("switch", "-c", "work")
    run_with(Status.PASS)
    git("switch", "main")
    assert edited("suite") == []


@pytest.mark.parametrize("branch", ["main", "work"])
def test_an_undone_edit_leaves_no_failure_of_its_own_though_the_signature_is_the_same(branch):
    commit({"suite/a.hlsl": BAD})
    [first] = run(["suite"]).results
    git("switch", "-C", branch)
    write({"suite/a.hlsl": BAD + "static int more;\n"})
    [second] = run(["suite"]).results
    git("restore", ".")
    assert first.outcome.signature == second.outcome.signature
    assert matrix()[0].cells[0].result.source_digest == first.source_digest != second.source_digest


def test_a_deleted_test_stays_away_when_the_checkout_moves():
    commit({"suite/a.hlsl": GOOD, "suite/b.hlsl": BAD})
    run(["suite"])
    git("rm", "b.hlsl")
    Path("suite").rename("moved")
    run(["moved"])
    assert statuses() == {"a.hlsl": ["PASS"]}


@pytest.mark.parametrize(("changed", "change"), [("a.hlsl", "no baseline"), ("notes", "already on main")])
def test_mains_result_is_no_baseline_for_a_branch_from_a_later_text(changed, change):
    commit({"suite/a.hlsl": BAD})
    run(["suite"])
    commit({f"suite/{changed}": GOOD})
    git("switch", "-c", "work")
    commit({"suite/a.hlsl": BAD + "static int more;\n"})
    run(["suite"])
    assert [each.change for each in against_main()] == [change]


@pytest.mark.parametrize(
    ("old", "new", "branch", "edit", "change"),
    [
        (BAD, GOOD, "main", BAD, "no baseline"),
        (BAD, GOOD, "work", GOOD, "same"),
        (GOOD, BAD, "work", BAD, "no baseline"),
    ],
)
def test_what_main_changed_without_a_run_is_not_put_down_to_later_work(old, new, branch, edit, change):
    commit({"suite/a.hlsl": old})
    run(["suite"])
    commit({"suite/a.hlsl": new})
    git("switch", "-C", branch)
    write({"suite/a.hlsl": edit})
    run(["suite"])
    assert [each.change for each in against_main()] == [change]


def test_an_xfail_stays_for_a_failure_from_a_subfolder_of_a_checkout_that_has_moved():
    commit({"suite/math/a.hlsl": GOOD + "// XFAIL: *\n"})
    [column] = run(["suite/math"], compilers=["one=dxc"], record=False).columns
    record((column.run, [replace(column.results[0], status=Status.XFAIL)]))
    Path("suite").rename("moved")
    run(["moved"], compilers=["two=dxc"])
    assert edited("moved") == []


def test_an_undone_edit_brings_back_the_branchs_own_result():
    commit({"suite/a.hlsl": BAD + "// XFAIL: *\n"})
    run(["suite"])
    git("switch", "-c", "work")
    commit({"suite/a.hlsl": BAD})
    run(["suite"])
    write({"suite/a.hlsl": GOOD})
    run(["suite"])
    git("restore", ".")
    assert statuses() == {"a.hlsl": ["FAIL"]}


def test_another_branchs_failure_of_the_same_text_is_not_mains():
    commit({"suite/a.hlsl": GOOD})
    run(["suite"])
    git("switch", "-c", "work")
    run_with(Status.FAIL)
    assert statuses() == {"a.hlsl": ["FAIL"]}
    git("switch", "main")
    assert statuses() == {"a.hlsl": ["PASS"]}


def test_an_xpass_takes_no_xfail_away_once_the_same_text_has_failed_on_another_branch():
    commit({"suite/a.hlsl": GOOD + "// XFAIL: *\n"})
    git("switch", "-c", "work")
    run(["suite"])
    git("switch", "main")
    run_with(Status.XFAIL)
    git("switch", "work")
    assert edited("suite") == []
    run(["suite"])
    assert edited("suite") == ["a.hlsl"]


def test_a_new_xfail_leaves_out_a_compiler_that_failed_only_an_earlier_text():
    write({"shadertrial.toml": ""})
    script = "// RUN: %dxc_target -T cs_6_0 %s\n// RUN: %if Second %{ false %} %else %{ true %}\n"
    for text in BAD, GOOD:
        commit({"suite/a.hlsl": script + text.partition("\n")[2]})
        run(["suite"], compilers=["one=dxc"])
    git("switch", "-c", "work")
    commit({"suite/notes": ""})
    run(["suite"], compilers=["two=dxc"], features=["Second"])
    [plan] = xfail([Path("suite")])
    assert not any(holds(each.after, matrix()[0].cells[0].run.configuration.features) for each in plan.edits)
    assert plan.edits or "one/" in plan.withheld[0]


@pytest.mark.parametrize(("tested", "added"), [("same", "Lavapipe-22"), ("other", "Lavapipe && DXC")])
def test_a_new_xfail_leaves_out_what_passed_the_same_text_on_another_branch(tested, added):
    text = "# RUN: %dxc_target %s\n# RUN: %offloader\n"
    write({"shadertrial.toml": "", "suite/a.test": text})
    digest = source_digest(Path("suite/a.test"))
    for version, letter, branch, source in (
        (26, "P", "work", digest if tested == "same" else "0"),
        (22, "W", "", digest),
    ):
        features = "DXC", "Vulkan", "Lavapipe", f"Lavapipe-{version}"
        used = local(f"dxc/{version}", *features, api="Vulkan", compiler="DXC")
        ran = ci_run("", origin="local", event="", branch=branch, suite_branch=branch, configuration=used)
        record((ran, [result("a.test", used.name, letter, source_digest=source)]))
    assert [each.after for each in xfail([Path("suite")])[0].edits] == [added]


@pytest.mark.parametrize("tracked", [True, False])
def test_history_does_not_call_a_suite_unchanged_after_an_edit(capfd, tracked):
    commit({"suite/a.hlsl" if tracked else "suite/notes": GOOD})
    for text in GOOD, BAD:
        write({"suite/a.hlsl": text})
        run(["suite"])
    output = command(capfd, "history", "a.hlsl")[1]
    assert "regressed" in output and "unchanged" not in output
    assert ("uncommitted edits" in output) == tracked


def test_a_subfolder_of_a_checkout_uses_the_store_above_it(monkeypatch):
    commit({"suite/tests/a.hlsl": GOOD})
    write({".shadertrial/results.db": "It is outside the checkout."})
    monkeypatch.chdir("suite")
    run(["tests"], compilers=["one=dxc"])
    monkeypatch.chdir("tests")
    run(["."], compilers=["two=dxc"])
    assert statuses() == {"a.hlsl": ["PASS", "PASS"]}
    assert not Path(".shadertrial").exists()


def test_an_edit_that_is_not_committed_is_no_baseline():
    commit({"suite/a.hlsl": GOOD})
    run(["suite"])
    write({"suite/a.hlsl": BAD})
    run(["suite"])
    run(["suite"])
    assert [each.change for each in against_main()] == ["broken"]


def test_an_edit_is_no_baseline_even_where_there_is_no_other():
    commit({"suite/a.hlsl": GOOD})
    write({"suite/a.hlsl": BAD})
    run(["suite"])
    run(["suite"])
    assert [each.change for each in against_main()] == ["no baseline"]


@pytest.mark.parametrize("tested", ["suite", "suite/new"])
def test_an_untracked_test_is_not_its_own_baseline_and_leaves_the_others_theirs(tested):
    commit({"suite/old.hlsl": BAD})
    write({"suite/new/a b.hlsl": BAD})
    run(["suite"])
    run([tested])
    changes = {each.cell.result.test: each.change for each in against_main()}
    assert changes == {"new/a b.hlsl": "no baseline"} | ({"old.hlsl": "already on main"} if tested == "suite" else {})


@pytest.mark.parametrize(("first", "expired"), [("stable", False), ("trunk", True)])
def test_a_repository_without_main_or_a_remote_has_its_first_branch_for_main(first, expired):
    commit({"suite/a.hlsl": GOOD})
    git("branch", "-m", first)
    run(["suite"])
    git("switch", "-c", "main/attempt")
    commit({"suite/a.hlsl": BAD})
    if expired:
        git("reflog", "expire", "--expire=all", "--all")
    run(["suite"])
    run(["suite"])
    assert [each.change for each in against_main()] == ["broken"]
    assert statuses(branch=first) == {"a.hlsl": ["PASS"]}
    git("switch", first)
    assert statuses() == {"a.hlsl": ["PASS"]}


def test_matrix_says_why_a_test_is_unresolved(capfd):
    write({"suite/a.hlsl": f"{GOOD}// UNSUPPORTED: *\n"})
    run(["suite"])
    assert all("only `XFAIL:` takes" in command(capfd, "matrix", each)[1] for each in ("a", "--run=latest"))


def test_another_suites_ci_is_no_baseline():
    write({"suite/a.hlsl": BAD})
    [column] = run(["suite"]).columns
    name = column.run.configuration.name
    record((ci_run(name, suite="other"), [result("b.test", name, "P")]))
    run(["suite"])
    assert [each.change for each in against_main()] == ["already on main"]


def test_an_outdated_failure_keeps_its_xfail():
    marked = "// XFAIL: *\n"
    ran = commit({"suite/a.hlsl": BAD + marked})
    record((ci_run(QC_CLANG, suite_commit=ran), [result("a.hlsl", QC_CLANG, "x")]))
    commit({"suite/a.hlsl": GOOD + marked})
    run(["suite"])
    xfail([Path("suite")], write=True)
    assert "XFAIL" in Path("suite/a.hlsl").read_text("utf-8")


@pytest.mark.parametrize("earlier", [GOOD, BAD])
def test_a_result_from_before_an_edit_is_no_pass_to_go_by(earlier):
    write({"suite/a.hlsl": earlier})
    run(["suite"], compilers=["one=dxc"])
    write({"suite/a.hlsl": BAD.replace("undeclared", "other")})
    run(["suite"], compilers=["two=dxc"])
    assert edited("suite") == ["a.hlsl"]


def test_a_pass_from_before_an_edit_is_in_no_condition_and_no_verdict():
    for day, (vendor, letter) in enumerate([("AMD", "P"), ("NV", "C")], 1):
        used = local(f"dxc/{vendor}", "DXC", "Vulkan", vendor, compiler="DXC", device=vendor)
        outcome = {"outcome": replace(CRASH, module="")} if letter == "C" else {}
        ran = ci_run("", day, origin="local", event="", configuration=used)
        record((ran, [result("a.test", used.name, letter, source_digest=vendor, **outcome)]))
    [standing] = matrix()
    [cause] = causes([standing], expected_too=False)
    assert standing.faults[0].condition.expression == "NV && Vulkan && DXC"
    assert "dxc/AMD" not in " ".join(cause.verdict.evidence)


def test_failures_of_two_versions_of_a_test_are_no_pattern():
    for day, vendor in enumerate(["AMD", "NV"], 1):
        used = local(f"dxc/{vendor}", "DXC", "Vulkan", vendor, compiler="DXC", device=vendor)
        ran = ci_run("", day, origin="log", event="", configuration=used)
        record((ran, [result("a.test", used.name, "W", source_digest=vendor)]))
    assert [cause.verdict.blame for cause in causes(matrix(), expected_too=False)] == ["unknown"]


EXPECTED_TO_FAIL = BAD + "// XFAIL: *\n"


def fail_and_rename():
    commit({"suite/old.hlsl": EXPECTED_TO_FAIL})
    run(["suite"], compilers=["one=dxc"])
    Path("suite/old.hlsl").rename("suite/a.hlsl")


def fail_rename_and_edit():
    fail_and_rename()
    commit({"suite/a.hlsl": EXPECTED_TO_FAIL.replace("undeclared", "unknown")})


def fail_on_a_branch_and_merge():
    commit({"suite/other.hlsl": GOOD})
    git("checkout", "-b", "feature")
    commit({"suite/a.hlsl": EXPECTED_TO_FAIL})
    run(["suite"], compilers=["one=dxc"])
    git("checkout", "main")
    git("merge", "feature")


def fail_and_undo_an_experiment():
    commit({"suite/a.hlsl": EXPECTED_TO_FAIL})
    run(["suite"], compilers=["one=dxc"])
    write({"suite/a.hlsl": GOOD + "// XFAIL: *\n"})
    run(["suite"], compilers=["one=dxc"])
    git("checkout", ".")


@pytest.mark.skipif(os.name == "nt", reason="the compiler is a shell script")
@pytest.mark.parametrize(
    "earlier", [fail_and_rename, fail_rename_and_edit, fail_on_a_branch_and_merge, fail_and_undo_an_experiment]
)
def test_an_xfail_stays_until_the_compiler_that_needed_it_passes_the_present_test(earlier):
    earlier()
    write({"accepting/dxc": "#!/bin/sh\n[ $1 != --version ] || echo 'libdxcompiler.so: 1.8'\n"})
    Path("accepting/dxc").chmod(0o755)
    run(["suite"], compilers=["two=accepting/dxc"])
    assert "XPASS" in statuses()["a.hlsl"]
    assert edited("suite") == []
    run(["suite"], compilers=["one=accepting/dxc"])
    xfail([Path("suite")], write=True)
    assert "XFAIL" not in Path("suite/a.hlsl").read_text("utf-8")


def ingest_own_log(capfd):
    write({"run.log": command(capfd, "run", "suite", "-v", "--store", "other.db")[1]})
    command(capfd, "ingest", "run.log")


@pytest.mark.parametrize("branch", ["main", "feature"])
def test_a_log_of_uncommitted_edits_calls_for_no_edit_in_another_clone(capfd, branch):
    commit({"suite/a.hlsl": GOOD})
    git("checkout", "-B", branch)
    git("clone", ".", "../clone")
    write({"suite/a.hlsl": BAD})
    ingest_own_log(capfd)
    [plan] = xfail([Path("clone")], branch=branch)
    assert not plan.edits and "another version" in plan.withheld[0]


def ingest_later(log, without):
    """Ingest a log that lacks some lines, as one from a terminal or an earlier release does. No file looks newer."""
    write({"run.log": "".join(line for line in log.splitlines(keepends=True) if not line.startswith(without))})
    for file in Path("suite").glob("*.h*"):
        os.utime(file, (0, 0))
    ingest(["run.log"])


@pytest.mark.parametrize("without", [(), ("-- Digests",), ("-- Digests", "-- Run")])
@pytest.mark.parametrize("save", [commit, write])
@pytest.mark.parametrize("experiment", [{"suite/shared.h": "\n"}, {"suite/a.hlsl": f"{GOOD}// XFAIL: *\n"}])
def test_a_log_of_an_edit_that_was_undone_removes_no_xfail(capfd, experiment, save, without):
    files = {"suite/a.hlsl": f"{INCLUDING}// XFAIL: *\n", "suite/shared.h": "#error broken\n"}
    save(files)
    write(experiment)
    log = command(capfd, "run", "suite", "-v", "--store", "other.db")[1]
    write(files)
    ingest_later(log, without)
    [plan] = xfail([Path("suite")])
    assert not plan.edits and "another version" in plan.withheld[0]


def test_a_log_of_edits_that_are_still_there_is_acted_on(capfd):
    commit({"suite/a.hlsl": GOOD})
    write({"suite/a.hlsl": BAD})
    ingest_own_log(capfd)
    assert edited("suite") == ["a.hlsl"]


@pytest.mark.parametrize("own", [False, True])
def test_a_log_without_digests_holds_until_a_header_differs_from_its_commit(capfd, own):
    commit({"suite/a.hlsl": INCLUDING, "suite/shared.h": "#error broken\n"})
    if own:
        ingest_later(command(capfd, "run", "suite", "-v", "--store", "other.db")[1], ("-- Digests",))
    else:
        ingest_log("OffloadTest-clang-vk", {"a.hlsl": "FAIL"})
    assert edited("suite") == ["a.hlsl"]
    write({"suite/shared.h": "\n"})
    assert edited("suite") == []


def test_logs_of_commits_that_break_and_mend_a_test_are_no_flake(capfd):
    for text in GOOD, BAD, GOOD, BAD:
        commit({"suite/a.hlsl": text})
        ingest_own_log(capfd)
    assert command(capfd, "matrix", "--run", "latest")[0] == 1
    assert [each.trend for each in history("a.hlsl").histories] == ["regressed"]


def test_a_repository_without_a_remote_keeps_its_history_when_it_moves():
    commit({"suite/a.hlsl": GOOD, "suite/b.hlsl": GOOD})
    run(["suite"])
    Path("suite").rename("moved")
    write({"moved/a.hlsl": BAD})
    run(["moved"])
    assert statuses() == {"a.hlsl": ["FAIL"], "b.hlsl": ["PASS"]}
    assert history("a").histories[0].trend == "regressed"


@pytest.mark.parametrize(("here", "columns"), [(True, ["dxc/gpu", "dxc/gpu-26"]), (False, ["dxc/gpu"])])
def test_merge_keeps_a_label_unless_this_machine_uses_it_for_another_driver(here, columns):
    first, second = (
        ci_run(
            "", day, origin="local", event="", machine=machine, configuration=local("dxc/gpu", driver_version=version)
        )
        for day, machine, version in [(1, this_machine() if here else "one", "22.3"), (2, "other", "26.2")]
    )
    results = [result("a.test", "dxc/gpu", "P")]
    record((first, results))
    write_json_lines("out.jsonl", to_lines([Column(second, results)]))
    merge([Path("out.jsonl")])
    assert [cell.result.configuration for cell in history("a").cells] == columns


def test_git_does_not_take_the_default_store_so_a_switch_of_branch_loses_no_result(monkeypatch):
    commit({"suite/a.hlsl": GOOD})
    monkeypatch.chdir("suite")
    run(["."])
    assert Path(".shadertrial/results.db").exists()
    assert git("status", "--porcelain", folder=".") == ""
    run(["."], store=Path("kept/results.db"))
    assert git("status", "--porcelain", folder=".") == "?? kept/"


@pytest.mark.parametrize("url", ["https://me:secret@host/owner/name.git", "https://host/owner/name.git?token=secret"])
def test_a_remotes_token_is_no_part_of_a_suites_name(url):
    commit({"suite/a.hlsl": GOOD})
    git("remote", "add", "origin", url)
    assert run(["suite"]).columns[0].run.suite_location == "owner/name"


def test_a_new_branch_keeps_the_results_until_it_moves():
    commit({"suite/a.hlsl": BAD})
    run(["suite"])
    git("switch", "-c", "work")
    assert edited("suite") == ["a.hlsl"]
    commit({"suite/lit.local.cfg": ""})
    assert edited("suite") == []


def test_a_compiler_built_on_a_branch_is_not_main(dxc):
    commit({"suite/tools/clang/CMakeLists.txt": ""})
    git("switch", "-c", "work")
    write({"tests/a.hlsl": GOOD})
    [column] = run(["tests"], compilers=[str(copy_of(dxc, "suite/build"))]).columns
    assert (column.run.branch, statuses()) == ("work", {"a.hlsl": ["PASS"]})


def test_a_deleted_test_is_shown_only_when_named():
    write({"suite/a.hlsl": BAD, "suite/b.hlsl": GOOD})
    run(["suite"])
    Path("suite/a.hlsl").unlink()
    assert (statuses(), statuses("a")) == ({"b.hlsl": ["PASS"]}, {"a.hlsl": ["FAIL"]})


@pytest.mark.parametrize(("kept", "shown"), [("bcd", False), ("b", True)])
def test_a_test_that_ci_has_dropped_goes_unless_the_run_was_partial(kept, shown):
    record((ci_run(QC_CLANG, 1), [result(test, QC_CLANG, "F" if test == "a" else "P") for test in "abcd"]))
    record((ci_run(QC_CLANG, 2), [result(test, QC_CLANG, "P") for test in kept]))
    assert ("a" in statuses()) == shown


def copy_of(dxc, folder, padding=b""):
    if not dxc.library:
        pytest.skip("DXC is not a library here")
    copy = Path(folder, Path(dxc.library).name)
    copy.parent.mkdir(exist_ok=True)
    copy.unlink(missing_ok=True)
    copy.write_bytes(Path(dxc.library).read_bytes() + padding)
    return copy


def names(**choice):
    return [column.run.configuration.name for column in run(["suite"], **choice).columns]


def test_compilers_side_by_side_are_columns_and_a_rebuilt_one_keeps_its_own(dxc):
    write({"suite/a.hlsl": GOOD})
    one, other = str(copy_of(dxc, "one")), str(copy_of(dxc, "other", b"\0"))
    assert names(compilers=[one]) + names(compilers=[other]) == ["dxc/none", "dxc-2/none"]
    copy_of(dxc, "other", b"\0\0")
    assert names(compilers=[other, one]) == ["dxc-2/none", "dxc/none"]
    Path("one").rename("moved")
    assert names(compilers=[one.replace("one", "moved", 1)]) == ["dxc/none"]


def test_a_column_that_holds_another_versions_results_is_not_taken_over():
    write({"suite/a.hlsl": GOOD})
    older = local("dxc/none", compiler="DXC", compiler_version="1.6")
    record((ci_run("", origin="local", event="", configuration=older), [result("a.hlsl", "dxc/none", "x")]))
    assert names() + names() == ["dxc-2/none"] * 2


def test_drivers_side_by_side_are_columns_and_an_upgraded_one_keeps_its_own(lavapipe):
    write({"suite/a.hlsl": GOOD})
    manifest = json.loads(lavapipe.read_text("utf-8"))
    library = (lavapipe.parent / manifest["ICD"]["library_path"]).resolve()
    # The copy finds its own libraries beside it.
    shutil.copytree(library.parent, "copy", copy_function=lambda source, target: Path(target).symlink_to(source))
    copy = Path("copy", library.name).absolute()
    manifest["ICD"]["library_path"] = str(copy)
    write({"copy.json": json.dumps(manifest)})

    def install():
        copy.unlink()
        shutil.copyfile(library, copy)
        return names(devices=["icd:copy.json"])

    first, second = names(devices=[f"icd:{lavapipe}"]), install()
    assert first == ["dxc/llvmpipe"] != second
    assert (install(), names(devices=[f"icd:{lavapipe}"])) == (second, first)


def test_result_files_of_compilers_side_by_side_are_columns_and_a_rebuilt_one_keeps_its_own(dxc, capfd):
    write({"suite/a.hlsl": GOOD})
    for number, folder in enumerate(("one", "other", "other", "one")):
        compiler = copy_of(dxc, folder, b"\0" * number)
        command(capfd, "run", "suite", "--compiler", compiler, "--store", f"{number}.db", "--json", f"{number}.jsonl")
    done = ingest([f"{number}.jsonl" for number in range(4)])
    assert [each.run.configuration.name for each in done.runs] == ["dxc/none", "dxc-2/none", "dxc-2/none", "dxc/none"]
    assert [each.runs for each in history("a").histories] == [2, 2]
    assert ingest(["2.jsonl", "1.jsonl", "0.jsonl"]).changed == 0


@pytest.mark.parametrize(
    ("fields", "flag", "second"),
    [
        ({"event": ""}, "", "dxc/gpu-26"),
        ({"event": ""}, "dxc/gpu", "dxc/gpu"),
        ({}, "", "dxc/gpu"),
        ({"url": "https://example.invalid/runs/1"}, "", "dxc/gpu-26"),
    ],
)
def test_result_files_of_two_drivers_share_a_column_only_if_ci_upgraded_or_the_user_says_so(fields, flag, second):
    for day, version in enumerate(("Mesa 22.3.6", "Mesa 26.2.3"), 1):
        used = local("dxc/gpu", driver_version=version)
        ran = ci_run("", day, origin="local", machine=str(day), configuration=used, **fields)
        write_json_lines(f"{day}.jsonl", to_lines([Column(ran, [result("a.test", "dxc/gpu", "P")])]))
    ingest(["1.jsonl", "2.jsonl"], hints=Hints(configuration=flag))
    assert {cell.result.configuration for cell in history("a").cells} == {"dxc/gpu", second}


@pytest.mark.parametrize(("field", "what"), [("driver_version", "drivers"), ("compiler_identity", "compilers")])
def test_merge_notices_shards_of_different_builds(field, what):
    for number in (1, 2):
        shard = ci_run("", configuration=local("box", **{field: str(number)}), shard=(number, 2))
        write_json_lines(f"{number}.jsonl", to_lines([Column(shard, [result(f"{number}.test", "box", "P")])]))
    assert merge([Path("1.jsonl"), Path("2.jsonl")]).problems == (
        f"box: the shards ran with different {what}: 1 and 2",
    )
