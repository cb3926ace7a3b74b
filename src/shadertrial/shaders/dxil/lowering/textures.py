"""The DXIL operations that load, store, sample and gather texels."""

from collections.abc import Mapping

from shadertrial.shaders.dxil.ir import FLOATS, I32, VOID, Type, Value, vector
from shadertrial.shaders.dxil.lowering.emitter import Emitter, arguments, lowers
from shadertrial.shaders.dxil.lowering.resources import defined, give_texel, image_type, position, properties_of

_SAMPLES = ("", "Bias", "Level", "Grad", "Cmp", "CmpLevelZero", "CmpLevel", "CmpGrad", "CmpBias")
_OFFSET_BITS, _GATHER_OFFSET_BITS = 4, 6


def _position(emitter: Emitter, handle: Value, given: Mapping[str, Value]) -> int:
    return position(emitter, handle, [given[f"coord{axis}"] for axis in range(3)])


def _pair(emitter: Emitter, given: Mapping[str, Value], name: str) -> int:
    return emitter.gather(given[f"{name}0"].type, [defined(emitter, given[f"{name}{axis}"]) for axis in range(2)])


def _offset(emitter: Emitter, given: Mapping[str, Value], bits: int) -> int:
    """Only the low bits of a texel offset count, as a signed number (Direct3D 11.3, 22.4.4, and shader model 6.7)."""
    offset = _pair(emitter, given, "offset")
    return emitter.emit("OpBitFieldSExtract", vector(I32, 2), offset, emitter.constant(0), emitter.constant(bits))


def _combined(emitter: Emitter, texture: Value, sampler: Value) -> int:
    type = emitter.declare("OpTypeSampledImage", 0, [image_type(emitter, properties_of(emitter, texture))])
    return emitter.emit("OpSampledImage", type, texture, sampler)


def _emit(
    emitter: Emitter, name: str, type: Type, operands: list[Value | int], options: Mapping[str, list[int]]
) -> int:
    """Add an image instruction, with the mask that names its optional operands and then those operands."""
    optional = [id for ids in options.values() for id in ids]
    return emitter.emit(name, type, *operands, *optional, literals=[tuple(options)], at=len(operands))


@lowers("TextureLoad")
def load(emitter: Emitter, call: Value) -> None:
    given = arguments(call)
    level = defined(emitter, given["mipLevelOrSampleCount"])
    options = {"Lod": [level], "Offset": [_offset(emitter, given, _OFFSET_BITS)]}
    operands: list[Value | int] = [given["srv"], _position(emitter, given["srv"], given)]
    give_texel(emitter, call, _emit(emitter, "OpImageFetch", vector(call.type.parts[0], 4), operands, options))


@lowers("TextureStore")
def store(emitter: Emitter, call: Value) -> None:
    given = arguments(call)
    values = [given[f"value{index}"] for index in range(given["mask"].integer.bit_length())]
    at = _position(emitter, given["srv"], given)
    emitter.emit("OpImageWrite", VOID, given["srv"], at, emitter.gather(values[0].type, values))


@lowers(*(f"Sample{suffix}" for suffix in _SAMPLES))
def sample(emitter: Emitter, call: Value) -> None:
    given, options = arguments(call), dict[str, list[int]]()
    if "bias" in given:
        options["Bias"] = [emitter.id(given["bias"])]
    if level := given.get("LOD") or given.get("lod"):
        options["Lod"] = [emitter.id(level)]
    elif call.dx_op == "SampleCmpLevelZero":
        options["Lod"] = [emitter.constant(0, FLOATS[32])]
    elif "ddx0" in given:
        options["Grad"] = [_pair(emitter, given, "ddx"), _pair(emitter, given, "ddy")]
    is_implicit = not {"Lod", "Grad"} & options.keys()
    emitter.uses_quads |= is_implicit
    options["Offset"] = [_offset(emitter, given, _OFFSET_BITS)]
    if "clamp" in given:
        options["MinLod"] = [defined(emitter, given["clamp"])]
    operands: list[Value | int] = [
        _combined(emitter, given["srv"], given["sampler"]),
        _position(emitter, given["srv"], given),
    ]
    depth = [given["compareValue"]] if "compareValue" in given else []
    name = f"OpImageSample{'Dref' if depth else ''}{'Implicit' if is_implicit else 'Explicit'}Lod"
    give_texel(emitter, call, _emit(emitter, name, vector(call.type.parts[0], 4), [*operands, *depth], options))


@lowers("TextureGather", "TextureGatherCmp", "TextureGatherRaw")
def gather(emitter: Emitter, call: Value) -> None:
    given, type = arguments(call), vector(call.type.parts[0], 4)
    operands = [_combined(emitter, given["srv"], given["sampler"]), _position(emitter, given["srv"], given)]
    options = {"Offset": [_offset(emitter, given, _GATHER_OFFSET_BITS)]}

    def gathered(name: str, last: Value | int) -> int:
        return _emit(emitter, name, type, [*operands, last], options)

    if "compareValue" in given:
        texels = gathered("OpImageDrefGather", given["compareValue"])
        emitter.decorate(texels, "ComparedChannel", given["channel"].integer)
    else:
        texels = gathered("OpImageGather", given.get("channel", emitter.constant(0)))
    if type.scalar.size == 64:  # A raw texel of 64 bits is two channels of 32.
        high = emitter.emit(
            "OpShiftLeftLogical", type, gathered("OpImageGather", emitter.constant(1)), emitter.constant(32)
        )
        low = emitter.emit("OpBitwiseAnd", type, texels, emitter.constant(0xFFFFFFFF, type))
        texels = emitter.emit("OpBitwiseOr", type, high, low)
    give_texel(emitter, call, texels)


@lowers("CalculateLOD")
def level_of_detail(emitter: Emitter, call: Value) -> int:
    emitter.uses_quads, given = True, arguments(call)
    combined, at = _combined(emitter, given["handle"], given["sampler"]), _pair(emitter, given, "coord")
    levels = emitter.emit("CalculateLOD", vector(call.type, 2), combined, at)
    return emitter.component(call.type, levels, 0 if given["clamped"].integer else 1)
