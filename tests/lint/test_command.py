import json
import sys
from pathlib import Path

import pytest

from shadertrial.cli import main

WRONG = ("Stride: 8", "Stride: 4")


@pytest.fixture
def lint(dxc, capsys, monkeypatch):
    monkeypatch.delenv("GITHUB_ACTIONS", raising=False)
    monkeypatch.delenv("GITHUB_WORKSPACE", raising=False)

    def run(*arguments):
        status = main(["lint", "-j1", "--compiler", dxc.path, *arguments])
        return status, capsys.readouterr().out

    return run


def write(name, text):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_text(text, encoding="utf-8")


def test_text_and_json_and_annotations(lint, variant):
    write("a,b.test", variant(*WRONG))
    write("good.test", variant())
    write("refused.test", variant("In[0].x", "undeclared"))
    message = "`In` has `Stride: 4`, and the shader's elements have 8 bytes"
    status, output = lint(".", "--json", "out.json", "--format", "github")
    lines = output.splitlines()
    assert (status, lines[0]) == (1, f"a,b.test:15: stride: {message} [DirectX, fixable]")
    assert lines[1].startswith("refused.test:36: not-checked: no DXIL (")
    assert lines[2] == f"::error file=a%2Cb.test,line=15,title=stride::{message}"
    assert lines[-1] == "1 error and 0 warnings in 3 tests; 1 fixable with --fix; 1 not checked"
    first = json.loads(Path("out.json").read_text(encoding="utf-8").splitlines()[0])
    expected = {"test": "a,b.test", "line": 15, "rule": "stride", "severity": "error", "message": message}
    assert first.items() >= expected.items()


def test_exit_status(lint, variant):
    write("a.test", variant(directives="# XFAIL: NV"))
    assert [lint("a.test", *flags)[0] for flags in ([], ["--errors-only"], ["--ignore", "xfail-without-reason"])] == [
        1,
        0,
        0,
    ]
    assert lint("absent.test")[0] == lint("a.test", "--ignore", "strid")[0] == 2


@pytest.mark.parametrize(("encoding", "line_end"), [("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("utf-16", "\r\n")])
def test_fixes_change_no_other_byte(encoding, line_end, lint, variant):
    def saved(text):
        return text.replace("\n", line_end).encode(encoding)

    double = ("In[0].x + In[1].y;", "double(In[0].x) + In[1].y; // é  ")
    path = Path("a.test")
    flaws = ("    Stride: 8\n", "", "Kind: StructuredBuffer", "Kind: Buffer", "Entry: main", "Entry: mian")
    path.write_bytes(saved(variant(*double, *flaws, directives="# UNSUPPORTED QC")))
    status, output = lint("a.test", "--fix", "--errors-only")
    assert path.read_bytes() == saved(variant(*double, directives="# UNSUPPORTED: QC\n# REQUIRES: Double"))
    assert (status, output.splitlines()[-1]) == (0, "0 errors and 0 warnings in 1 test; 5 fixed")


@pytest.mark.parametrize(
    "changes",
    [
        (*WRONG, "[ 1, 2, 3, 4 ]", "[ 1, 2, 3, 4, 5 ]"),
        (*WRONG, "pipeline.yaml %t.o", "pipeline.yaml %t.o | FileCheck %s\n# CHECK: Stride: 4"),
        ("Register: 1", "Register: 2", "[ 5 ]", "[ 6 ]"),
    ],
)
def test_a_doubtful_fix_is_not_made(changes, lint, variant):
    write("a.test", variant(*changes))
    assert lint("a.test", "--fix")[0] == 1
    assert Path("a.test").read_text(encoding="utf-8") == variant(*changes)


def test_a_repair_is_shown_and_made_in_place_of_a_fix_that_would_do_harm(lint, variant):
    """Both resources are at binding 0, where `Out` seems to meet a buffer of the wrong kind."""
    clash = ("register(u1)", "register(u0)", "Register: 1", "Register: 0")
    write("a.test", variant(*clash))
    output = lint("a.test")[1]
    assert "+[[vk::binding(1)]] RWStructuredBuffer<int> Out" in output and "resource-kind" not in output
    assert lint("a.test", "--fix")[0] == 0
    assert Path("a.test").read_text("utf-8") == variant(
        *clash, "RWStructuredBuffer<", "[[vk::binding(1)]] RWStructuredBuffer<"
    )


def test_an_expected_value_is_never_rewritten_unasked(lint, variant):
    write("a.test", variant("[ 5 ]", "[ 6 ]"))
    status, output = lint("a.test", "--fix")
    assert status == 1 and "wrong-expectation" in output and "+    Data: [ 5 ]" in output
    assert Path("a.test").read_text(encoding="utf-8") == variant("[ 5 ]", "[ 6 ]")


def test_nothing_in_a_test_or_its_folder_is_executed(lint, variant):
    marker = Path("executed").absolute()
    touch = f"open({marker.as_posix()!r}, 'w')"
    adds = "config.available_features.add('Mine')"
    limits = "if 'DirectX' not in config.available_features:\n  config.unsupported = True"
    write("suite/lit.local.cfg", f"{touch}\n{adds}\n{limits}\n")
    directives = f'# REQUIRES: Mine\n# RUN: "{Path(sys.executable).as_posix()}" -c "{touch}"'
    write("suite/a.test", variant("      VulkanBinding: { Binding: 1 }\n", "", directives=directives))
    assert lint("suite") == (0, "0 errors and 0 warnings in 1 test\n")
    assert not marker.exists()


@pytest.mark.skipif(sys.platform == "win32", reason="the stand-in compiler is a shell script")
def test_one_time_limit_covers_every_compile_of_a_test(variant, capsys):
    script = (
        '#!/bin/sh\ncase "$*" in *source.hlsl*) echo "$*" >> "$0.calls"; exec sleep 30;; esac\necho dxcompiler 1.8\n'
    )
    write("dxc", script)
    Path("dxc").chmod(0o755)
    write("a.test", variant("Expected: Expected }", "Expected: Out }"))
    main(["lint", "--compiler", str(Path("dxc").absolute()), "--timeout", "4", "a.test"])
    printed = capsys.readouterr().out
    assert len(Path("dxc.calls").read_text("utf-8").splitlines()) == 1
    assert "no time was left" in printed and "checks-nothing" in printed
