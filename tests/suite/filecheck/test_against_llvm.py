"""Generated check files and inputs, judged by LLVM's FileCheck and by ours."""

import os
import random
import re
import subprocess

import pytest

from shadertrial.errors import UnsupportedError
from shadertrial.records import Invocation
from shadertrial.suite import filecheck

CASES = int(os.environ.get("FILECHECK_CASES", "150"))
WORDS = ["a", "b", "ab", "abc", "A", "1", "2", "10", "0x1f", "-3", "a.b", "[", "é"]
GAPS = [" ", " ", " ", "", "  ", "\t", "\n", "\n", "\n\n", "\r\n"]
ATOMS = ["a", "b", "c", "1", " ", ".", "[ab]", "[^a]", "[0-9]", "[[:alpha:]]", "[[:space:]]", "[a-]", r"\.", r"\d"]
NUMBERS = [
    "#", "#N:", "#M:", "#N", "#N+1", "#M - N", "#%x,H:", "#%#x,G:", "#H", "#%d,S:", "#S+4", "#%.2u,P:", "#mul(N,2)",
    "#div(N, M)", "#max(N,2)", "#N:==M+1", "#N+H", "#%X,N+9", "#@LINE", "@LINE-1", "#(N+1)-0x1", "#010", "#-3",
    "#%d,-3",
]  # fmt: skip
SUFFIXES = ["", "", "", "", "-NEXT", "-SAME", "-NOT", "-DAG", "-DAG", "-LABEL", "-COUNT-2", "{LITERAL}", "-EMPTY"]
ODD_LINES = [
    "COM: CHECK: zzz", "RUN: CHECK: zzz", "XCHECK: zzz", "CHECK-FOO: zzz", "CHECK : zzz", "CHECK_NEXT: a", "CHECK:",
    "CHECK-COUNT-0: a", "CHECK-DAG-NOT: a", "CHECK: {{a", "CHECK: [[X", "CHECK: [[ X]]", "CHECK: [[[X]]]", "OTHER: b",
    "CHECK-NOT{LITERAL}: [[", "CHECK-COUNT-x", "COM-NEXT: CHECK: a",
]  # fmt: skip
OPTIONS = [
    "--strict-whitespace", "--match-full-lines", "-ignore-case", "--enable-var-scope", "--implicit-check-not=c",
    "--implicit-check-not={{[0-9]0}}", "--check-prefixes=CHECK,OTHER", "--allow-unused-prefixes", "--allow-empty",
    "--allow-deprecated-dag-overlap", "--comment-prefixes=OTHER", "-DY=b", "-D#M=2",
]  # fmt: skip


def regex(rng, depth=0):
    def item():
        atom = f"({regex(rng, depth + 1)})" if depth < 2 and rng.random() < 0.2 else rng.choice(ATOMS)
        return atom + rng.choice(["", "", "", "*", "+", "?", "{1,2}()"])

    branches = ["".join(item() for _ in range(rng.randint(1, 3))) for _ in range(rng.choice([1, 1, 2]))]
    return "|".join(branches)


def piece(rng):
    return rng.choice(
        [
            *rng.choices(WORDS, k=5),
            "{{" + regex(rng) + "}}",
            "{{" + rng.choice(["^", "$", ".*", "[[:<:]]", "[[:>:]]"]) + "}}",
            f"[[{rng.choice(['X', 'Y', '$Z'])}:{regex(rng)}]]",
            f"[[{rng.choice(['X', 'X', 'Y', '$Z'])}]]",
            f"[[{rng.choice(NUMBERS)}]]",
        ]
    )


def directive(rng):
    if rng.random() < 0.05:
        return rng.choice(ODD_LINES)
    suffix = rng.choice(SUFFIXES)
    pattern = rng.choice([" ", ""]).join(piece(rng) for _ in range(rng.choice([1, 1, 1, 2, 3])))
    return f"// CHECK{suffix}: {'' if suffix == '-EMPTY' else pattern}"


def text(rng):
    return "".join(rng.choice(WORDS) + rng.choice(GAPS) for _ in range(rng.randint(0, 60)))


def directives_case(rng):
    lines = ["CHECK: " + rng.choice(WORDS), *(directive(rng) for _ in range(rng.randint(1, 4)))]
    return lines[rng.random() < 0.2 :], ["-DX=a", "-D#N=1", *rng.sample(OPTIONS, rng.choice([0, 0, 1, 2]))]


def regex_case(rng):
    """The last check fails, and its message shows what was captured and where the match ended."""
    return [f"CHECK: [[X:{regex(rng)}]]{{{{{regex(rng)}}}}}[[Y:{regex(rng)}]]", "CHECK: zzz[[X]][[Y]]"], []


def junk_regex_case(rng):
    return ["CHECK: {{" + "".join(rng.choices(r"ab1,()[]{}|*+?^$.\-:", k=rng.randint(1, 6))) + " }}"], []


def places(stderr):
    """The messages about the input, and the first line of each message about a match."""
    return re.findall(rb"^(?:<stdin>:.*|.* error: \S*CHECK.*)", stderr, re.MULTILINE)


@pytest.mark.parametrize("generate", [directives_case, regex_case, junk_regex_case])
def test_agrees_with_llvm(generate, llvm_tool, tmp_path):
    llvm_filecheck = llvm_tool("FileCheck")
    statuses = set()
    for seed in range(CASES):
        rng = random.Random(seed)
        lines, options = generate(rng)
        (tmp_path / "checks").write_text("\n".join(lines) + "\n", encoding="utf-8")
        given = text(rng).encode()
        try:
            ours = filecheck.main(Invocation(("checks", *options), tmp_path, given))
        except UnsupportedError:
            continue
        theirs = subprocess.run([llvm_filecheck, "checks", *options], cwd=tmp_path, input=given, capture_output=True)
        case = (seed, lines, options, given)
        assert ours.exit_code == theirs.returncode, case
        if b"string not found" in theirs.stderr and theirs.stderr.count(b"error: ") == 2:
            assert places(ours.stderr) == places(theirs.stderr), case
        statuses.add(ours.exit_code)
    assert 1 in statuses
