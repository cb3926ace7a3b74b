"""What the cases are given."""

from dataclasses import dataclass
from pathlib import Path

from benchmarks.peer import Peer


@dataclass(frozen=True)
class Inputs:
    corpus: Path
    peer: Peer | None
    drivers: list[Path]
    """Vulkan manifests. A case on one driver takes the first."""
    workers: int
    scratch: Path
    """For inputs that a case generates."""

    @property
    def tests(self) -> Path:
        return self.corpus / "offload-suite" / "test"

    @property
    def golden_images(self) -> Path:
        return self.corpus / "golden-images"
