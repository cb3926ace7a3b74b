"""Asking GitHub's releases and NuGet which archives Microsoft has published, and downloading them."""

import hashlib
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TypeVar

import httpx
import msgspec
from msgspec import Struct, field
from rich.console import Console
from rich.progress import BarColumn, DownloadColumn, Progress

from shadertrial import __version__
from shadertrial.errors import Error

GITHUB_VARIABLE, GITHUB_API = "SHADERTRIAL_GITHUB_API", "https://api.github.com"
NUGET_VARIABLE, NUGET_INDEX = "SHADERTRIAL_NUGET_INDEX", "https://api.nuget.org/v3/index.json"
MAX_ARCHIVE = 2 << 30
"""GitHub allows no larger file in a release."""

_DXC_RELEASES = "repos/microsoft/DirectXShaderCompiler/releases"
_PAGE_SIZE = 100
_Document = TypeVar("_Document")


class Archive(Struct, frozen=True):
    url: str
    digest: str | None
    """As `ALGORITHM:HEX`. GitHub has none for a file that was uploaded before June 2025."""


class Asset(Struct, frozen=True):
    name: str
    browser_download_url: str
    digest: str | None = None


class GitHubRelease(Struct, frozen=True):
    tag_name: str
    assets: list[Asset]
    prerelease: bool = False

    @property
    def version(self) -> str:
        return self.tag_name.removeprefix("v")

    def archive(self, name: str) -> Archive | None:
        """The asset whose whole name matches a regular expression."""
        asset = next((each for each in self.assets if re.fullmatch(name, each.name)), None)
        return Archive(asset.browser_download_url, asset.digest) if asset else None


class _Resource(Struct):
    url: str = field(name="@id")
    kind: str = field(name="@type")


class _ServiceIndex(Struct):
    resources: list[_Resource]


class _CatalogEntry(Struct, rename="camel"):
    url: str = field(name="@id")
    version: str
    package_hash: bytes = b""
    package_hash_algorithm: str = ""


class _RegistrationLeaf(Struct, rename="camel"):
    catalog_entry: _CatalogEntry
    package_content: str


class _RegistrationPage(Struct):
    url: str = field(name="@id")
    items: list[_RegistrationLeaf] | None = None
    """A long index leaves these out, and the page has to be fetched."""


class _RegistrationIndex(Struct):
    items: list[_RegistrationPage]


class NotPublishedError(Error):
    """The publisher has no such file."""


def dxc_release(version: str) -> GitHubRelease:
    """The release of that version, or for `latest` the newest that is not a preview."""
    try:
        return _ask_github(f"{_DXC_RELEASES}/{'latest' if version == 'latest' else f'tags/v{version}'}", GitHubRelease)
    except NotPublishedError:
        recent = ", ".join(each.version for each in dxc_releases()[:5])
        raise Error(f"Microsoft has no DXC release {version}; the most recent are {recent}") from None


def dxc_releases() -> list[GitHubRelease]:
    releases: list[GitHubRelease] = []
    while True:
        number = len(releases) // _PAGE_SIZE + 1
        page = _ask_github(f"{_DXC_RELEASES}?per_page={_PAGE_SIZE}&page={number}", list[GitHubRelease])
        releases += page
        if len(page) != _PAGE_SIZE:
            return releases


def nuget_package(name: str, version: str) -> Archive:
    """Follow NuGet's V3 API from the service index, through the package's registration, to its catalog entry."""
    index = os.environ.get(NUGET_VARIABLE) or NUGET_INDEX
    bases = (each.url for each in _ask(index, _ServiceIndex).resources if each.kind.startswith("RegistrationsBaseUrl"))
    if base := next(bases, None):
        for page in _ask(f"{base.rstrip('/')}/{name.lower()}/index.json", _RegistrationIndex).items:
            for leaf in page.items or _ask(page.url, _RegistrationPage).items or ():
                if leaf.catalog_entry.version == version:
                    entry = _ask(leaf.catalog_entry.url, _CatalogEntry)
                    digest = f"{entry.package_hash_algorithm.lower()}:{entry.package_hash.hex()}"
                    return Archive(leaf.package_content, digest if entry.package_hash else None)
    raise NotPublishedError(f"{index} has no {name} {version}")


def download(archive: Archive, path: Path) -> None:
    """Save an archive with a progress bar on standard error, and check it against its digest."""
    bar = Progress(BarColumn(), DownloadColumn(), console=Console(stderr=True), redirect_stdout=False)
    with _get(archive.url, {}) as response, path.open("wb") as file, bar:
        length = response.headers.get("content-length", "")
        task = bar.add_task("", total=int(length) if length.isdecimal() else None)
        for chunk in response.iter_bytes():
            file.write(chunk)
            bar.update(task, completed=file.tell())
            if file.tell() > MAX_ARCHIVE:
                raise Error(f"{archive.url} is larger than {MAX_ARCHIVE >> 20} MiB")
    if archive.digest:
        algorithm, _, published = archive.digest.partition(":")
        if algorithm not in ("sha256", "sha512"):
            raise Error(f"{archive.url} has a digest of an unknown kind, {algorithm}")
        with path.open("rb") as saved:
            if hashlib.file_digest(saved, algorithm).hexdigest() != published.lower():
                raise Error(f"{archive.url} does not match its publisher's digest, so nothing was installed: try again")


def _ask_github(path: str, type: type[_Document]) -> _Document:
    api = (os.environ.get(GITHUB_VARIABLE) or GITHUB_API).rstrip("/")
    headers = {"Accept": "application/vnd.github+json", "X-GitHub-Api-Version": "2022-11-28"}
    # A token raises the rate limit. It belongs to the server of GITHUB_API_URL, which may be a company's own.
    token = (os.environ.get("GITHUB_TOKEN") or os.environ.get("GH_TOKEN") or "").strip()
    if re.fullmatch(r"[!-~]+", token) and api == (os.environ.get("GITHUB_API_URL") or GITHUB_API).rstrip("/"):
        headers["Authorization"] = f"Bearer {token}"
    return _ask(f"{api}/{path}", type, headers)


def _ask(url: str, type: type[_Document], headers: dict[str, str] | None = None) -> _Document:
    with _get(url, headers or {}) as response:
        try:
            return msgspec.json.decode(response.read(), type=type)
        except (msgspec.DecodeError, UnicodeError) as error:
            raise Error(f"the answer from {url} is not what its API documents: {error}") from None


@contextmanager
def _get(url: str, headers: dict[str, str]) -> Iterator[httpx.Response]:
    headers = headers | {"User-Agent": f"shadertrial/{__version__}"}
    try:
        with httpx.stream("GET", url, headers=headers, follow_redirects=True, timeout=60) as response:
            if response.status_code == httpx.codes.NOT_FOUND:
                raise NotPublishedError(f"{url} does not exist")
            if not response.is_success:
                raise Error(f"{url} answered {response.status_code} {response.reason_phrase}: {_next_step(response)}")
            yield response
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        raise Error(f"could not fetch {url}: {error}; behind a proxy, set HTTPS_PROXY") from None


def _next_step(response: httpx.Response) -> str:
    if response.headers.get("x-ratelimit-remaining") == "0":
        return "the rate limit is spent; set GITHUB_TOKEN for a higher one, or try again in an hour"
    if response.status_code == httpx.codes.UNAUTHORIZED and "Authorization" in response.request.headers:
        return "renew or unset GITHUB_TOKEN and GH_TOKEN"
    return "try again later"
