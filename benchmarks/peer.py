"""The peer: lit with offload-test-suite's own configuration and C++ tools."""

import sys
from dataclasses import dataclass
from pathlib import Path

# What CMake would write for a Vulkan build.
_OFFLOAD_SITE = """
import os, platform, lit.llvm
config.offloadtest_obj_root = {output!r}
config.offloadtest_tools_dir = config.llvm_tools_dir = {tools!r}
config.offloadtest_dxc = os.path.join({tools!r}, "dxc")
config.offloadtest_dxc_dir = ""
config.offloadtest_test_clang = {clang}
config.offloadtest_suite = "vk"
config.offloadtest_os = platform.system()
config.offloadtest_enable_vulkan = config.offloadtest_enable_debug = True
config.offloadtest_enable_d3d12 = config.offloadtest_enable_metal = False
config.offloadtest_test_warp = config.offloadtest_enable_validation = False
config.goldenimage_dir = {golden_images!r}
of_drivers = ("MESA_", "__GL_", "__EGL_")
config.environment.update((name, value) for name, value in os.environ.items() if name.startswith(of_drivers))
lit.llvm.initialize(lit_config, config)
lit_config.load_config(config, {configuration!r})
config.test_source_root = {tests!r}
"""

_DXC_SITE = """
import os, lit.formats
config.name = "DXC"
config.test_format = lit.formats.ShTest()
config.suffixes = [".hlsl"]
config.test_source_root = {tests!r}
config.test_exec_root = {output!r}
config.substitutions.append(("%dxc", os.path.join({tools!r}, "dxc")))
config.environment["PATH"] = {tools!r} + os.pathsep + config.environment["PATH"]
"""


@dataclass(frozen=True)
class Peer:
    checkout: Path
    """Of llvm/offload-test-suite."""
    tools: Path
    """The folder with offloader, api-query, imgdiff, dxc, clang-dxc, FileCheck, split-file, not and obj2yaml."""

    def offload_suite(self, tests: Path, golden_images: Path, compiler: str, output: Path) -> Path:
        """Configure a build folder, which lit takes in place of the tests."""
        site = _OFFLOAD_SITE.format(
            output=str(output),
            tools=str(self.tools),
            clang=compiler == "clang",
            golden_images=str(golden_images),
            configuration=str(self.checkout / "test" / "lit.cfg.py"),
            tests=str(tests),
        )
        return _write_site(output, site)

    def dxc_suite(self, tests: Path, output: Path) -> Path:
        return _write_site(output, _DXC_SITE.format(tests=str(tests), output=str(output), tools=str(self.tools)))


def lit(*arguments: str | Path) -> list[str]:
    return [sys.executable, "-c", "from lit.main import main; main()", *map(str, arguments)]


def _write_site(folder: Path, text: str) -> Path:
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "lit.site.cfg.py").write_text(text, encoding="utf-8")
    return folder
