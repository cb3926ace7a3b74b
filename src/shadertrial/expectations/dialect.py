"""Which of shadertrial's features a suite's own lit sets too. To lit any other is false, without a warning."""

import re
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec import Struct

from shadertrial.expectations.vocabulary import Role, role
from shadertrial.toolchain.settings import FILE_NAME

if TYPE_CHECKING:
    from shadertrial.suite.directives import Directives

_CONFIG_FILES = ("lit.cfg.py", "lit.cfg", "lit.site.cfg.py.in", "lit.site.cfg.in")
_NOT_IN_OFFLOAD_SUITE = re.compile(r"Reference|vkd3d|SwiftShader|(Clang|DXC|Lavapipe|driver)-\d.*|spirv|dxil-1-\d+")
_IN_EVERY_LLVM_SUITE = re.compile(r"system-\w+")
_SETTING = re.compile(r"\bconfig\.\w")  # A file without one only marks the root of a suite.
_OFFLOAD_TOOL = re.compile(r"%offloader|%dxc_target")


class Dialect(Struct, frozen=True):
    """The features that one suite's lit can set. The defaults describe offload-test-suite."""

    offload: bool = True
    """False for a suite like DXC's, whose lit knows of no device and of no other compiler."""
    named: frozenset[str] = frozenset()
    """The features that the suite's configuration adds by name."""

    def knows(self, feature: str) -> bool:
        if feature in self.named or _IN_EVERY_LLVM_SUITE.fullmatch(feature):
            return True
        return self.offload and role(feature) is not Role.OTHER and not _NOT_IN_OFFLOAD_SUITE.fullmatch(feature)


def dialect_of(test: Path, directives: "Directives") -> Dialect | None:
    """The dialect of the lit configuration nearest to a test. That file is read, and never run.

    A suite with only shadertrial's settings can use any feature, so the answer is None. Tests with neither
    are taken to be meant for offload-test-suite, apart from the features that they name already.
    """
    from shadertrial.suite.expressions import feature_names  # lit is slow to import, and `matrix` does without it.

    folders = test.absolute().parents
    for folder in folders:
        files = (folder / name for name in _CONFIG_FILES)
        config = "".join(file.read_text("utf-8", "replace") for file in files if file.is_file())
        if _SETTING.search(config):
            offload = any(_OFFLOAD_TOOL.search(text) for text in (config, *(line.text for line in directives.script)))
            return Dialect(offload, _named_features(config))
    if any((folder / FILE_NAME).is_file() for folder in folders):
        return None
    return Dialect(named=frozenset(name for each in directives.conditions for name in feature_names(each.expression)))


@cache
def _named_features(config: str) -> frozenset[str]:
    return frozenset(re.findall(r"""available_features\.add\(\s*["']([-+=.\w]+)["']""", config))
