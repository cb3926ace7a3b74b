"""Syncing a repository's workflow runs into the store."""

import re
import tempfile
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from urllib.parse import quote

from msgspec import Struct
from msgspec.structs import replace

from shadertrial.errors import Error
from shadertrial.results.github_client import Client
from shadertrial.results.intake import Intake
from shadertrial.results.readers.sections import Hints, repository_name
from shadertrial.results.readers.tables import utc_time

# A run can be re-run for 30 days and can last for 35, so nothing that is older than this at one sync changes later.
_SETTLED_AFTER = timedelta(days=35)
# Logs expire by age. After this many runs in a row without any, older ones have none either.
_EXPIRED_STREAK = 50
_LOGS_APPEAR_WITHIN = timedelta(days=1)
_RAN_NOTHING = ("skipped", "action_required", "startup_failure")


class _Repository(Struct):
    id: int = 0
    full_name: str = ""


class _Branch(Struct):
    repo: _Repository | None = None
    sha: str = ""


class _PullRequest(Struct):
    number: int
    base: _Branch | None = None
    head: _Branch | None = None


class _WorkflowRun(Struct):
    id: int
    created_at: datetime
    name: str | None = None
    path: str = ""
    status: str | None = None
    conclusion: str | None = None
    run_attempt: int = 1
    event: str = ""
    head_branch: str | None = None
    head_sha: str = ""
    html_url: str = ""
    pull_requests: list[_PullRequest] | None = None
    repository: _Repository | None = None
    head_repository: _Repository | None = None

    @property
    def created(self) -> str:
        return utc_time(self.created_at.isoformat())


class _RunPage(Struct):
    workflow_runs: list[_WorkflowRun]


class Sync:
    """Fetches the logs of a repository's runs. The hints `branch`, `pull_request` and `run_id` choose which."""

    def __init__(self, repository: str, client: Client, intake: Intake, hints: Hints) -> None:
        if not re.fullmatch(r"[\w-]+/(?!\.+$)[\w.-]+", repository, re.ASCII):
            raise Error(f"expected a repository as OWNER/REPO, not {repository!r}")
        self._repository, self._client, self._intake, self._hints = repository, client, intake, hints
        self._key = f"github {client.url.host}/{repository.lower()}"
        self._expired = self._streak = 0

    def run(self, since: str = "") -> None:
        """Sync the runs, newest first, so that a sync that is stopped early has those that matter most."""
        store, failures = self._intake.store, len(self._intake.errors)
        newest = None
        for run in self._runs(since or store.note(self._key) or ""):
            newest = newest or run.created_at
            if not self._hints.branch or run.head_branch == self._hints.branch:
                self._sync(run)
            if self._streak >= _EXPIRED_STREAK:
                break
        chosen = since or self._hints.branch or self._hints.run_id or self._hints.pull_request
        if newest and not chosen and len(self._intake.errors) == failures:
            settled = min(newest.replace(tzinfo=newest.tzinfo or UTC), datetime.now(UTC)) - _SETTLED_AFTER
            store.set_note(self._key, utc_time(settled.isoformat()))
        if self._expired:
            self._intake.tell(f"{self._repository}: the logs of {self._expired} run(s) have expired or were deleted")

    def _runs(self, since: str) -> Iterator[_WorkflowRun]:
        path = f"repos/{self._repository}/actions/runs"
        found = False
        if self._hints.run_id:
            for run in self._client.pages(f"{path}/{quote(self._hints.run_id, safe='')}", _WorkflowRun):
                found = True
                yield run
        else:
            # With any filter, GitHub lists no more than 1,000 runs, so the filtering is done here.
            for page in self._client.pages(f"{path}?per_page=100", _RunPage):
                found = True
                recent = [run for run in page.workflow_runs if run.created >= since]
                yield from recent
                if len(recent) < len(page.workflow_runs):
                    break
        if not found:
            missing = f"run {self._hints.run_id} in" if self._hints.run_id else "repository"
            raise Error(f"GitHub has no {missing} {self._repository}; a private one needs GITHUB_TOKEN")

    def _sync(self, run: _WorkflowRun) -> None:
        """Read each new, finished attempt of a run. It is marked as synced only once its results are stored."""
        key = f"{self._key}/{run.id}"
        finished = (
            run.run_attempt if run.status == "completed" and run.conclusion not in _RAN_NOTHING else run.run_attempt - 1
        )
        attempts = range(int(self._intake.store.note(key) or 0) + 1, finished + 1)
        if not attempts:
            return
        pull_request = self._pull_request(run)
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
        )
        for attempt in attempts:
            if not self._read(run, replace(hints, attempt=attempt)):
                return
            self._intake.store.set_note(key, str(attempt))

    def _read(self, run: _WorkflowRun, hints: Hints) -> bool:
        """Read the logs of one attempt. Returns False if a later sync should try it again."""
        path = f"repos/{self._repository}/actions/runs/{run.id}/attempts/{hints.attempt}/logs"
        with tempfile.TemporaryFile() as archive:
            if self._client.download(path, archive):
                self._streak = 0
                archive.seek(0)
                again = f" attempt {hints.attempt}" if hints.attempt > 1 else ""
                return self._intake.read_job_logs(archive, f"run {run.id}{again}", hints)
        self._expired += 1
        self._streak += 1
        return run.created < utc_time((datetime.now(UTC) - _LOGS_APPEAR_WITHIN).isoformat())

    def _workflow(self, run: _WorkflowRun) -> str:
        """The name of a run's workflow. A known file name is preferred, since a run can set any display name."""
        file = run.path.partition("@")[0].rpartition("/")[2]
        return file if self._intake.workflows.named(file) else run.name or file or "workflow"

    def _pull_request(self, run: _WorkflowRun) -> int | None:
        """The pull request that a run tested. GitHub's list includes other repositories' ones, and omits forks'."""
        if not run.event.startswith("pull_request"):
            return None
        for pull in run.pull_requests or ():
            if not (pull.base and pull.base.repo and run.repository) or pull.base.repo.id == run.repository.id:
                return pull.number
        if not run.head_repository or not run.head_branch:
            return None
        head = quote(f"{run.head_repository.full_name.partition('/')[0]}:{run.head_branch}", safe="")
        pulls = next(
            self._client.pages(f"repos/{self._repository}/pulls?state=all&head={head}", list[_PullRequest]), []
        )
        matching = [pull for pull in pulls if pull.head and pull.head.sha == run.head_sha] or pulls
        return matching[0].number if len(matching) == 1 else None
