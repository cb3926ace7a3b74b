"""`review`, on real checkouts with the real DXC."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from shadertrial import api
from shadertrial.cli import main
from shadertrial.errors import Error
from shadertrial.records import Status
from tests.test_actions import ROOT, Job, needs_bash

LINK = "https://example.com/issues/7"


def shader_test(body="Out[0] = In[0] + 1;", expected="3", rule="BufferExact", lines="", profile="cs_6_0", threads=1):
    return f"""\
#--- source.hlsl
StructuredBuffer<float> In : register(t0);
RWStructuredBuffer<float> Out : register(u1);
[numthreads({threads}, 1, 1)]
void main(uint id : SV_GroupIndex) {{ {body} }}
#--- pipeline.yaml
Shaders: [{{Stage: Compute, Entry: main}}]
Buffers:
  - {{Name: In, Format: Float32, Stride: 4, Data: [2]}}
  - {{Name: Out, Format: Float32, Stride: 4, FillSize: 4}}
  - {{Name: Expected, Format: Float32, Stride: 4, Data: [{expected}]}}
Results: [{{Result: Value, Actual: Out, Expected: Expected, Rule: {rule}}}]
DescriptorSets:
  - Resources:
    - {{Name: In, Kind: StructuredBuffer, DirectXBinding: {{Register: 0, Space: 0}}, VulkanBinding: {{Binding: 0}}}}
    - {{Name: Out, Kind: RWStructuredBuffer, DirectXBinding: {{Register: 1, Space: 0}}, VulkanBinding: {{Binding: 1}}}}
