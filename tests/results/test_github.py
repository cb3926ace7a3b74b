"""Against servers on the loopback interface that behave as GitHub's documentation says."""

import re
import time
from datetime import UTC, datetime, timedelta
from urllib.parse import parse_qs, urlencode, urlsplit

import pytest

from shadertrial.api import Hints, ingest
from shadertrial.errors import Error
from shadertrial.results import github_client
from shadertrial.results.store import Store
from shadertrial.toolchain.settings import Settings
from tests.results.readers.samples import CHECKOUTS, COMPILER_COMMIT, LOG, SUITE_COMMIT, stamped, zipped
from tests.servers import Server
from tests.stores import latest_cells

TOKEN = "token-for-tests"
ARCHIVE = zipped({"0_Windows-VK-QC-Clang _ test.txt": stamped(CHECKOUTS + LOG)})


class GitHub:
    """The API, with pages of two runs, and the separate host that downloads come from."""

    def __init__(self, store):
        self.store, self.runs, self.logs, self.interruptions, self.notes, self.slept = store, [], {}, [], [], []
        self.pulls = [{"number": 31}]
        self.api = Server(self.answer)
        self.storage = Server(lambda path: (200, {}, self.logs.get(path[1:], {"workflow_runs": []})))

    def add(self, number, attempts=(ARCHIVE,), day="2026-03-01", **fields):
        run = {
            "id": number,
            "name": "Windows Vulkan QC Clang",
            "path": ".github/workflows/windows-qc-clang-vk.yaml",
            "created_at": f"{day}T00:00:{number:02}Z",
            "status": "completed",
            "conclusion": "failure",
            "event": "schedule",
            "run_attempt": len(attempts),
            "head_branch": "main",
            "head_sha": "f" * 40,
            "pull_requests": [],
            "repository": {"id": 1},
        } | fields
        self.runs = sorted([each for each in self.runs if each["id"] != number] + [run], key=lambda each: -each["id"])
        self.logs |= {f"{number}-{attempt}": archive for attempt, archive in enumerate(attempts, 1) if archive}

    def answer(self, path):
        if self.interruptions:
            return self.interruptions.pop(0)
        url = urlsplit(path)
        query = parse_qs(url.query)
        if url.path == "/repos/o/r/actions/runs":
            page = int(query.pop("page", [1])[0])
            filters = {"head_branch": query.get("branch"), "event": query.get("event")}
            runs = [run for run in self.runs if all(not value or [run[key]] == value for key, value in filters.items())]
            link = {"Link": f'<{self.api.url}{url.path}?{urlencode(query, doseq=True)}&page={page + 1}>; rel="next"'}
            return 200, link if 2 * page < len(runs) else {}, {"workflow_runs": runs[2 * page - 2 : 2 * page]}
        if url.path == "/repos/o/r/pulls":
            return 200, {}, self.pulls if query["head"] == ["fork:main"] else []
        if pull := next((pull for pull in self.pulls if url.path == f"/repos/o/r/pulls/{pull['number']}"), None):
            return 200, {}, pull
        if logs := re.fullmatch(r"/repos/o/r/actions/runs/(\d+)(?:/attempts/(\d+))?/logs", url.path):
            name = f"{logs[1]}-{logs[2] or 1}"
            return (302, {"Location": f"{self.storage.url}/{name}"}, b"") if name in self.logs else (410, {}, {})
        return 404, {}, {"message": "Not Found"}

    def sync(self, repository="o/r", since="", **hints):
        self.api.requests.clear()
        options = {"store": self.store, "settings": Settings(), "tell": self.notes.append}
        return ingest(github=repository, since=since, hints=Hints(**hints), **options)

    def synced(self, **options):
        return [(each.run.id, each.run.attempt) for each in self.sync(**options).runs]


@pytest.fixture
def github(tmp_path, monkeypatch):
    fake = GitHub(tmp_path / "results.db")
    for name, value in {"GITHUB_API_URL": fake.api.url, "GITHUB_TOKEN": TOKEN, "no_proxy": "127.0.0.1"}.items():
        monkeypatch.setenv(name, value)
    monkeypatch.setattr(github_client.time, "sleep", fake.slept.append)
    yield fake
    for server in (fake.api, fake.storage):
        server.shutdown()
        server.server_close()


