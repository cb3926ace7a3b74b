"""Syncing a repository's workflow runs into the store."""

import re
import tempfile
from collections.abc import Iterable
from datetime import UTC, datetime, timedelta

import msgspec
from msgspec.structs import replace

from shadertrial.errors import Error
from shadertrial.results.github_client import Client
from shadertrial.results.github_runs import Runs, WorkflowRun
from shadertrial.results.intake import Intake
from shadertrial.results.readers.sections import COMPILER_REPOSITORIES, Hints, JobCommits, repository_name
from shadertrial.results.readers.tables import utc_time

# A run can be re-run for 30 days and can last for 35, so nothing that is older than this at one sync changes later.
_SETTLED_AFTER = timedelta(days=35)
# GitHub keeps a public repository's logs for at most 90 days, and a private one's for 400. A younger run without logs
# says nothing of older ones, as logs can be deleted. After this many older ones in a row, the rest have none either.
_EXPIRED_STREAK = 50
_PUBLIC_RETENTION, _PRIVATE_RETENTION = timedelta(days=90), timedelta(days=400)
_LOGS_APPEAR_WITHIN = timedelta(days=1)
_RAN_NOTHING = ("skipped", "action_required", "startup_failure")


class Sync:
    """Fetches the logs of a repository's runs. The hints `branch`, `pull_request` and `run_id` choose which."""

    def __init__(self, repository: str, client: Client, intake: Intake, hints: Hints) -> None:
        if not re.fullmatch(r"[\w-]+/(?!\.+$)[\w.-]+", repository, re.ASCII):
            raise Error(f"expected a repository as OWNER/REPO, not {repository!r}")
        self._repository, self._client, self._intake, self._hints = repository, client, intake, hints
        self._key = f"github {client.url.host}/{repository.lower()}"
        self._runs = Runs(repository, client)
        self._expired = self._streak = 0

    def run(self, since: str = "") -> None:
        """Sync the runs, newest first, so that a sync that is stopped early has those that matter most."""
        store, failures = self._intake.store, len(self._intake.errors)
        newest = None
        for run in self._listed(since or store.note(self._key) or ""):
            newest = newest or run.created_at
            if not self._hints.branch or run.head_branch == self._hints.branch:
                self._sync(run)
            if self._streak >= _EXPIRED_STREAK and not since:
                break
        chosen = since or self._hints.branch or self._hints.run_id or self._hints.pull_request
        if newest and not chosen and len(self._intake.errors) == failures:
            settled = min(newest.replace(tzinfo=newest.tzinfo or UTC), datetime.now(UTC)) - _SETTLED_AFTER
            store.set_note(self._key, utc_time(settled.isoformat()))
        if self._expired:
            self._intake.tell(f"{self._repository}: the logs of {self._expired} run(s) have expired or were deleted")

    def _listed(self, since: str) -> Iterable[WorkflowRun]:
        if self._hints.run_id:
            return [self._runs.numbered(self._hints.run_id)]
        if self._hints.pull_request:
            return self._runs.of_pull_request(self._hints.pull_request, since)
        return self._runs.since(since)

    def _sync(self, run: WorkflowRun) -> None:
        """Read each new, finished attempt of a run. It is marked as synced only once its results are stored."""
        key = f"{self._key}/{run.id}"
        finished = (
            run.run_attempt if run.status == "completed" and run.conclusion not in _RAN_NOTHING else run.run_attempt - 1
        )
        attempts = range(int(self._intake.store.note(key) or 0) + 1, finished + 1)
        if not attempts:
            return
        pull_request = self._runs.pull_request_of(run)
        if self._hints.pull_request not in (None, pull_request):
            return
        hints = replace(
            self._hints,
            run_id=str(run.id),
            workflow=self._workflow(run),
            started=run.created,  # Of the first attempt: a re-run tests old commits, and does not make them the latest.
            branch=run.head_branch or "",
            event=run.event,
            pull_request=pull_request,
            url=run.html_url,
            commits={repository_name(self._repository): run.head_sha},
            built_by=self._built_by,
        )
        # The archive of a re-run has only the jobs that ran again, so those that built the compiler may not be in it.
        commits = msgspec.json.decode(self._intake.store.note(f"{key}/commits") or "{}", type=JobCommits)
        for attempt in attempts:
            if not self._read(run, replace(hints, attempt=attempt), commits):
                return
            kept = {f"{key}/commits": msgspec.json.encode(commits).decode()} if any(commits.values()) else {}
            self._intake.store.set_notes({key: str(attempt), **kept})

    def _read(self, run: WorkflowRun, hints: Hints, commits: JobCommits) -> bool:
        """Read the logs of one attempt. Returns False if a later sync should try it again."""
        path = f"repos/{self._repository}/actions/runs/{run.id}/attempts/{hints.attempt}/logs"
        with tempfile.TemporaryFile() as archive:
            if self._client.download(path, archive):
                self._streak = 0
                archive.seek(0)
                again = f" attempt {hints.attempt}" if hints.attempt > 1 else ""
                return self._intake.read_job_logs(archive, f"run {run.id}{again}", hints, commits)
        self._expired += 1
        retention = _PUBLIC_RETENTION if run.repository and not run.repository.private else _PRIVATE_RETENTION
        if hints.attempt == run.run_attempt and _is_older(run, retention + _SETTLED_AFTER):
            self._streak += 1
        return _is_older(run, _LOGS_APPEAR_WITHIN)

    def _built_by(self, run_id: str) -> dict[str, str]:
        """The commits of the compilers that a run checked out, for the jobs that download its build."""
        key, store = f"{self._key}/{run_id}/built", self._intake.store
        if (known := store.note(key)) is not None:
            return msgspec.json.decode(known, type=dict[str, str])
        jobs: JobCommits = {}
        with tempfile.TemporaryFile() as archive:
            if self._client.download(f"repos/{self._repository}/actions/runs/{run_id}/logs", archive):
                archive.seek(0)
                self._intake.read_commits(archive, f"run {run_id}", jobs)
        built = {}
        for repository in COMPILER_REPOSITORIES.values():
            # If its jobs built different commits, nothing says which of them was downloaded.
            if len(commits := {each[repository] for each in jobs.values() if repository in each}) == 1:
                built[repository] = commits.pop()
        store.set_note(key, msgspec.json.encode(built).decode())
        return built

    def _workflow(self, run: WorkflowRun) -> str:
        """The name of a run's workflow. A known file name is preferred, since a run can set any display name."""
        file = run.path.partition("@")[0].rpartition("/")[2]
        return file if self._intake.workflows.named(file) else run.name or file or "workflow"


def _is_older(run: WorkflowRun, age: timedelta) -> bool:
    return run.created < utc_time((datetime.now(UTC) - age).isoformat())
