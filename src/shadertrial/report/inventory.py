"""What `doctor` prints."""

import platform
import textwrap
from collections.abc import Iterator, Set

from shadertrial import __version__
from shadertrial.report.colour import BOLD, DIM, YELLOW, Paint
from shadertrial.runner.formats import FORMATS
from shadertrial.runner.inventory import Inventory

_WIDTH = 110


def describe_inventory(inventory: Inventory, paint: Paint, *, extensions: bool) -> Iterator[str]:
    """Vulkan's extensions are lit features too. They are only counted, unless `extensions` asks for their names."""

    def features(names: Set[str]) -> str:
        shown = sorted(name for name in names if extensions or not name.startswith("VK_"))
        text = " ".join(["features:", *shown])
        if hidden := len(names) - len(shown):
            text += f" and {hidden} Vulkan extensions (-v names them)"
        return paint(
            textwrap.fill(text, _WIDTH, initial_indent="    ", subsequent_indent="      ", break_on_hyphens=False), DIM
        )

    yield paint(f"shadertrial {__version__}, Python {platform.python_version()}, {platform.platform()}", BOLD)
    yield features(inventory.host_features)
    yield paint("\nCompilers", BOLD)
    for entry in inventory.compilers:
        if compiler := entry.compiler:
            yield paint(f"  {entry.spec}\n    {compiler.banner or compiler.family}\n    {compiler.path}")
            for api, name in FORMATS.items():
                if name in entry.lacks:
                    yield paint(f"    built without {name}, so it cannot run tests on {api}", YELLOW)
            yield features(entry.features)
        else:
            yield f"  {paint(entry.spec)}\n    {paint(entry.problem, YELLOW)}"
    yield paint("\nDevices", BOLD)
    for each in inventory.devices:
        if device := each.device:
            parts = filter(None, (device.description, device.api, device.driver_version))
            yield paint(f"  {each.spec}\n    {', '.join(parts)}")
            yield features(each.features)
        else:
            yield f"  {paint(each.spec)}\n    {paint(each.problem, YELLOW)}"
    yield paint("\nPinned lavapipe, Vulkan loader, validation layer and SPIR-V tools", BOLD)
    missing = "not installed: they are fetched when first needed, or by `shadertrial toolchain install`"
    yield f"  {paint(str(inventory.toolchain)) if inventory.toolchain else paint(missing, YELLOW)}"
    yield paint("\nFiles", BOLD)
    yield paint(f"  cache  {inventory.cache}\n  store  {inventory.store}")
