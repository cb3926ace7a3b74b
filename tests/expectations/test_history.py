import pytest

from shadertrial.api import against_main, history, matrix
from shadertrial.records import Kind
from tests.stores import AMD_CLANG, QC_CLANG, ci_run, local, record, record_days, result


def of(letters):
    record_days("t", {QC_CLANG: letters})
    return history("t").histories[0]


@pytest.mark.parametrize(
    ("letters", "trend"),
    [
        *[("PPP", "passing"), ("F", "failing"), ("xxF", "failing"), ("-?U", "unknown"), ("P-?P", "passing")],
        *[("PF", "regressed"), ("PPPPTT", "regressed"), ("PPPFFFPPPF", "regressed"), ("PFPPPFFFFFF", "regressed")],
        *[("FFFP", "fixed"), ("xx!", "fixed"), ("PPPFFFPP", "fixed"), ("PFP" + "P" * 30, "fixed")],
        *[("PFP", "flaky"), ("PFFPPF", "flaky"), ("FFPFF", "flaky"), ("x!x!", "flaky"), ("PPFFPPFFPP", "flaky")],
    ],
)
def test_flaky_is_told_from_regressed(letters, trend):
    assert of(letters).trend == trend


@pytest.mark.parametrize(
    ("letters", "day", "before"),
    [
        *[("C", 1, None), ("PPCC", 3, "PASS"), ("CWWC", 4, "FAIL"), ("ccC", 3, "XFAIL"), ("CPC", 3, "PASS")],
        *[
            ("PCU-C", 2, "PASS"),
            ("PFFC", 2, "PASS"),
            ("--C", 3, "UNSUPPORTED"),
            ("CUU", 2, "FAIL"),
            ("x!!", 2, "XFAIL"),
        ],
    ],
)
def test_an_unexpected_result_dates_from_when_it_took_its_present_form(letters, day, before):
    onset = of(letters).onset
    assert (onset.run.id, onset.before and onset.before.status) == (str(1000 + day), before)


def test_only_transitions_are_kept_and_the_first_bad_run_is_found():
    found = of("PPP-FCFCxx")
    assert [(span.mark.status, span.count, span.first.id) for span in found.spans] == [
        ("PASS", 3, "1001"),
        ("UNSUPPORTED", 1, "1004"),
        ("FAIL", 4, "1005"),
        ("XFAIL", 2, "1009"),
    ]
    assert (found.last_good.id, found.first_bad.id) == ("1003", "1005")


def test_a_failure_that_changes_kind_is_called_out():
    change = of("wwxccx").kind_change
    assert (change.before, change.after, change.run.id) == (Kind.WRONG_VALUE, Kind.CRASH, "1004")


@pytest.mark.parametrize("letters", ["wwxw", "WPPCC", "wc!"])
def test_no_change_of_kind_across_a_pass(letters):
    assert of(letters).kind_change is None


@pytest.mark.parametrize("second", [{"attempt": 2}, {"id": "2000"}])
def test_another_result_from_the_same_commits_is_a_flake(second):
    record((ci_run("box"), [result("t", "box", "F")]), (ci_run("box", **second), [result("t", "box", "P")]))
    assert history("t").histories[0].trend == "flaky"


def by_hand(day, letter, name="box", fingerprint="", features=(), **fields):
    run = ci_run(
        name, day, id=f"local-{day}", origin="local", event="", branch="", configuration=local(name, *features)
    )
    return run, [result("t", name, letter, fingerprint=fingerprint, **fields)]


@pytest.mark.parametrize(("fingerprints", "trend"), [("aaa", "flaky"), ("aba", "fixed")])
def test_breaking_and_mending_a_compiler_is_no_flake(fingerprints, trend):
    record(*(by_hand(day + 1, "PFP"[day], fingerprint=each) for day, each in enumerate(fingerprints)))
    assert history("t").histories[0].trend == trend


def test_attempts_that_disagree_are_a_flake():
    record(by_hand(1, "F", instability="flaky"))
    assert history("t").histories[0].trend == "flaky"


@pytest.mark.parametrize(
    ("before", "letter", "after", "change", "news"),
    [
        ("PP", "C", "", "broken", True),
        ("PP", "U", "", "broken", True),
        ("xx", "F", "", "broken", True),
        ("CC", "C", "", "already on main", False),
        ("PC", "C", "P", "already on main", False),
        ("PP", "C", "C", "already on main", False),
        ("PP", "C", "W", "broken", True),
        ("WW", "C", "", "fails differently", True),
        ("ww", "c", "", "fails differently", False),
        ("PFPP", "F", "", "flaky", False),
        ("FF", "P", "", "fixed", False),
        ("xx", "!", "", "fixed", True),
        ("!!", "!", "", "already on main", False),
        ("", "F", "", "no baseline", True),
        ("xx", "x", "", "same", False),
    ],
)
def test_a_pull_request_against_main(before, letter, after, change, news):
    days = [*enumerate(before, 1), *enumerate(after, 20)]
    record(*((ci_run(QC_CLANG, day, suite_commit="5"), [result("t", QC_CLANG, each)]) for day, each in days))
    record((ci_run(QC_CLANG, 10, event="pull_request", pull_request=7), [result("t", QC_CLANG, letter)]))
    [comparison] = against_main("1010")
    assert (comparison.change, comparison.is_news) == (change, news)
    assert against_main("#7") == [comparison]


def push(day):
    record(
        (ci_run(QC_CLANG, day, id=f"push-{day}", event="pull_request", pull_request=7), [result("t", QC_CLANG, "C")])
    )


def test_a_pull_request_is_not_cleared_by_the_failure_that_its_merge_gave_main():
    record(*((ci_run(QC_CLANG, day), [result("t", QC_CLANG, each)]) for day, each in ((1, "P"), (3, "C"))))
    push(2)
    assert against_main("#7")[0].change == "broken"


def test_a_pull_request_is_compared_with_main_at_its_latest_push():
    record(*((ci_run(QC_CLANG, day), [result("t", QC_CLANG, each)]) for day, each in ((1, "C"), (3, "P"))))
    push(2)
    push(4)
    assert against_main("#7")[0].change == "broken"


def test_a_run_of_main_is_compared_with_those_before_it():
    record_days("t", {QC_CLANG: "PFF"})
    assert [against_main(run)[0].change for run in ("1002", "latest")] == ["broken", "already on main"]


def test_a_local_run_is_compared_with_its_like_in_ci_or_else_with_earlier_ones():
    record(*(by_hand(day, "F", features=("Clang", "Vulkan", "AMD", "Linux")) for day in (5, 6)))
    assert against_main()[0].change == "already on main"
    record_days("t", {AMD_CLANG: "P", QC_CLANG: "F"})
    [comparison] = against_main()
    assert (comparison.change, comparison.baseline.run.configuration.name) == ("broken", AMD_CLANG)


def test_a_test_that_ci_dropped_long_ago_is_shown_only_when_named():
    record_days("deleted", {QC_CLANG: "F"})
    record_days("kept", {QC_CLANG: "P" * 40})
    assert [[standing.test for standing in matrix(tests)] for tests in ([], ["deleted"])] == [["kept"], ["deleted"]]
