"""Logs and reports, written for these tests in the shapes that the tools print."""

import io
import zipfile

BUILD = r"D:\a\build\test\clang-vk\Math\Output"

MISMATCH = """\
Test failed: Sums
Comparison Rule: BufferExact
Expected:
---
Name:            Wanted
Format:          Int32
Stride:          4
Data:            [ 3, -5,
                   7 ]
...
Got:
---
Name:            Sums
Format:          Int32
Stride:          4
Data:            [ 3, 9, 7 ]
...
"""

CRASH = r"""PLEASE submit a bug report to https://example.org/ and include the crash backtrace.
Stack dump:
0.	Program arguments: D:\\a\\bin\\offloader.exe pipeline.yaml
Exception Code: 0xC0000005
 #0 0x00007ffa11112222 (C:\Windows\System32\DriverStore\x.inf_1234\vendorgpu64.dll+0x2222)
 #1 0x00007ffa33334444 (D:\a\bin\offloader.exe+0x4444)
"""


def box(name, text):
    lines = "".join(f"# | {line}\n" for line in text.splitlines())
    return f"# .---command {name}------------\n{lines}# `-----------------------------\n"


def body(file, stderr, code=1):
    """What the internal shell prints when the offloader fails."""
    temporary = rf"{BUILD}\{file}.tmp"
    return (
        f"Exit Code: {code}\n\nCommand Output (stdout):\n--\n"
        f"# RUN: at line 20\nclang-dxc.exe -Fo {temporary}.o {temporary}/a.hlsl\n"
        f"# executed command: 'D:\\a\\bin\\clang-dxc.exe' -Fo '{temporary}.o' '{temporary}/a.hlsl'\n"
        f"# RUN: at line 21\noffloader.exe {temporary}.o\n"
        f"# executed command: 'D:\\a\\bin\\offloader.exe' '{temporary}.o'\n"
        f"{box('stdout', 'Using Vulkan API')}{box('stderr', stderr)}"
        f"# error: command failed with exit status: {code if code == 1 else hex(code)}\n\n--\n"
    )


def failure(file, text, status="FAIL", suite="OffloadTest-clang-vk"):
    name, stars = f"{suite} :: Math/{file}", "*" * 20
    return f"{status}: {name} (1 of 6)\n{stars} TEST '{name}' FAILED {stars}\n{text}\n{stars}\n"


SUM = failure("sum.test", body("sum.test", MISMATCH))
LOG = (
    "-- Testing: 6 tests, 2 workers --\n"
    "PASS: OffloadTest-clang-vk :: Math/add.test (2 of 6)\n"
    f"{SUM}"
    "XFAIL: OffloadTest-clang-vk :: Math/div.test (3 of 6)\n"
    f"{failure('dot.test', body('dot.test', CRASH, 0xC0000005))}"
    f"{failure('abs.test', 'Exit Code: 0', 'XPASS')}"
    "UNSUPPORTED: OffloadTest-clang-vk :: Math/fma.yaml (6 of 6)\n"
    "********************\n"
    "Failed Tests (2):\n  OffloadTest-clang-vk :: Math/dot.test\n  OffloadTest-clang-vk :: Math/sum.test\n\n"
    "Testing Time: 4.25s\n\nTotal Discovered Tests: 6\n"
)
STATUSES = {
    "Math/add.test": "PASS",
    "Math/sum.test": "FAIL",
    "Math/div.test": "XFAIL",
    "Math/dot.test": "FAIL",
    "Math/abs.test": "XPASS",
    "Math/fma.yaml": "UNSUPPORTED",
}

TABLE = """\
╭───┬──────────────────────┬─────────┬──────────────────────────┬────────┬───────────────╮
│ # │      timestamp       │ run-id  │         workflow         │ status │     test      │
├───┼──────────────────────┼─────────┼──────────────────────────┼────────┼───────────────┤
│ 0 │ 2026-02-01T08:00:00Z │ 7000001 │ Windows Vulkan AMD Clang │ PASS   │ Math/sum.test │
│ 1 │ 2026-02-01T09:00:00Z │ 7000002 │ Windows Vulkan QC Clang  │ FAIL   │ Math/sum.test │
│ 2 │ 2026-02-01T10:00:00Z │ 7000003 │ Windows Vulkan QC DXC    │ FAIL   │ Math/sum.test │
╰───┴──────────────────────┴─────────┴──────────────────────────┴────────┴───────────────╯
"""

COMPILER_COMMIT, SUITE_COMMIT = "c" * 40, "5" * 40
CHECKOUTS = "".join(
    f"##[group]Run actions/checkout@v4\nwith:\n  repository: {repository}\n##[endgroup]\n"
    f'[command]"C:\\Program Files\\Git\\bin\\git.exe" log -1 --format=%H\n{commit}\n'
    for repository, commit in (
        ("Microsoft/DirectXShaderCompiler", "d" * 40),
        ("llvm/llvm-project", COMPILER_COMMIT),
        ("llvm/offload-test-suite", SUITE_COMMIT),
    )
)


def stamped(text, prefix=""):
    return "".join(f"{prefix}2026-02-03T04:05:06.1234567Z {line}\n" for line in text.splitlines())


def zipped(members):

    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in members.items():
            archive.writestr(name, data)
    return content.getvalue()
