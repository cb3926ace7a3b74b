"""Where a fault is filed."""

from msgspec import Struct

from shadertrial.expectations.failure_groups import Fault
from shadertrial.records import Blame


class Tracker(Struct, frozen=True):
    name: str
    url: str = ""


SUITE = Tracker("llvm/offload-test-suite", "https://github.com/llvm/offload-test-suite/issues")

_COMPILERS = {
    "Clang": Tracker("llvm/llvm-project", "https://github.com/llvm/llvm-project/issues"),
    "DXC": Tracker("microsoft/DirectXShaderCompiler", "https://github.com/microsoft/DirectXShaderCompiler/issues"),
}
_DRIVERS = {
    "Lavapipe": Tracker("Mesa", "https://gitlab.freedesktop.org/mesa/mesa/-/issues"),
    "KosmicKrisp": Tracker("Mesa", "https://gitlab.freedesktop.org/mesa/mesa/-/issues"),
    "MoltenVK": Tracker("KhronosGroup/MoltenVK", "https://github.com/KhronosGroup/MoltenVK/issues"),
    "SwiftShader": Tracker("SwiftShader", "https://g.co/swiftshaderbugs"),
}
# The suite's maintainers keep the faults of closed drivers in their own tracker, and pass them on to the vendor.
_CLOSED_DRIVER = Tracker(f"{SUITE.name}, labelled driver-bug", SUITE.url)


def choose_tracker(fault: Fault, blame: Blame) -> Tracker:
    """The issue tracker of whoever is blamed, or that of the test's own project if nobody is."""
    runs = [cell.run for cell in fault.cells]
    shared = frozenset.intersection(*(run.configuration.features for run in runs))
    compiler = next((tracker for feature, tracker in _COMPILERS.items() if feature in shared), None)
    if blame is Blame.COMPILER and compiler:
        return compiler
    if blame is Blame.DRIVER:
        return next((tracker for feature, tracker in _DRIVERS.items() if feature in shared), _CLOSED_DRIVER)
    if blame is Blame.HARNESS and all(run.origin == "local" for run in runs):
        return Tracker("shadertrial's own tracker")
    # Of the suites that lit runs here, only DXC's own has tests that end in .hlsl.
    return _COMPILERS["DXC"] if fault.test.endswith(".hlsl") else SUITE