#--- end
{lines}
# RUN: split-file %s %t
# RUN: %dxc_target -T {profile} -Fo %t.o %t/source.hlsl
# RUN: %offloader %t/pipeline.yaml %t.o
"""


def on_spirv(code):
    return f"Out[0] = 3;\n#ifdef __spirv__\n{code}\n#endif\n"


def xfail(condition="DXC && Vulkan"):
    return f"# Bug {LINK}\n# XFAIL: {condition}"


def git(*arguments):
    subprocess.run(["git", "-c", "user.name=a", "-c", "user.email=a@example.com", *arguments], check=True)


def write(files):
    for name, text in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text, encoding="utf-8")


def commit(files):
    write(files)
    git("add", ".")
    git("commit", "-qm", "change")


@pytest.fixture(autouse=True)
def _checkout():
    git("init", "-qb", "main")
    commit({"test/lit.cfg.py": "config.name = '%offloader'\n", ".gitignore": ".shadertrial\nrunner temp*\n"})


@pytest.fixture
def review(dxc):
    def run(files, since="HEAD", **arguments):
        write(files)
        found = api.review(".", since=since, compilers=[f"dxc={dxc.path}"], workers=1, **arguments)
        return {each.test.name: each for each in found.tests}

    return run


def rules(tested):
    return {each.rule: each.message for each in tested.defects}


def test_only_what_this_branch_changed_is_reviewed(review):
    names = {f"test/{name}.test": shader_test() for name in ("same", "edited", "deleted", "moved-on")}
    commit(names | {"test/a.h": "", "test/includes.test": shader_test(lines="# a.h")})
    git("checkout", "-qb", "topic")
    git("checkout", "-q", "main")
    commit({"test/moved-on.test": shader_test(lines="# on main")})
    git("checkout", "-q", "topic")
    Path("test/deleted.test").unlink()
    commit({"test/edited.test": shader_test(lines="# edited"), "test/a.h": "\n"})
    found = review({"test/né w.test": shader_test()}, since="main")
    assert list(found) == ["edited.test", "includes.test", "né w.test"]
    assert all(each.results[0].result.status is Status.PASS and not each.defects for each in found.values())


@pytest.mark.parametrize("since", ["nowhere", "--output=x"])
def test_an_unknown_revision_is_an_error(review, since):
    with pytest.raises(Error, match="no revision"):
        review({}, since=since)


def test_xfails_that_are_needed_stale_or_hide_another_failure(review):
    commit({"test/old.test": shader_test(on_spirv("Missing();"), lines=xfail())})
    found = review(
        {
            "test/needed.test": shader_test(on_spirv("Missing();")),
            "test/stale.test": shader_test(lines=xfail().replace("7", "8")),
            "test/typo.test": shader_test(on_spirv("Out[0] = 3 3;"), lines=xfail()),
            "test/future.test": shader_test(profile="cs_6_99", lines=xfail().replace("7", "9")),
        }
    )
    needed = rules(found["needed.test"])["xfail-needed"]
    assert "`XFAIL: DXC && Vulkan`" in needed
    assert needed.endswith(f"old.test fails alike, and links to {LINK}")
    assert rules(found["stale.test"])["xfail-stale"].endswith("remove it")
    assert "old.test, which has the same link" in rules(found["typo.test"])["xfail-other-reason"]
    assert "too old" in rules(found["future.test"])["xfail-other-reason"]
    assert any("too old" in gap.reason for gap in found["future.test"].gaps)


@pytest.mark.parametrize(("when", "api"), [("ifdef", "Vulkan"), ("ifndef", "DirectX")])
def test_a_wrong_value_without_a_driver_gets_an_xfail_for_its_compiler_alone(review, when, api):
    found = review({"test/a.test": shader_test(on_spirv("Out[0] = 4;").replace("ifdef", when))})
    condition = rules(found["a.test"])["xfail-needed"].rpartition("`XFAIL: ")[2].rstrip("`")
    assert set(condition.split(" && ")) == {"DXC", api}


def test_failures_that_call_for_no_xfail(review):
    broken = on_spirv("Missing();")
    commit({"test/before.test": shader_test(broken), "test/uncovered.test": shader_test(broken, lines=xfail())})
    found = review(
        {
            "test/before.test": shader_test(broken, lines="# A comment"),
            "test/uncovered.test": shader_test(broken),
            "test/undefined.test": shader_test(on_spirv("Out[0] = In[id + 5];")),
        }
    )
    assert not found["before.test"].defects
    assert any("as before the change" in gap.reason for gap in found["before.test"].gaps)
    assert list(rules(found["uncovered.test"])) == ["xfail-needed"]
    assert set(rules(found["undefined.test"])) == {"out-of-bounds", "unexpected-result"}


def test_the_store_shows_what_an_xfail_is_for(review, dxc):
    commit({f"test/{name}.test": shader_test(on_spirv("Out[0] = 4;"), lines=xfail()) for name in "ab"})
    api.run(["test"], compilers=[str(dxc.path)], devices=["reference"], workers=1)
    found = review(
        {
            "test/a.test": shader_test(on_spirv("Out[0] = ;"), lines=xfail()),
            "test/b.test": shader_test(on_spirv("Out[0] = 5;"), lines=xfail()),
        }
    )
    assert "in the store" in rules(found["a.test"])["xfail-other-reason"]
    assert not found["b.test"].defects


def test_tolerances_and_wave_sizes(review):
    sine = {"body": "Out[0] = sin(In[0]);", "expected": "0.9092974"}
    waves = {"body": "float n = WaveActiveSum(1.0); if (id == 0) Out[0] = n;", "threads": 16}
    found = review(
        {
            "test/tight.test": shader_test(**sine, rule="BufferFloatULP, ULPT: 1"),
            "test/fair.test": shader_test(**sine, rule="BufferFloatEpsilon, Epsilon: 0.001"),
            "test/loose.test": shader_test(**sine, rule="BufferFloatEpsilon, Epsilon: 1"),
            "test/lucky.test": shader_test(body=sine["body"], expected="0.9094", rule="BufferFloatULP, ULPT: 1"),
            "test/wide.test": shader_test(**waves, expected="16"),
            "test/narrow.test": shader_test(**waves, expected="8"),
        }
    )
    assert "would hold" in rules(found["tight.test"])["tight-tolerance"]
    assert "within the accuracy" in rules(found["lucky.test"])["open-choice"]
    assert not found["fair.test"].defects
    assert "writes nothing" in rules(found["loose.test"])["loose-tolerance"]
    for cell in (each for each in found["wide.test"].results if not each.compiled_only):
        assert cell.wave_sizes == {4: False, 8: False, 16: True, 32: True, 64: True, 128: True}
    assert "only with waves of 8" in rules(found["narrow.test"])["open-choice"]
    assert "xfail-needed" not in rules(found["narrow.test"])


def test_the_harness_is_read_and_nothing_is_executed(review):
    touch = f"open({Path('executed').absolute().as_posix()!r}, 'w')"
    adds = "config.available_features.add('Novel')\nconfig.available_features.add(f'Tier{n}')\n"
    commit({"lib/Pipeline.cpp": 'I.mapOptional("Slack", R.Slack);'})
    found = review(
        {
            "test/lit.cfg.py": f"{touch}\n{adds}config.available_features.add(f'SM_6_{{n}}')\n",
            "test/lit.local.cfg": touch,
            "test/runs.test": shader_test() + f'# RUN: "{Path(sys.executable).as_posix()}" -c "{touch}"\n',
            "test/feature.test": shader_test(lines="# REQUIRES: Novel && Tier2"),
            "test/misspelt.test": shader_test(lines="# REQUIRES: SM_6_x"),
            "test/key.test": shader_test(rule="BufferExact, Slack: 1"),
            "test/bad-key.test": shader_test(rule="BufferExact, Slak: 1"),
        }
    )
    assert not Path("executed").exists()
    for name, reason in {"runs": "not a built-in tool", "feature": "Novel", "key": "offloader knows `Slack`"}.items():
        assert not found[f"{name}.test"].defects
        assert any(reason in gap.reason for gap in found[f"{name}.test"].gaps)
    assert list(rules(found["misspelt.test"])) == ["unknown-feature"]
    assert list(rules(found["bad-key.test"])) == ["malformed"]


def test_the_command_puts_what_was_not_checked_first(dxc, capsys):
    arguments = ["review", "test", "--since=HEAD", f"--compiler=dxc={dxc.path}", "-j1"]
    assert main([*arguments, "--format=text"]) == 0
    assert capsys.readouterr().out == "No test has changed since HEAD\n"
    write({"test/@all <b>.test" if sys.platform != "win32" else "test/@all.test": shader_test(expected="4")})
    assert main([*arguments, "--format=markdown", "--json=../review.jsonl"]) == 1
    page = capsys.readouterr().out
    assert page.index("### Not checked") < page.index("### Findings") < page.index("### Results")
    assert "| `@all`" in page
    assert "check the test before adding" in page
    record = json.loads(Path("../review.jsonl").read_text("utf-8"))
    assert (record["results"][0]["status"], record["findings"][0]["rule"]) == ("FAIL", "xfail-needed")


@needs_bash
def test_the_action_annotates_and_writes_the_summary(dxc):
    write({"test/a.test": shader_test(on_spirv("Missing();"))})
    job = Job(ROOT / ".github/actions/review", {"since": "main", "compilers": f"dxc={dxc.path}\n", "arguments": "-j1"})
    assert not job.succeeded
    assert "::error file=test/a.test,line=" in job.log
    assert all(line.startswith("::") for line in job.log.splitlines())
    assert "XFAIL: DXC && Vulkan" in job.summary.read_text("utf-8")
