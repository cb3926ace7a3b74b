import random
import shutil
import subprocess
from pathlib import Path

import pytest

from shadertrial.api import xfail
from shadertrial.errors import Error
from shadertrial.suite.directives import parse_directives
from tests.programs import command
from tests.stores import AMD_CLANG, QC_CLANG, STORE, WORKFLOWS, everywhere, record_days

BUG = "https://example.com/issues/1"
HEAD, RUN = "#--- source.hlsl\nvoid main() {}\n#--- end\n\n", "# RUN: split-file %s %t\n"
TEST = Path("suite/t.test")


def edit(text, timelines, path=TEST, **options):
    """The test after `--write`, and the plans. A second pass must find nothing more to do."""
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    record_days(path.name, timelines)
    plans = xfail([path.parent], write=True, **{"bug": BUG} | options)
    assert not any(plan.edits for plan in xfail([path.parent]))
    return path.read_bytes() if isinstance(text, bytes) else path.read_bytes().decode(), plans


@pytest.mark.parametrize(
    ("before", "rules", "after"),
    [
        ("", {"QC && Vulkan": "C"}, f"# Bug {BUG}\n# XFAIL: QC && Vulkan\n\n"),
        ("# REQUIRES: Half\n# Why.\n", {"NV": "F"}, f"# REQUIRES: Half\n# Bug {BUG}\n# XFAIL: NV\n\n# Why.\n"),
        ("# XFAIL: Clang\n", {"Clang": "x", "NV": "W"}, f"# XFAIL: Clang\n\n# Bug {BUG}\n# XFAIL: NV\n"),
        ("", {"NV": "W", "Metal": "C"}, f"# Bug {BUG}\n# XFAIL: NV\n\n# Bug {BUG}\n# XFAIL: Metal\n\n"),
        ("#XFAIL:Vulkan&&DXC \n", {"Vulkan && DXC && QC": "x", "Vulkan && DXC": "!"}, "#XFAIL:Vulkan&&DXC && QC \n"),
        ("# XFAIL: DXC\n", {"DXC && (AMD || NV)": "x", "DXC": "!"}, "# XFAIL: DXC && (AMD || NV)\n"),
        ("# XFAIL: *\n", {"Metal": "x", "*": "!"}, "# XFAIL: Metal\n"),
        ("# XFAIL: NV || Metal\n", {"NV && DXC": "!", "NV || Metal": "x"}, "# XFAIL: NV && Clang || Metal\n"),
        ("# XFAIL: NV || Metal, AMD\n", {"NV || AMD": "!", "Metal": "x"}, "# XFAIL: Metal\n"),
        (f"# Bug: {BUG}\n# XFAIL: NV\n\n", {"NV": "x!!"}, ""),
        ("# Tests abs: https://example.com/abs\n# XFAIL: NV\n", {"NV": "!"}, "# Tests abs: https://example.com/abs\n"),
        (f"# Tracked in {BUG}\n# XFAIL: NV\n", {"NV": "!"}, ""),
        (f"# Checks abs.\n# Unimplemented {BUG}\n# XFAIL: NV\n", {"NV": "!"}, "# Checks abs.\n"),
        (f"# Bug {BUG}\n# XFAIL: NV\n# XFAIL: AMD\n", {"NV": "!", "AMD": "x"}, f"# Bug {BUG}\n# XFAIL: AMD\n"),
        (f"# Bug {BUG}\n# XFAIL: AMD\n# XFAIL: NV\n", {"NV": "!", "AMD": "x"}, f"# Bug {BUG}\n# XFAIL: AMD\n"),
        (f"# Bug {BUG}\n# XFAIL: AMD\n# XFAIL: NV\n\n", {"NV || AMD": "!"}, ""),
        ("# Bug old\n# XFAIL: NV\n\n", {"NV": "!", "AMD": "F"}, f"# Bug {BUG}\n# XFAIL: AMD\n\n"),
        ("# XFAIL: DXC\n# XFAIL: Metal\n", {"Metal": "x", "DXC": "!"}, "# XFAIL: Metal\n"),
        # A cover stays wherever the test may still fail.
        ("# XFAIL: NV\n", {"NV && DXC": "!", "NV": "x-"}, "# XFAIL: NV && Clang\n"),
        ("# XFAIL: NV\n", {"NV && DXC": "!", "NV": "?"}, "# XFAIL: NV && Clang\n"),
        ("# XFAIL: NV\n", {"NV && DXC": "!", "NV": "x!x!"}, "# XFAIL: NV && Clang\n"),
        # A flake is not covered on the way.
        ("", {"NV && DXC": "PFPF", "NV": "FFFF"}, f"# Bug {BUG}\n# XFAIL: NV && Clang\n\n"),
    ],
)  # fmt: skip
def test_edits(before, rules, after):
    bug = BUG if BUG in after else ""
    assert edit(HEAD + before + RUN, everywhere(rules), bug=bug)[0] == HEAD + after + RUN


