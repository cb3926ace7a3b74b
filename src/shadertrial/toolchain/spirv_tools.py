"""SPIRV-Tools through its C interface (`libspirv.h`): assemble, disassemble and validate without a process."""

import ctypes
from collections.abc import Iterable
from ctypes import POINTER, byref, c_bool, c_char_p, c_int, c_size_t, c_uint32, c_void_p
from functools import cache
from pathlib import Path

from shadertrial.errors import Error
from shadertrial.toolchain.programs import find_spirv_tools

VALIDATOR_OPTIONS = {
    "allow-localsizeid": "AllowLocalSizeId",
    "allow-offset-texture-operand": "AllowOffsetTextureOperand",
    "allow-vulkan-32-bit-bitwise": "AllowVulkan32BitBitwise",
    "before-hlsl-legalization": "BeforeHlslLegalization",
    "relax-block-layout": "RelaxBlockLayout",
    "scalar-block-layout": "ScalarBlockLayout",
    "skip-block-layout": "SkipBlockLayout",
    "uniform-buffer-standard-layout": "UniformBufferStandardLayout",
    "workgroup-scalar-block-layout": "WorkgroupScalarBlockLayout",
}
"""The flags of `spirv-val`, and the setter in the library behind each."""

_NEWEST_ENVIRONMENT = "spv1.6"
_PRESERVE_NUMERIC_IDS = 1 << 1
_INDENT, _FRIENDLY_NAMES = 1 << 3, 1 << 6


class SpirvError(Error):
    """SPIRV-Tools refused its input."""


class _Span(ctypes.Structure):
    """`spv_text_t`, counted in bytes, and `spv_binary_t`, counted in words."""

    _fields_ = (("data", c_void_p), ("length", c_size_t))


class _Diagnostic(ctypes.Structure):
    _fields_ = (("line", c_size_t), ("column", c_size_t), ("index", c_size_t), ("error", c_char_p))


class SpirvTools:
    """One copy of the library. Its methods may be called from several threads."""

    def __init__(self, path: Path) -> None:
        try:
            self._library = ctypes.CDLL(str(path))
        except OSError as error:
            raise Error(f"cannot load SPIRV-Tools: {error}") from None
        self._library.spvContextCreate.restype = c_void_p
        self._library.spvValidatorOptionsCreate.restype = c_void_p
        self._library.spvParseTargetEnv.restype = c_bool
        self._contexts: dict[str, c_void_p] = {}

    def assemble(self, text: str, environment: str = _NEWEST_ENVIRONMENT) -> bytes:
        """Like `spirv-as --preserve-numeric-ids --target-env ENVIRONMENT`."""
        source, binary = text.encode(), POINTER(_Span)()
        options = c_uint32(_PRESERVE_NUMERIC_IDS)
        self._call("spvTextToBinaryWithOptions", environment, source, c_size_t(len(source)), options, byref(binary))
        module = ctypes.string_at(binary[0].data, 4 * binary[0].length)
        self._library.spvBinaryDestroy(binary)
        return module

    def disassemble(self, module: bytes, *, raw_ids: bool = False) -> str:
        """Like `spirv-dis`."""
        text = POINTER(_Span)()
        options = c_uint32(_INDENT if raw_ids else _INDENT | _FRIENDLY_NAMES)
        self._call("spvBinaryToText", _NEWEST_ENVIRONMENT, module, c_size_t(_word_count(module)), options, byref(text))
        listing = ctypes.string_at(text[0].data, text[0].length)
        self._library.spvTextDestroy(text)
        return listing.decode(errors="replace")

    def validate(self, module: bytes, environment: str = "vulkan1.3", options: Iterable[str] = ()) -> str | None:
        """Return the error that `spirv-val` would report, or None. The options are keys of `VALIDATOR_OPTIONS`."""
        self._context(environment)
        settings = c_void_p(self._library.spvValidatorOptionsCreate())
        try:
            for option in options:
                getattr(self._library, f"spvValidatorOptionsSet{VALIDATOR_OPTIONS[option]}")(settings, c_bool(True))
            binary = _Span(ctypes.cast(c_char_p(module), c_void_p), _word_count(module))
            self._call("spvValidateWithOptions", environment, settings, byref(binary))
        except SpirvError as error:
            return str(error)
        finally:
            self._library.spvValidatorOptionsDestroy(settings)
        return None

    def _context(self, environment: str) -> c_void_p:
        if environment not in self._contexts:
            number = c_int()
            if not self._library.spvParseTargetEnv(environment.encode(), byref(number)):
                raise Error(f"SPIRV-Tools knows no target environment {environment!r}")
            self._contexts[environment] = c_void_p(self._library.spvContextCreate(number))
        return self._contexts[environment]

    def _call(self, function: str, environment: str, *arguments: object) -> None:
        diagnostic = POINTER(_Diagnostic)()
        status = getattr(self._library, function)(self._context(environment), *arguments, byref(diagnostic))
        message = diagnostic[0].error.decode(errors="replace").strip() if diagnostic else f"{function} gave {status}"
        self._library.spvDiagnosticDestroy(diagnostic)
        if status:
            raise SpirvError(message)


def _word_count(module: bytes) -> int:
    if len(module) % 4:
        raise SpirvError(f"a module is made of 4-byte words, and this one has {len(module)} bytes")
    return len(module) // 4


@cache
def load(path: Path | None = None) -> SpirvTools:
    """The library at `path`, by default the one that `find_spirv_tools` gives."""
    return SpirvTools(path or find_spirv_tools())
