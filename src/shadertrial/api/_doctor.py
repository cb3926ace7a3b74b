"""`shadertrial doctor`."""

from collections.abc import Sequence

from shadertrial.runner.inventory import Inventory, take_inventory
from shadertrial.toolchain.settings import Settings, load_settings


def doctor(
    *, compilers: Sequence[str] = (), devices: Sequence[str] = (), settings: Settings | None = None
) -> Inventory:
    """Look for these compilers and devices or, by default, for all the usual ones. Nothing is fetched."""
    return take_inventory(compilers, devices, settings or load_settings())