def test_pages_attempts_and_expired_logs(github):
    for number, attempts in enumerate(
        [(None,), (ARCHIVE,), (ARCHIVE, ARCHIVE), (ARCHIVE,), (zipped({"0_lint.txt": "ok"}),)], 1
    ):
        github.add(number, attempts)
    done = github.sync()
    assert [(each.run.id, each.run.attempt) for each in done.runs] == [("4", 1), ("3", 1), ("3", 2), ("2", 1)]
    run = done.runs[0].run
    assert (run.configuration.name, run.started) == ("Windows Vulkan QC Clang", "2026-03-01T00:00:04Z")
    assert (run.branch, run.event, run.compiler_commit) == ("main", "schedule", COMPILER_COMMIT)
    assert not done.errors and "1 run(s) have expired" in github.notes[-1]


def test_a_later_sync_fetches_only_what_is_new(github):
    for number in (1, 2, 3, 4):
        github.add(number, day="2025-01-01")
    github.add(5)
    github.add(6, status="in_progress", conclusion=None)
    assert len(github.synced()) == 5
    github.add(5, (ARCHIVE, ARCHIVE))
    github.add(6)
    assert github.synced() == [("6", 1), ("5", 2)]
    assert github.synced() == [] and len(github.api.requests) == 2


def test_a_narrow_sync_does_not_hide_runs_from_a_full_one(github):
    github.add(1, day="2025-01-01")
    github.add(2, head_branch="topic", event="push")
    github.add(3)
    assert github.synced(since="2026-01-01T00:00:00Z", branch="main") == [("3", 1)]
    assert github.synced() == [("2", 1), ("1", 1)]


def test_pull_requests_are_not_mains_runs(github):
    job = zipped({"0_Exec-Tests-Extra (windows-qc, check-hlsl-clang-vk) _ test.txt": stamped(LOG)})
    matrix = {"name": "Execution Testing", "path": "pr-matrix.yaml", "event": "pull_request"}
    elsewhere = {"number": 7, "base": {"repo": {"id": 2}}}
    github.add(1, pull_requests=[elsewhere])
    github.add(2, (job,), pull_requests=[elsewhere, {"number": 30, "base": {"repo": {"id": 1}}}], **matrix)
    github.add(3, (job,), head_repository={"full_name": "fork/r"}, **matrix)
    assert [each.run.pull_request for each in github.sync().runs] == [31, 30, None]
    with Store(github.store) as store:
        assert [cell.run.id for cell in latest_cells(store)["Math/sum.test"]] == ["1"]


def test_one_pull_request_is_synced_without_walking_the_history(github):
    head = {"ref": "main", "sha": "e" * 40, "repo": {"full_name": "fork/r"}}
    github.pulls = [
        {"number": 31, "head": head, "created_at": "2026-03-01T00:00:00Z", "closed_at": "2026-03-02T00:00:00Z"},
        {"number": 40, "head": head, "created_at": "2026-03-03T00:00:00Z", "closed_at": None},
    ]
    fork = {"event": "pull_request", "head_repository": {"full_name": "fork/r"}}
    for number in range(1, 21):
        github.add(number, day="2026-02-01", **fork | {"head_repository": {"full_name": f"user{number}/r"}})
    for number in (21, 22):
        github.add(number, **fork)
    for number in range(23, 43):
        github.add(number)
    github.add(43, **fork | {"head_repository": {"full_name": "other/r"}})
    github.add(44, day="2026-03-04", **fork)
    assert github.synced(pull_request=31) == [("22", 1), ("21", 1)]
    assert sum("/pulls" in path for path, _ in github.api.requests) == 2
    assert github.synced(pull_request=31) == [] and len(github.api.requests) == 8
    assert github.synced(pull_request=40) == [("44", 1)]
    with pytest.raises(Error, match="no pull request 99"):
        github.sync(pull_request=99)


@pytest.mark.parametrize(("days", "private"), [(2, False), (100, False), (300, True)])
def test_deleted_logs_do_not_hide_older_runs(github, days, private):
    day = (datetime.now(UTC) - timedelta(days)).date()
    for number in range(1, 57):
        github.add(number, (ARCHIVE if number == 1 else None,), day, repository={"private": private})
    assert github.synced() == [("1", 1)]


def test_runs_older_than_any_retention_end_the_sync_unless_a_start_is_given(github):
    for number in range(1, 57):
        github.add(number, (ARCHIVE if number == 1 else None,), "2020-01-01")
    assert github.synced() == []
    assert sum(path.endswith("/logs") for path, _ in github.api.requests) == 50
    assert github.synced(since="2019-01-01T00:00:00Z") == [("1", 1)]


