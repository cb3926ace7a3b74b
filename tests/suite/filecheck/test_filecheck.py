import pytest

from shadertrial.errors import InputError, UnsupportedError
from shadertrial.records import Invocation
from shadertrial.suite import filecheck


@pytest.fixture
def check(tmp_path):
    def run(checks, given, *options, encoding="utf-8", environment=None):
        (tmp_path / "checks").write_bytes(checks.encode(encoding))
        return filecheck.main(Invocation(("checks", *options), tmp_path, given.encode(), environment or {}))

    return run


# The checks, an input that they accept, a near miss that they refuse, and options.
CASES = [
    ("CHECK: a  b\nCHECK: c", "a\tb c", "c a b"),
    ("CHECK: a\nCHECK-NEXT: b", "a\r\nb", "a\n\nb"),
    ("CHECK: a\nCHECK-SAME: b", "a b", "a\nb"),
    ("CHECK: a\nCHECK-EMPTY:\nCHECK-NEXT: b", "a\n\nb", "a\n \nb"),
    ("CHECK: a\nCHECK-NOT: x\nCHECK: b", "x a b x", "a x b"),
    ("CHECK: a\nCHECK-NOT: x", "x a", "a\nx"),
    ("CHECK-DAG: a\nCHECK-DAG: b\nCHECK-DAG: a", "a b a", "b a"),
    ("CHECK-DAG: a\nCHECK-NOT: x\nCHECK-DAG: b", "a b x", "b a"),
    ("CHECK-LABEL: f\nCHECK: a\nCHECK-LABEL: g", "f a g", "f g a"),
    ("CHECK-COUNT-3: a", "a a\na", "a a"),
    ("CHECK{LITERAL}: [[x]] {{y}}", "[[x]] {{y}}", "x y"),
    ("COM: CHECK: x\nMYCHECK: x\nCHECK: a", "a", "x"),
    ("CHECK: [[V:%[0-9]+]] = \nCHECK: use [[V]];", "%12 = \nuse %12;", "%12 = \nuse %1;"),
    ("CHECK: [[V:[a-z]+]]-[[V]]!", "ab-ab!", "ab-a!"),
    ("CHECK: {{a|ab}}\nCHECK-NOT: b", "ab", "ab b"),
    ("CHECK: [[V:a|ab]]{{b?}}\nCHECK: <[[V]]>", "ab <ab>", "ab <a>"),
    ("CHECK: {{\\d}}", "d", "1"),
    ("CHECK: a{{[^x]*}}b", "a b", "a\nb"),
    ("CHECK: a{{[[:space:]]+}}b", "a\n\nb", "ab"),
    ("CHECK: {{^}}a{{$}}", "b\na\n", "ba\n"),
    ("CHECK: r[[#N:]]\nCHECK: r[[#mul(N,2)+1]];", "r4 r9;", "r4 r8;"),
    ("CHECK: [[#%#.4x,A:]]\nCHECK: [[#A+1]]", "0x00ff 0x0100", "0x00ff 0x100"),
    ("CHECK: [[#%d,div(-7,2)]]", "-3", "-4"),
    ("\nCHECK: :[[@LINE-1]]:[[#@LINE]]:", ":1:2:", ":2:2:"),
    ("A: a\nB: b\nCHECK: x", "a b", "b a", "--check-prefixes=A,B"),
    ("CHECK: ax", "ax", "ax x", "--implicit-check-not", "x"),
    ("CHECK: a  b", "a  b", "a b", "--strict-whitespace"),
    ("CHECK: a", " a \n", "a b\n", "--match-full-lines"),
    ("CHECK: a{{[b-c]}}é", "ABé", "ABÉ", "--ignore-case"),
    ("CHECK: [[V]][[#N+1]]", "x3", "x2", "-DV=x", "-D#N=2"),
]


@pytest.mark.parametrize("case", CASES, ids=range(len(CASES)))
def test_accepts_and_refuses(case, check):
    checks, good, bad, *options = case
    assert (check(checks, good, *options).exit_code, check(checks, bad, *options).exit_code) == (0, 1)
    checker = filecheck.Checker(checks, filecheck.parse_options(["checks", *options]))
    assert (checker.accepts(good), checker.accepts(bad), checker.accepts(good)) == (True, False, True)


