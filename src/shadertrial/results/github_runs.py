"""Listing a GitHub repository's workflow runs, and finding the pull request that each tested."""

from collections.abc import Iterator
from datetime import datetime
from urllib.parse import quote, urlencode

from msgspec import Struct

from shadertrial.errors import Error
from shadertrial.results.github_client import Client
from shadertrial.results.readers.tables import utc_time

_PULL_REQUEST_EVENTS = ("pull_request", "pull_request_target", "pull_request_review", "pull_request_review_comment")


class Repository(Struct):
    id: int = 0
    full_name: str = ""
    private: bool = True


class Branch(Struct):
    repo: Repository | None = None
    ref: str = ""
    sha: str = ""


class PullRequest(Struct):
    number: int
    base: Branch | None = None
    head: Branch | None = None
    created_at: datetime | None = None
    closed_at: datetime | None = None

    def was_open(self, time: str) -> bool:
        opened, closed = (utc_time(each.isoformat()) if each else time for each in (self.created_at, self.closed_at))
        return opened <= time <= closed


class WorkflowRun(Struct):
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
    pull_requests: list[PullRequest] | None = None
    repository: Repository | None = None
    head_repository: Repository | None = None

    @property
    def created(self) -> str:
        return utc_time(self.created_at.isoformat())


class RunPage(Struct):
    workflow_runs: list[WorkflowRun]


class Runs:
    """The runs of one repository. Every listing has the newest first."""

    def __init__(self, repository: str, client: Client) -> None:
        self._repository, self._client = repository, client
        self._path = f"repos/{repository}/actions/runs"
        self._pulls_by_head: dict[str, list[PullRequest]] = {}

    def numbered(self, run_id: str) -> WorkflowRun:
        for run in self._client.pages(f"{self._path}/{quote(run_id, safe='')}", WorkflowRun):
            return run
        raise self._missing(f"run {run_id} in")

    def since(self, time: str, **filters: str) -> Iterator[WorkflowRun]:
        """With any filter, GitHub lists no more than 1,000 runs, so the time is checked here."""
        found = False
        for page in self._client.pages(f"{self._path}?{urlencode({'per_page': 100, **filters})}", RunPage):
            found = True
            recent = [run for run in page.workflow_runs if run.created >= time]
            yield from recent
            if len(recent) < len(page.workflow_runs):
                break
        if not found:
            raise self._missing("repository")

    def of_pull_request(self, number: int, since: str) -> list[WorkflowRun]:
        """The runs of a pull request. Only those on a branch of its name since it was opened need to be listed."""
        pull = next(self._client.pages(f"repos/{self._repository}/pulls/{number}", PullRequest), None)
        if not pull or not pull.head:
            raise self._missing(f"pull request {number} in")
        opened = utc_time(pull.created_at.isoformat()) if pull.created_at else ""
        # A fork's branch is often called `main`. The event keeps this repository's own runs of that name out.
        listed = {
            run.id: run
            for event in _PULL_REQUEST_EVENTS
            for run in self.since(max(since, opened), branch=pull.head.ref, event=event)
        }
        source = pull.head.repo
        own = (
            run
            for run in listed.values()
            if not (source and run.head_repository) or run.head_repository.full_name == source.full_name
            if self.pull_request_of(run) == number
        )
        return sorted(own, key=lambda run: (run.created, run.id), reverse=True)

    def pull_request_of(self, run: WorkflowRun) -> int | None:
        """The pull request that a run tested. GitHub's list includes other repositories' ones, and omits forks'."""
        if run.event not in _PULL_REQUEST_EVENTS:
            return None
        for pull in run.pull_requests or ():
            if not (pull.base and pull.base.repo and run.repository) or pull.base.repo.id == run.repository.id:
                return pull.number
        if not run.head_repository or not run.head_branch:
            return None
        pulls = self._pulls_from(f"{run.head_repository.full_name.partition('/')[0]}:{run.head_branch}")
        same_commit = [pull for pull in pulls if pull.head and pull.head.sha == run.head_sha]
        open_then = [pull for pull in pulls if pull.was_open(run.created)]
        return next((matching[0].number for matching in (same_commit, open_then, pulls) if len(matching) == 1), None)

    def _pulls_from(self, head: str) -> list[PullRequest]:
        """The pull requests from `OWNER:BRANCH`. GitHub is asked once for each."""
        if head not in self._pulls_by_head:
            path = f"repos/{self._repository}/pulls?{urlencode({'state': 'all', 'per_page': 100, 'head': head})}"
            self._pulls_by_head[head] = next(self._client.pages(path, list[PullRequest]), [])
        return self._pulls_by_head[head]

    def _missing(self, what: str) -> Error:
        return Error(f"GitHub has no {what} {self._repository}; a private one needs GITHUB_TOKEN")
