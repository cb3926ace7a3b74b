"""GitHub's REST API, as far as its documentation on paging, rate limits and redirects goes."""

import time
from collections.abc import Callable, Iterator, Mapping
from io import BytesIO
from typing import IO, Self, TypeVar

import httpx
import msgspec

from shadertrial import __version__
from shadertrial.errors import Error

DEFAULT_URL = "https://api.github.com"
MAX_WAIT = 15 * 60
"""The most seconds to wait for a rate limit. For a longer one the sync stops, and the next sync goes on."""
MAX_DOWNLOAD = 2 << 30
MAX_PAGE = 64 << 20

_TRIES = 5
_SECONDARY_WAIT = 60  # GitHub asks for at least a minute, and longer each time, when it gives no figure.
_GONE = (404, 410)

_Page = TypeVar("_Page")


class Client:
    """Makes one request at a time, as GitHub asks. The token goes only to the API's own scheme, host and port."""

    def __init__(self, environment: Mapping[str, str], tell: Callable[[str], None]) -> None:
        try:
            self.url = httpx.URL(f"{(environment.get('GITHUB_API_URL') or DEFAULT_URL).rstrip('/')}/")
        except httpx.InvalidURL as error:
            raise Error(f"GITHUB_API_URL is not a URL: {error}") from None
        self._token = (environment.get("GITHUB_TOKEN") or environment.get("GH_TOKEN") or "").strip()
        if not (self._token.isascii() and self._token.isprintable()):
            raise Error("the GitHub token has characters that no token has; check GITHUB_TOKEN and GH_TOKEN")
        self._tell = tell
        self._not_before = 0.0
        headers = {
            "Accept": "application/vnd.github+json",
            "X-GitHub-Api-Version": "2022-11-28",
            "User-Agent": f"shadertrial/{__version__}",
        }
        # On a redirect to another origin, httpx drops the Authorization header.
        self._http = httpx.Client(headers=headers, follow_redirects=True, timeout=60)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._http.close()

    def pages(self, path: str, type: type[_Page]) -> Iterator[_Page]:
        """Each page in turn, by the `Link` header. Nothing, if there is no such resource."""
        url: httpx.URL | None = self.url.join(path)
        seen = set()
        while url and url not in seen:
            seen.add(url)
            body = BytesIO()
            response = self._get(url, body, MAX_PAGE)
            if response is None:
                if len(seen) > 1:
                    raise Error(f"GitHub has no page {len(seen)} of {path}, though it linked to it; try again")
                return
            try:
                yield msgspec.json.decode(body.getvalue(), type=type)
                following = response.links.get("next", {}).get("url")
                url = response.url.join(following) if following else None
            except (msgspec.DecodeError, httpx.InvalidURL) as error:
                raise Error(f"the answer to {path} is not what GitHub's API documents: {error}") from None

    def download(self, path: str, file: IO[bytes]) -> bool:
        """Save a resource to a file. Returns False if it is gone, as logs are when they expire."""
        return self._get(self.url.join(path), file, MAX_DOWNLOAD) is not None

    def _get(self, url: httpx.URL, file: IO[bytes], limit: int) -> httpx.Response | None:
        headers = {"Authorization": f"Bearer {self._token}"} if self._token and self._is_api(url) else {}
        for attempt in range(_TRIES):
            self._wait()
            try:
                with self._http.stream("GET", url, headers=headers) as response:
                    _save(response, file, limit)
            except (httpx.HTTPError, httpx.InvalidURL) as error:
                problem, delay = f"cannot reach {url.host}: {error}", _backoff(attempt)
            else:
                self._not_before = max(map(_quota_renewal, (*response.history, response)))
                if response.is_success:
                    return response
                if response.status_code in _GONE:
                    return None
                problem, delay = self._refusal(response, file, attempt)
            self._not_before = max(self._not_before, time.time() + delay)
        raise Error(f"{self._redacted(problem)} ({_TRIES} tries); what was synced so far is kept")

    def _refusal(self, response: httpx.Response, body: IO[bytes], attempt: int) -> tuple[str, float]:
        """What went wrong and how long to wait, if trying again can help."""
        body.seek(0)
        text = " ".join(body.read(2000).decode(errors="replace").split())
        status, after = response.status_code, response.headers.get("retry-after", "")
        problem = f"{response.url.host} answered {status} {self._redacted(text)[:300]}".rstrip()
        if after.isdecimal() and len(after) < 10:
            return problem, int(after)
        if status in (403, 429) and _quota_renewal(response):
            return problem, 1
        if status == 429 or (status == 403 and "rate limit" in text.lower()):
            return problem, _SECONDARY_WAIT * 2**attempt
        # A download link lasts a minute, and asking again gives a new one.
        if status >= 500 or not self._is_api(response.url):
            return problem, _backoff(attempt)
        raise Error(f"{problem}; set GITHUB_TOKEN to a token that may read the repository's Actions")

    def _wait(self) -> None:
        seconds = self._not_before - time.time()
        if seconds > MAX_WAIT:
            advice = "" if self._token else ", or set GITHUB_TOKEN for a higher limit"
            raise Error(
                f"GitHub's rate limit is spent for {seconds / 60:.0f} minutes; what was synced so far is kept,"
                f" so run this again then{advice}"
            )
        if seconds > 2:
            self._tell(f"waiting {seconds:.0f} s before asking GitHub again")
        time.sleep(max(seconds, 0))

    def _is_api(self, url: httpx.URL) -> bool:
        return (url.scheme, url.host, url.port) == (self.url.scheme, self.url.host, self.url.port)

    def _redacted(self, text: str) -> str:
        return text.replace(self._token, "***") if self._token else text


def _save(response: httpx.Response, file: IO[bytes], limit: int) -> None:
    file.seek(0)
    file.truncate()
    for chunk in response.iter_bytes():
        file.write(chunk)
        if file.tell() > limit:
            raise Error(f"{response.url.host} sent more than {limit >> 20} MiB in one answer")


def _quota_renewal(response: httpx.Response) -> float:
    """When requests may go on, if this one used up the quota."""
    reset = response.headers.get("x-ratelimit-reset", "")
    spent = response.headers.get("x-ratelimit-remaining") == "0"
    return int(reset) + 1 if spent and reset.isdecimal() and len(reset) < 12 else 0


def _backoff(attempt: int) -> float:
    return 0.25 * 2.0**attempt
