"""Tables as spreadsheets and scripts write them."""

import csv
import io
import random

import pytest

from tests.results.readers.samples import TABLE

QC = "Windows Vulkan QC Clang"
HEADER = ["timestamp", "run-id", "workflow", "status", "test", "notes"]
NOTES = ["", "a, b; c", 'the "usual"', "two\nlines", "x | y", "tab\there"]


@pytest.mark.parametrize("seed", range(12))
def test_every_row_is_read_however_the_table_was_written(read, seed):
    rng = random.Random(seed)
    statuses = {f"Math/t{number}.test": rng.choice(["PASS", "FAIL"]) for number in range(3000 if seed < 3 else 20)}
    time = rng.choice(["2026-02-01T09:00:00Z", "2026-02-01T09:00:00.123Z", "2026-02-01 09:00:00"])
    case = rng.choice([str.lower, str.upper, str.title])
    rows = [[time, "7000002", QC, case(status), test, rng.choice(NOTES)] for test, status in statuses.items()]
    order, text = rng.sample(range(6), 6), io.StringIO()
    quoting = rng.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
    writer = csv.writer(text, delimiter="\t,;"[seed % 3], quoting=quoting)
    writer.writerows([row[index] for index in order] for row in [list(map(case, HEADER)), *rows])
    reading = read(text.getvalue().removesuffix("\r\n"))
    assert (reading.statuses, reading.notes) == (statuses, [])
    assert {(cell.run.id, cell.run.started) for cell in reading.cells} == {("7000002", "2026-02-01T09:00:00Z")}


@pytest.mark.parametrize(
    "table",
    [
        f"Nightly, for the team\n\nWorkflow,Status,Test,Notes\n,,,\nMath\n{QC},FAIL,Math/a.test\nThat is all, thanks",
        f"WORKFLOW                 STATUS  TEST\n{QC}  FAIL    Math/a.test\n",
        f"Test;{QC}\nMath/a.test;FAIL\n",
        f'| "Workflow" | "Status" | "Test" |\n| "{QC}" | "FAIL" | "Math/a.test" |\n',
    ],
    ids=["among prose", "aligned", "grid", "quoted between bars"],
)
def test_other_layouts(read, table):
    reading = read(table)
    assert (reading.statuses, list(reading.columns), reading.notes) == ({"Math/a.test": "FAIL"}, [QC], [])


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        (f'1,"{QC},FAIL,a.test\n1,{QC},FAIL,b.test', "never closed"),
        (f"1,{QC},FAIL,a.test\n1,{QC},PASS,a.test", "both FAIL and PASS"),
        (f"1.98765E+10,{QC},FAIL,a.test", "lost digits"),
    ],
)
def test_an_ambiguous_table_is_refused(read, rows, cause):
    reading = read(f"run,workflow,status,test\n{rows}\n")
    assert cause in reading.error and not reading.cells


def test_a_row_that_is_left_out_is_named(read):
    reading = read(f"workflow,status,test\n{QC},FAIL,a.test\n,FAIL,b.test\n{QC},FAIL,c.test,extra\n")
    assert list(reading.statuses) == ["a.test"] and "b.test" in reading.notes[0] and "c.test" in reading.notes[1]


@pytest.mark.parametrize("time", ["2026/02/01 14:30", "1 Feb 2026 14:30:00", "February 1, 2026 2:30 PM"])
def test_a_date_with_one_reading_is_read(read, time):
    [cell] = read(f"date;workflow;status;test\n{time};{QC};FAIL;a.test\n").cells
    assert cell.run.started == "2026-02-01T14:30:00Z"


def test_a_wide_box_is_not_taken_for_aligned_text(read):
    wide = TABLE.replace(" status ", "    status    ")
    assert len(read(f"Test, then rest\n{wide}").cells) == 3
    assert "UTF-8" in read(wide.encode("cp1252", "replace")).error