def job_log(name, text):
    return {f"0_Windows-VK-QC-Clang _ {name}.txt": stamped(f"Complete job name: Windows-VK-QC-Clang / {name}\n{text}")}


DOWNLOAD = "##[group]Run actions/download-artifact@v4\nwith:\n  repository: o/r\n  run-id: 17\n##[endgroup]\n"


def test_a_job_that_downloads_its_compiler_has_not_checked_it_out(github):
    github.add(1, (zipped(job_log("test", DOWNLOAD + CHECKOUTS + LOG)),))
    [run] = (each.run for each in github.sync().runs)
    assert (run.compiler_commit, run.suite_commit) == ("", SUITE_COMMIT)


def test_a_job_that_downloads_its_compiler_takes_the_commit_of_the_run_that_built_it(github):
    github.add(17, (zipped(job_log("build", CHECKOUTS.replace(COMPILER_COMMIT, "b" * 40))),))
    for number in (18, 19):
        github.add(number, (zipped(job_log("test", DOWNLOAD + CHECKOUTS + LOG)),))
    assert [(each.run.compiler_commit, each.run.suite_commit) for each in github.sync().runs] == [
        ("b" * 40, SUITE_COMMIT)
    ] * 2
    assert sum(path.endswith("/17/logs") for path, _ in github.api.requests) == 1


@pytest.mark.parametrize("synced_between", [False, True])
def test_a_rerun_of_the_test_job_keeps_the_commits_of_the_build_job(github, synced_between):
    test = job_log("test", DOWNLOAD + LOG)
    rebuild = job_log("build", CHECKOUTS.replace(COMPILER_COMMIT, "b" * 40))
    attempts = [zipped(jobs) for jobs in (job_log("build", CHECKOUTS) | test, test, rebuild | test)]
    if synced_between:
        github.add(1, attempts[:1])
        github.sync()
    github.add(1, attempts)
    commits = {each.run.attempt: each.run.compiler_commit for each in github.sync().runs}
    assert (commits[2], commits[3]) == (COMPILER_COMMIT, "b" * 40)


def test_the_token_stays_with_the_api(github):
    github.add(1)
    github.interruptions = [(200, {"Link": f'<{github.storage.url}/page>; rel="next"'}, {"workflow_runs": github.runs})]
    github.sync()
    assert {token for _, token in github.api.requests} == {f"Bearer {TOKEN}"}
    assert github.storage.requests == [("/1-1", None), ("/page", None)]


@pytest.mark.parametrize(
    ("status", "headers", "message", "seconds"),
    [
        (429, {"Retry-After": 30}, "", 30),
        (403, {"x-ratelimit-remaining": 0, "x-ratelimit-reset": 500}, "API rate limit exceeded", 500),
        (403, {}, "You have exceeded a secondary rate limit", 60),
        (502, {}, "", 0),
    ],
)
def test_it_waits_as_told(github, monkeypatch, status, headers, message, seconds):
    monkeypatch.setattr(github_client.time, "time", lambda: 0)
    github.add(1)
    github.interruptions = [(status, headers, {"message": message})]
    assert github.synced() == [("1", 1)]
    assert seconds <= max(github.slept) <= seconds + 1


def test_a_long_rate_limit_stops_the_sync_and_loses_nothing(github):
    github.add(1)
    github.add(2)
    spent = {"x-ratelimit-remaining": 0, "x-ratelimit-reset": int(time.time()) + 3000}
    github.interruptions = [
        (200, {}, {"workflow_runs": github.runs}),
        (302, {"Location": f"{github.storage.url}/2-1"} | spent, b""),
    ]
    with pytest.raises(Error, match="rate limit is spent"):
        github.sync()
    assert len(github.api.requests) == 2
    assert github.synced() == [("1", 1)]


def test_a_damaged_archive_is_fetched_again(github):
    github.add(1, (ARCHIVE[:-30],))
    assert "damaged" in str(github.sync().errors[0])
    github.add(1)
    assert github.synced() == [("1", 1)]


def test_refusals_are_explained_without_the_token(github):
    github.interruptions = [(401, {}, {"message": f"Bad credentials {TOKEN}"}), (200, {}, b"<html>")]
    with pytest.raises(Error, match=r"401 .*Bad credentials \*\*\*.*GITHUB_TOKEN"):
        github.sync()
    for repository, message in (
        ("o/r", "not what GitHub's API documents"),
        ("o/x", "no repository"),
        ("o/..", "OWNER/REPO"),
    ):
        with pytest.raises(Error, match=message):
            github.sync(repository)
