"""How tests are run."""

from pathlib import Path

from msgspec import Struct

from shadertrial.devices.protocol import Layers
from shadertrial.toolchain.settings import Settings

DEFAULT_TIMEOUT = 300.0  # This is offload-test-suite's default.


class Options(Struct, frozen=True, kw_only=True):
    settings: Settings = Settings()
    """The user's settings, of which the runner reads the features and feature rules."""
    workers: int | None = None
    """How many commands run at once; by default one for each core."""
    timeout: float = DEFAULT_TIMEOUT
    """Seconds for one attempt at a test; 0 for no limit."""
    golden_images: Path | None = None
    layers: Layers = Layers(debug=True)
    cache: bool = True
    """Whether compiles are kept from one run to the next."""
    keep_temps: Path | None = None
    """A folder in which each test's temporary files stay."""
