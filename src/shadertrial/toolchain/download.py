"""The process that downloads and unpacks conda packages. If it fails, it prints the cause."""

import asyncio
import os
import sys
from collections.abc import Sequence
from pathlib import Path

import rattler
from rich.console import Console
from rich.progress import BarColumn, DownloadColumn, Progress, TextColumn


async def _fetch(channel: str, packages: Sequence[str], work: Path, prefix: Path) -> None:
    columns = TextColumn("{task.description}"), BarColumn(), DownloadColumn()
    with Progress(*columns, console=Console(stderr=True), redirect_stdout=False) as progress:
        task = progress.add_task("Resolving", total=None)
        records = await rattler.solve(
            [channel],
            packages,
            gateway=rattler.Gateway(cache_dir=work / "index"),
            virtual_packages=rattler.VirtualPackage.detect(),
        )
        progress.update(task, description="Downloading", total=sum(record.size or 0 for record in records))
        received: dict[int, int] = {}

        class Reporter(rattler.InstallerReporter):
            def on_populate_cache_start(self, operation: int, package_name: str) -> int:
                return operation

            def on_download_start(self, cache_entry: int) -> int:
                return cache_entry

            def on_download_progress(self, download_idx: int, done: int, total: int | None) -> None:
                received[download_idx] = done
                progress.update(task, completed=sum(received.values()))

        # Packages embed their prefix, in the driver's manifest for one, so they are told the final place.
        await rattler.install(
            records,
            work / "prefix",
            work / "packages",
            reporter=Reporter(),  # type: ignore[abstract]  # The other methods have defaults, which do nothing.
            alternative_target_prefix=prefix,
        )


def main(channel: str, work: str, prefix: str, *packages: str) -> int:
    try:
        asyncio.run(_fetch(channel, packages, Path(work), Path(prefix)))
    except KeyboardInterrupt:
        return 1
    except Exception as error:  # rattler's exceptions have no common base.
        print(str(error).strip().partition("\n")[0] or type(error).__name__)
        return 1
    return 0


if __name__ == "__main__":
    status = main(*sys.argv[1:])
    sys.stdout.flush()
    # rattler's threads outlive the work, and one that calls Python while it shuts down aborts the process.
    os._exit(status)
