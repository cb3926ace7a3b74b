"""What a user asks `run` for."""

from collections.abc import Sequence
from pathlib import Path

from msgspec import Struct

from shadertrial.runner.selection import Filter
from shadertrial.toolchain.settings import Settings


class Request(Struct, frozen=True, kw_only=True):
    """The arguments of `api.run`, which describes them."""

    paths: Sequence[Path]
    compilers: Sequence[str] = ()
    devices: Sequence[str] = ()
    select: Filter = Filter()
    only_failed: bool = False
    features: Sequence[str] = ()
    golden_images: Path | None = None
    validation: bool = False
    workers: int | None = None
    timeout: float | None = None
    cache: bool = True
    keep_temps: Path | None = None
    store: Path | None = None
    record: bool = True
    settings: Settings | None = None
