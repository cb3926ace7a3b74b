import json
import random
from pathlib import Path

import pytest
from msgspec.structs import replace

from shadertrial.api import history, ingest
from shadertrial.errors import InputError
from shadertrial.records import Mismatch
from shadertrial.report.jsonl import write_json_lines
from shadertrial.results.exchange import read_results, to_lines
from shadertrial.results.shards import gather
from shadertrial.results.timeline import Column
from tests.programs import command
from tests.stores import WRONG, ci_run, local, result


def shard(name, number, count, tests="abcde"):
    run = ci_run(name, id=f"run-{number}", shard=(number, count), configuration=local(name, "DXC", "Vulkan"))
    outcome = replace(WRONG, message="a\u2028b", mismatches=(Mismatch(actual=b"\xff\0"),))
    return Column(run, [result(test, name, "F", outcome=outcome) for test in tests[number - 1 :: count]])


def read_lines(lines, path):
    return read_results(["\n".join(lines)], path)


def write(name, *columns):
    write_json_lines(name, to_lines(columns))
    return Path(name).read_text("utf-8").split("\n")[:-1]


def test_a_line_for_each_result_and_the_run_only_once():
    columns = shard("one", 1, 2), shard("two", 1, 2)
    lines = write("out", *columns)
    records = [json.loads(line) for line in lines]
    assert [(each["configuration"], each["test"], each["status"]) for each in records] == [
        (name, test, "FAIL") for name in ("one", "two") for test in "ace"
    ]
    assert sum("about" in each for each in records) == 2
    found = read_lines(lines, "out")
    assert (found.columns, found.incomplete) == (columns, ())


def test_lines_may_come_in_any_order():
    column = shard("one", 1, 1)
    [found] = read_lines(write("out", column)[::-1], "out").columns
    assert found == Column(column.run, column.results[::-1])


def test_bare_lines_are_results_too_and_keep_their_id():
    lines = ['{"test": "t", "configuration": "c", "status": "XPASS"}']
    [first], [second] = (read_lines(lines, "out").columns for _ in range(2))
    assert first == second
    assert first.results == [result("t", "c", "!")]


def test_a_newer_format_and_a_bad_line_are_located():
    lines = write("out", shard("one", 1, 1))
    with pytest.raises(InputError, match=r"out:1: .*format 2"):
        read_lines([lines[0].replace('"format":1', '"format":2').replace("FAIL", "NEW")], "out")
    with pytest.raises(InputError, match="out:2: not a line"):
        read_lines([lines[0], lines[1][:-9]], "out")


def test_damaged_lines_give_a_result_or_a_located_error():
    chance, [line, *_] = random.Random(5), write("out", shard("one", 1, 1))
    for _ in range(500):
        place = chance.randrange(len(line))
        try:
            assert read_lines([line[:place] + chance.choice('"{}[],:0a\\') + line[place + 1 :]], "out").columns
        except InputError as error:
            assert error.line == 1


@pytest.mark.parametrize(
    ("shards", "problem"),
    [
        ([(1, 2), (2, 2)], None),
        ([(1, 3), (3, 3)], "box: shard 2 of 3 is missing"),
        ([(1, 2), (2, 2), (2, 2)], "box: shard 2 of 2 is duplicated (2 copies)"),
        ([(1, 2), (2, 3)], "box: the files disagree on the number of shards: 2, 3"),
        ([(1, 2), (2, 2, "bcde")], "box: c is in more than one shard"),
        ([(1, 2), (2, 2, "ab")], "box: the shards hold 3, 1 results"),
        ([(1, 10**9)], "out of range"),
    ],
)
def test_shards_must_all_be_there_once(shards, problem):
    for index, arguments in enumerate(shards):
        write(f"{index}.jsonl", shard("box", *arguments))
    problems = gather([Path()], ["box"]).problems
    assert len(problems) == bool(problem)
    assert all(problem in each for each in problems)


def test_files_that_are_missing_empty_cut_short_or_doubled_are_problems():
    lines = write("whole", shard("box", 1, 1))
    for name, kept in (("empty", []), ("short", lines[:3]), ("doubled", lines * 2)):
        Path(name).write_text("\n".join(kept), "utf-8")
    Path("utf16").write_text("\r\n".join(lines), "utf-16", newline="")
    Path("folder").mkdir()
    assert gather([Path("utf16")]) == gather([Path("whole")])
    assert gather([Path("whole")], ["box", "gone"]).problems == ("gone: every shard is missing",)
    for name, words in {
        "empty": "no results",
        "short": "3 of the 5",
        "doubled": "duplicated",
        "folder": "no result",
    }.items():
        assert words in gather([Path(name)]).problems[0]
    assert gather([Path("nowhere")]).problems


def test_a_missing_shard_is_no_pass_after_the_merge_either(capfd):
    for number in (1, 2):
        run = ci_run("dxc/gpu", id="9", shard=(number, 2))
        write(f"{number}.jsonl", Column(run, [result(f"t{number}", "dxc/gpu", "P")]))
    assert "only 1 of 2 shards" in command(capfd, "ingest", "1.jsonl", "--store", "other.db")[1]
    command(capfd, "merge", "1.jsonl")
    status, output = command(capfd, "matrix", "--run", "9")
    assert status == 1 and "shard 2 of 2 is missing" in output
    command(capfd, "merge", "1.jsonl", "2.jsonl")
    assert command(capfd, "matrix", "--run", "9")[0] == 0


@pytest.mark.parametrize("saved", ["{}", "```jsonl\n{}```\n"])
def test_ingest_reads_a_file_that_starts_with_large_buffers(saved):
    outcome = replace(WRONG, mismatches=(Mismatch(expected=bytes(1 << 20), actual=bytes(1 << 20)),) * 2)
    column = Column(ci_run("box"), [result("a.test", "box", "F", outcome=outcome)])
    Path("saved").write_text(saved.format(write("out", column)[0] + "\n"), "utf-8")
    assert not ingest(["saved"]).errors
    assert history("a").cells[0].result == column.results[0]