@pytest.mark.parametrize(
    ("checks", "message"),
    [
        ("nothing", "error: no check strings found with prefix 'CHECK:'"),
        ("\nCHECK:", "checks:2:7: error: found empty check string"),
        ("CHECK-NEXT: a", "without previous 'CHECK: line"),
        ("CHECK: a\nCHECK_NEXT: a", "misspelled directive 'CHECK_NEXT:'"),
        ("CHECK-COUNT-0: a", "invalid count"),
        ("CHECK-DAG-NOT: a", "unsupported -NOT combo"),
        ("CHECK: {{a**}}", "invalid regex: repetition-operator operand invalid"),
        ("CHECK: {{(a|)}}", "invalid regex: empty (sub)expression"),
        ("CHECK: [[a b]]", "invalid name in string variable use"),
        ("CHECK-LABEL: [[V:a]]", "with variable definition or use"),
        ("CHECK: [[#N*2]]", "unsupported operation '*'"),
        ("CHECK: [[#" + "(" * 5000 + "]]", "more than 200 operands"),
    ],
    ids=range(12),
)
def test_a_malformed_check_file_checks_nothing(checks, message, check):
    completed = check(checks, "a")
    assert completed.exit_code == 2 and message in completed.stderr.decode()
    with pytest.raises(InputError):
        filecheck.Checker(checks, filecheck.Options())


def test_an_undefined_variable_fails_even_a_negative_check(check):
    completed = check("CHECK-NOT: [[V]]", "a")
    assert completed.exit_code == 1 and b"checks:1:14: error: undefined variable: V" in completed.stderr


def test_labels_end_the_scope_of_local_variables(check):
    checks = "CHECK: [[{0}:a]]\nCHECK-LABEL: f\nCHECK: [[{0}]]"
    assert [check(checks.format(name), "a f a", "--enable-var-scope").exit_code for name in ("$V", "V")] == [0, 1]


def test_empty_input_is_an_error_unless_allowed(check):
    assert [check("CHECK-NOT: a", "", *options).exit_code for options in ([], ["--allow-empty"])] == [2, 0]


def test_what_is_unknown_never_passes(check):
    assert check("CHECK: a", "a", "--no-such-option").exit_code == 1
    assert check("CHECK: a", "a", "--input-file=absent").exit_code == 2
    with pytest.raises(UnsupportedError, match="back-reference"):
        check("CHECK: {{(a)\\1}}", "aa")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_the_check_file_may_have_a_byte_order_mark(encoding, check):
    assert check("CHECK: π\r\nCHECK-NEXT: b\r\n", "π\nb", encoding=encoding).exit_code == 0


def test_options_come_from_the_environment_too(check):
    assert check("CHECK: a", "A", environment={"FILECHECK_OPTS": "--ignore-case"}).exit_code == 0


def test_a_pattern_that_would_backtrack_for_ever_is_answered(check):
    assert check("CHECK: {{(a*)*(a|aa)+}}{{.*}}{{.*}}b{{[0-9]}}", "a" * 100 + "b").exit_code == 1


def test_a_failure_reads_like_llvms(check):
    stderr = check("CHECK: Name: [[N:.*]]\nCHECK: [[N]]: [ 1, 2 ]\n", "Name: Out\nOut: [ 1, 3 ]\n").stderr.decode()
    assert stderr.splitlines()[:12:3] == [
        "checks:2:8: error: CHECK: expected string not found in input",
        "<stdin>:1:10: note: scanning from here",
        '<stdin>:1:10: note: with "N" equal to "Out"',
        "<stdin>:2:4: note: possible intended match here",
    ]
    assert "           2: Out: [ 1, 3 ] \ncheck:2'0     ~~~~~~~~~~~~~~\n" in stderr


def test_a_very_long_line(check):
    assert check("CHECK: {{.*}}, {{.*}}, 9 ]", "Data: [ " + "1, " * 100_000 + "9 ]").exit_code == 0