@pytest.mark.parametrize(
    ("lines", "timelines", "reason"),
    [
        ("", everywhere({"NV": "PFPF"}), "is flaky"),
        ("# XFAIL: NV\n", everywhere({"NV": "x!x!"}), "is flaky"),
        ("", everywhere({"NV": "T"}), "XFAIL does not absorb"),
        ("", everywhere({}) | {"Windows D3D12 AMD Clang GBV": "F"}, "tells them apart"),
        ("", everywhere({"*": "B"}), "malformed"),
        ("", {"mystery": "F"}, "no known features"),
        ("# XFAIL: AMD\n", {"Windows D3D12 AMD Clang": "!", "Windows D3D12 AMD Clang GBV": "x"}, "stays"),
        ("# XFAIL: Intel-Gen-10\n# XFAIL: Intel-Gen-Current\n", everywhere({"Intel": "!"}), "line 5 or 6"),
        ("# XFAIL: Intel-Gen-10 && DXC\n", everywhere({"Intel && DXC": "!"}), "whether line 5 covers"),
        ("# XFAIL: NV && \\\n# XFAIL: DXC\n", everywhere({"NV && DXC": "!"}), "by hand"),
        ("# XFAIL: NV & DXC\n", everywhere({"NV": "U"}), "t.test:5"),
    ],
)
def test_no_edit_and_why(lines, timelines, reason):
    text, [plan] = edit(HEAD + lines + RUN, timelines)
    assert text == HEAD + lines + RUN
    assert reason in plan.withheld[0]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "latin-1"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_no_other_byte_changes(encoding, newline):
    def saved(lines):
        return f"# café\x0c\t\n{HEAD}{lines}{RUN}# no end".replace("\n", newline).encode(encoding)

    data, _ = edit(saved("# XFAIL: DXC\n"), everywhere({"DXC && NV": "x", "DXC": "!", "AMD": "F"}))
    assert data == saved(f"# Bug {BUG}\n# XFAIL: DXC && NV\n\n# Bug {BUG}\n# XFAIL: AMD && Clang\n")


def test_a_test_that_is_its_own_source_keeps_its_line_numbers():
    source = "// RUN: %dxc %s | FileCheck %s\n// CHECK: OpLine 3\nvoid main() {}"
    text, _ = edit(source, everywhere({"arm64": "F"}), Path("suite/t.hlsl"), unimplemented=True)
    assert text == f"{source}\n\n// Unimplemented {BUG}\n// XFAIL: arm64\n"


def test_configurations_without_results_that_an_edit_affects_are_listed():
    _, [plan] = edit(f"{HEAD}# XFAIL: Clang && Vulkan\n{RUN}", {QC_CLANG: "x", AMD_CLANG: "!"})
    [narrowing] = plan.edits
    assert narrowing.after == "Clang && Vulkan && QC"
    assert set(narrowing.untested) == set(everywhere({"QC || AMD": None, "Clang && Vulkan": "?"}, None))


def test_after_the_edits_every_steady_result_is_as_expected():
    chance = random.Random(4)
    features = ["AMD", "NV", "QC", "WARP", "Clang", "DXC", "Vulkan", "!Vulkan", "Metal", "host-arm64"]

    def expression():
        return " && ".join(chance.sample(features, chance.randint(1, 3))) + chance.choice(
            ["", " || Intel", ", Lavapipe"]
        )

    for _ in range(25):
        STORE.unlink(missing_ok=True)
        text = HEAD + "".join(f"# XFAIL: {expression()}\n" for _ in range(chance.randrange(3))) + RUN
        old, truth = parse_directives(text, ""), parse_directives(f"XFAIL: {expression()}\n{RUN}", "")
        fails = {
            name: truth.expected_to_fail(each.features) for name, each in WORKFLOWS.items() if chance.random() < 0.8
        }
        letters = {name: "P!Fx"[2 * fails[name] + old.expected_to_fail(WORKFLOWS[name].features)] for name in fails}
        new = parse_directives(edit(text, letters)[0], "")
        assert {name: new.expected_to_fail(WORKFLOWS[name].features) for name in fails} == fails


def test_a_link_cannot_add_a_directive():
    with pytest.raises(Error, match="--bug"):
        edit(HEAD + RUN, everywhere({"NV": "F"}), bug="https://example.com\n# RUN: echo")
    for bug in ("https://example.com/RUN:echo", "https://example.com/XFAIL:*"):
        [plan] = xfail([TEST], bug=bug, write=True)
        assert "would change the meaning" in plan.withheld[0]
    assert TEST.read_bytes().decode() == HEAD + RUN


@pytest.mark.skipif(not shutil.which("git"), reason="git is not installed")
def test_the_diff_applies_and_is_what_write_does(capfd):
    before = (HEAD + RUN).replace("\n", "\r\n").rstrip().encode()
    written, _ = edit(before, everywhere({"NV": "F"}))
    TEST.write_bytes(before)
    status, diff = command(capfd, "xfail", "suite", "--bug", BUG)
    assert (status, TEST.read_bytes()) == (1, before)
    subprocess.run(["git", "-c", "core.autocrlf=false", "apply"], input=diff.encode(), check=True, capture_output=True)
    assert TEST.read_bytes() == written
    assert command(capfd, "xfail", "suite") == (0, "# The results call for no XFAIL edit.\n")
