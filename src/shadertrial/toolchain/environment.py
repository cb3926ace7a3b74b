"""The variables that tests, compilers and drivers get. The rest may be secrets, which a failure's log could show."""

import os
import re
import sys
from collections.abc import Sequence
from fnmatch import fnmatch
from types import SimpleNamespace

from lit.TestingConfig import TestingConfig

_NEEDED = {
    "the loaders of programs": r"LD_\w+|DYLD_\w+|GLIBC_TUNABLES|NIX_LD\w*|WINE\w*",
    "the desktop": r"LANG|LANGUAGE|LC_\w+|TZ|XDG_\w+|DISPLAY|WAYLAND_DISPLAY|XAUTHORITY",
    "compilers": r"CPATH|C_INCLUDE_PATH|CPLUS_INCLUDE_PATH|COMPILER_PATH|(CCC|CLANG|DXC|LLVM|SPIRV)_\w+",
    "Vulkan and its layers": r"VULKAN_SDK|VK_\w+|(DISABLE|ENABLE)_\w*LAYER\w*|NODEVICE_SELECT",
    "Mesa": r"(MESA|LIBGL|GALLIUM|GALLIVM|NIR)_\w+|DRI_PRIME",
    "Mesa's drivers": r"(LP|LVP|RADV|ACO|ANV|INTEL|NVK|NAK|TU|IR3|PAN|PANVK|V3D|DZN|VN)_\w+",
    "other drivers": r"(AMD|AMDVLK|__GLX?|__EGL|__NV|__VK|SWIFTSHADER)_\w+|CUDA_VISIBLE_DEVICES",
    "Direct3D and Metal": r"(D3D12|VKD3D|DXVK|MVK|MTL|METAL)_\w+|DEVELOPER_DIR|SDKROOT",
    "the suite, and shadertrial's workers": r"(OFFLOADTEST|SHADERTRIAL)_\w+|PYTHON\w+",
}
_NEEDED_ON_WINDOWS = (
    r"SYSTEMDRIVE|WINDIR|PLATFORM|OS|(LOCAL)?APPDATA|PROGRAMDATA|(COMMON)?PROGRAM(FILES|FILES\(X86\)|W6432)"
    r"|PROCESSOR_\w+|NUMBER_OF_PROCESSORS"
)
_IS_NEEDED = re.compile("|".join([*_NEEDED.values(), *([_NEEDED_ON_WINDOWS] if sys.platform == "win32" else [])]))
# A vendor's prefix is also on that vendor's credentials, as in INTEL_API_KEY.
_SOUNDS_SECRET = re.compile("TOKEN|SECRET|PASSW|CREDENTIAL|KEY|LICENSE|WEBHOOK|_AUTH|_PAT$")
_ADDRESS = re.compile(r"\w://")
"""No driver or compiler needs a web address, and one may hold a password."""
_OF_THE_CALLER = re.compile(r"_|(OLD)?PWD|(GITHUB|RUNNER)_\w+")
"""These paths are about the shell or the CI step that started us, and would mislead a test."""


def program_environment(named: Sequence[str] = ()) -> dict[str, str]:
    """What lit passes on, what drivers and compilers read, and the `named` variables, which may have wildcards.

    A variable that holds the path of a file or a folder is passed too: that is how a wrapper finds its compiler.
    """
    lit_config = SimpleNamespace(path=[], useValgrind=False, maxIndividualTestTime=0)
    from_lit: dict[str, str] = TestingConfig.fromdefaults(lit_config).environment
    if sys.platform == "win32":  # Names ignore case there, and `os.environ` has them in capitals.
        from_lit = {name.upper(): value for name, value in from_lit.items()}
    return from_lit | {name: value for name, value in os.environ.items() if _is_passed(name, value, named)}


def _is_passed(name: str, value: str, named: Sequence[str]) -> bool:
    if any(fnmatch(name, pattern) for pattern in named):
        return True
    if _SOUNDS_SECRET.search(name) or _OF_THE_CALLER.fullmatch(name) or _ADDRESS.search(value):
        return False
    is_path = os.path.isabs(value) and os.path.exists(value)  # noqa: PTH110, PTH117 (false for any name that is too long)
    return is_path or bool(_IS_NEEDED.fullmatch(name))
