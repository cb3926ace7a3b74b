"""Each operation on seeded random operands, against lavapipe."""

import zlib
from fractions import Fraction

import numpy as np
import pytest

from shadertrial.devices.reference.choices import Choices
from shadertrial.devices.reference.findings import examine
from shadertrial.devices.reference.program import Program
from tests.devices.reference.kernels import assembly, buffer, contents, count_of, dtype_of, pipeline

LANES = 64


def anything(random, dtype, shape):
    if dtype.kind == "f":
        return random.uniform(-4, 4, shape).astype(dtype)
    limits = np.iinfo(dtype)
    edges = random.choice(np.array([0, 1, 2, limits.min, limits.max, limits.max - 1], dtype), shape)
    values = random.integers(limits.min, limits.max, shape, dtype, endpoint=True)
    return np.where(random.random(shape) < 0.3, edges, values >> random.integers(0, limits.bits, shape, dtype))


def between(low, high):
    return lambda random, dtype, shape: random.uniform(low, high, shape).astype(dtype)


def below_width(random, dtype, shape):
    return random.integers(0, 8 * dtype.itemsize, shape).astype(dtype)


def quarters(random, dtype, shape):
    return (random.integers(-12, 12, shape) / 4).astype(dtype)


class Batch:
    """Many instructions in one module, since lavapipe takes longer to compile one than to run it."""

    def __init__(self, seed):
        self.random = np.random.default_rng(zlib.crc32(seed.encode()))
        self.columns, self.results, self.lines, self.declarations = {}, [], [], []

    def _column(self, type, values):
        """The id of a pointer to this invocation's element of a new column in the buffer of that type."""
        columns = self.columns.setdefault(type, [])
        n, name = list(self.columns).index(type), f"%at{len(self.lines)}"
        self.declarations.append(f"{name}_start = OpConstant %u32 {len(columns) * LANES}")
        self.lines.append(f"{name}_i = OpIAdd %u32 %i {name}_start {name} = OpAccessChain %to{n} %b{n} %c0 {name}_i")
        columns.append(values)
        return name

    def operand(self, type, domain=anything):
        pointer = self._column(type, domain(self.random, dtype_of(type), (LANES, count_of(type))))
        self.lines.append(f"{pointer}_value = OpLoad %{type} {pointer}")
        return f"{pointer}_value"

    def value(self, name, type, *operands):
        id, start = (
            f"%v{len(self.lines)}",
            f"{name} %{type}" if name.startswith("Op") else f"OpExtInst %{type} %glsl {name}",
        )
        self.lines.append(f"{id} = {start} {' '.join(map(str, operands))}")
        return id

    def add(self, name, type, *operands, tolerance=0):
        """An operand is an id, a type, or a type and a domain."""
        ids = [
            self.operand(*each) if isinstance(each, tuple) else self.operand(each) if each[0] in "iuf" else each
            for each in operands
        ]
        value = self.value(name, type, *ids)
        if type == "bool":
            type, value = "u32", self.value("OpSelect", "u32", value, "%c1", "%c0")
        self.lines.append(f"OpStore {self._column(type, np.zeros((LANES, count_of(type)), dtype_of(type)))} {value}")
        self.results.append((f"{name} {operands}", type, len(self.columns[type]) - 1, tolerance))

    def compare(self, assemble, driver, header=""):
        types = list(self.columns)
        text = assembly(
            "\n".join(self.lines), types, threads=LANES, header=header, declarations="\n".join(self.declarations)
        )
        module, work = assemble(text), pipeline(*(buffer(type, np.array(self.columns[type])) for type in types))
        ours, theirs = examine(Program(work, module), Choices(wave_size=driver.wave_size)), driver.run(work, module)
        assert [finding for finding in ours.findings if finding.undefined] == []
        for name, type, column, tolerance in self.results:
            got, wanted = (
                contents(side, type, dtype_of(type)).reshape(len(self.columns[type]), -1)[column]
                for side in (ours, theirs)
            )
            if tolerance:
                np.testing.assert_allclose(got, wanted, rtol=tolerance, atol=tolerance, err_msg=name)
            else:
                np.testing.assert_array_equal(got, wanted, err_msg=name)


@pytest.mark.parametrize("width", [8, 16, 32, 64])
def test_integers(assemble, driver, width):
    batch, i, u = Batch(f"integers {width}"), f"i{width}", f"u{width}"
    for name in [
        "OpIAdd",
        "OpISub",
        "OpIMul",
        "OpBitwiseAnd",
        "OpBitwiseOr",
        "OpBitwiseXor",
        "SMin",
        "SMax",
        "UMin",
        "UMax",
    ]:
        batch.add(name, f"{i}x2", f"{i}x2", f"{u}x2")
    for name in ("OpSNegate", "OpNot", "SAbs", "SSign"):
        batch.add(name, i, i)
    for sign in "SU":
        for comparison in ("LessThan", "LessThanEqual", "GreaterThan", "GreaterThanEqual"):
            batch.add(f"Op{sign}{comparison}", "bool", i, u)
        for other in {8, 16, 32, 64} - {width}:
            batch.add(f"Op{sign}Convert", f"u{other}", i)
        batch.add(f"{sign}Clamp", i, i, (i, between(0, 20)), (i, between(20, 100)))
        batch.add(f"OpConvert{sign}ToF", "f32", i)
        batch.add(f"OpConvert{sign}ToF", "f64", u)
    for name in ("OpShiftLeftLogical", "OpShiftRightLogical", "OpShiftRightArithmetic"):
        batch.add(name, i, u, (i, below_width))
    batch.add("OpIEqual", "bool", i, u)
    batch.add("OpINotEqual", "bool", i, u)
    batch.add("OpUDiv", u, u, (u, between(1, 100)))
    batch.add("OpUMod", u, u, (u, between(1, 100)))
    batch.add("OpSDiv", i, i, (i, between(1, 100)))
    batch.add("OpSDiv", i, i, (i, between(-100, -2)))
    batch.add("OpSRem", i, (i, between(0, 127)), (i, between(1, 20)))
    batch.add("OpSMod", i, (i, between(0, 127)), (i, between(1, 20)))
    batch.declarations.append(f"%pair = OpTypeStruct %{u} %{u}")
    for name in ("OpIAddCarry", "OpISubBorrow", *(("OpUMulExtended", "OpSMulExtended") if width == 32 else ())):
        pair = batch.value(name, "pair", batch.operand(u), batch.operand(u))
        batch.add("OpCompositeExtract", u, pair, "0")
        batch.add("OpCompositeExtract", u, pair, "1")
    batch.compare(assemble, driver)


def test_bits_and_packing(assemble, driver):
    batch, small = Batch("bits"), ("u32", between(0, 17))
    for name in ("OpBitCount", "OpBitReverse", "FindILsb", "FindSMsb", "FindUMsb"):
        batch.add(name, "i32x4", "i32x4")
    batch.add("OpBitFieldInsert", "u32x2", "u32x2", "u32x2", small, small)
    batch.add("OpBitFieldSExtract", "i32x2", "i32x2", small, small)
    batch.add("OpBitFieldUExtract", "u32", "u32", small, small)
    for narrow, wide in (("u8x4", "u32"), ("i16x4", "u32x2"), ("u32x2", "i64"), ("u16x4", "u64")):
        batch.add("OpBitcast", wide, narrow)
        batch.add("OpBitcast", narrow, wide)
    batch.add("OpBitcast", "u32", "f32")
    for form, type in (("4x8", "f32x4"), ("2x16", "f32x2")):
        for sign in "SU":
            batch.add(f"Pack{sign}norm{form}", "u32", (type, between(-1.5, 1.5)))
            batch.add(f"Unpack{sign}norm{form}", type, "u32", tolerance=1e-6)
    batch.add("UnpackHalf2x16", "f32x2", batch.value("PackHalf2x16", "u32", batch.operand("f32x2", quarters)))
    batch.add("PackDouble2x32", "f64", batch.value("UnpackDouble2x32", "u32x2", batch.operand("f64")))
    batch.add("OpQuantizeToF16", "f32", "f32", tolerance=1e-3)
    for name, result in (("OpSDot", "i32"), ("OpUDot", "u32"), ("OpSUDot", "i32")):
        batch.add(name, result, "u32", "u32", "PackedVectorFormat4x8Bit")
        batch.add(f"{name}AccSat", result, "u32", "u32", result, "PackedVectorFormat4x8Bit")
    batch.add("OpSDot", "i32", "i16x2", "i16x2")
    batch.add("OpVectorExtractDynamic", "i32", "i32x4", ("u32", between(0, 4)))
    batch.add("OpVectorInsertDynamic", "i32x4", "i32x4", "i32", ("u32", between(0, 4)))
    batch.add("OpVectorShuffle", "i32x4", "i32x2", "i32x4", "5 0 2 1")
    inputs = ("DotProduct", "DotProductInputAll", "DotProductInput4x8BitPacked")
    batch.compare(assemble, driver, " ".join(f"OpCapability {each}" for each in inputs))


@pytest.mark.parametrize(("width", "tolerance"), [(16, 2e-2), (32, 1e-5), (64, 1e-12)])
def test_floats(assemble, driver, width, tolerance):
    batch, f = Batch(f"floats {width}"), f"f{width}"
    v, positive = f"{f}x3", (f, between(0.5, 4))
    for name in ("OpFAdd", "OpFSub", "OpFMul", "FMin", "FMax", "NMin", "NMax", "Step"):
        batch.add(name, f, f, f)
    for name in ("OpFNegate", "FAbs", "FSign", "Floor", "Ceil", "Trunc", "Fract"):
        batch.add(name, f, (f, quarters))
    # Lavapipe rounds the double 1.5 to 1.
    batch.add("RoundEven", f, (f, anything if width == 64 else quarters))
    for order in ("Ord", "Unord"):
        for comparison in ("Equal", "NotEqual", "LessThan", "LessThanEqual", "GreaterThan", "GreaterThanEqual"):
            batch.add(f"OpF{order}{comparison}", "bool", (f, quarters), (f, quarters))
    for other in {16, 32, 64} - {width}:
        batch.add("OpFConvert", f"f{other}", f, tolerance=1e-3 if other == 16 else 0)
    batch.add("OpConvertFToS", "i32", f)
    batch.add("OpConvertFToU", "u64", positive)
    batch.add("FClamp", f, f, (f, between(-2, 0)), positive)
    batch.add("Ldexp", f, (f, quarters), ("i32", between(-4, 4)))
    for name in ("OpFMod", "OpFRem"):
        batch.add(
            name, f, (f, quarters), (f, lambda random, dtype, shape: random.choice([-2, 0.5, 1], shape).astype(dtype))
        )
    batch.declarations.append(f"%parts = OpTypeStruct %{f} %{f} %scaled = OpTypeStruct %{f} %i32")
    for name, pair, second in (("ModfStruct", "parts", f), ("FrexpStruct", "scaled", "i32")):
        value = batch.value(name, pair, batch.operand(f, quarters))
        batch.add("OpCompositeExtract", f, value, "0")
        batch.add("OpCompositeExtract", second, value, "1")
    for arguments in [
        ("OpFDiv", f, f, positive),
        ("Sqrt", f, positive),
        ("InverseSqrt", f, positive),
        ("Fma", f, f, f, f),
        ("FMix", f, f, f, (f, between(0, 1))),
        ("SmoothStep", f, (f, between(-2, 0)), positive, f),
        ("OpDot", f, v, v),
        ("OpVectorTimesScalar", v, v, f),
        ("Length", f, v),
        ("Distance", f, v, v),
        ("Cross", v, v, v),
        ("Normalize", v, v),
        ("FaceForward", v, v, (v, quarters), (v, quarters)),
        ("Reflect", v, v, (v, between(-1, 1))),
        ("Refract", v, (v, between(-0.5, 0.5)), (v, between(-0.5, 0.5)), (f, between(0.1, 0.9))),
    ]:
        batch.add(*arguments, tolerance=tolerance)
    batch.compare(assemble, driver)


@pytest.mark.parametrize(("f", "tolerance"), [("f16", 2e-2), ("f32", 1e-3)])
def test_transcendentals(assemble, driver, f, tolerance):
    batch = Batch(f"transcendentals {f}")
    for names, domain in [
        ("Radians Degrees Sin Cos Atan Sinh Cosh Tanh Asinh Exp Exp2", between(-3, 3)),
        ("Tan Asin Acos Atanh", between(-0.9, 0.9)),
        ("Acosh Log Log2", between(1.1, 50)),
    ]:
        for name in names.split():
            batch.add(name, f, (f, domain), tolerance=tolerance)
    batch.add("Atan2", f, f, f, tolerance=tolerance)
    batch.add("Pow", f, (f, between(0.5, 4)), f, tolerance=tolerance)
    batch.compare(assemble, driver)


def test_matrices(assemble, driver):
    batch = Batch("matrices")
    batch.declarations += [f"%m{c}{r} = OpTypeMatrix %f32x{r} {c}" for c in (2, 3, 4) for r in (2, 3, 4)]

    def matrix(columns, rows):
        parts = [batch.operand(f"f32x{rows}", quarters) for _ in range(columns)]
        return batch.value("OpCompositeConstruct", f"m{columns}{rows}", *parts)

    def check(name, columns, rows, *operands, tolerance=0):
        value = batch.value(name, f"m{columns}{rows}", *operands)
        for column in range(columns):
            batch.add("OpCompositeExtract", f"f32x{rows}", value, str(column), tolerance=tolerance)

    batch.add("OpMatrixTimesVector", "f32x4", matrix(2, 4), ("f32x2", quarters))
    batch.add("OpVectorTimesMatrix", "f32x2", ("f32x4", quarters), matrix(2, 4))
    check("OpMatrixTimesMatrix", 4, 3, matrix(2, 3), matrix(4, 2))
    check("OpMatrixTimesScalar", 2, 3, matrix(2, 3), batch.operand("f32"))
    check("OpOuterProduct", 2, 3, batch.operand("f32x3"), batch.operand("f32x2"))
    check("OpTranspose", 3, 2, matrix(2, 3))
    for size in (2, 3, 4):
        batch.add("Determinant", "f32", matrix(size, size))
        columns = [batch.operand(f"f32x{size}") for _ in range(size)]
        check(
            "MatrixInverse", size, size, batch.value("OpCompositeConstruct", f"m{size}{size}", *columns), tolerance=1e-3
        )
    batch.compare(assemble, driver)


def test_waves(assemble, driver):
    batch, prefix, scope = Batch("waves"), "OpGroupNonUniform", "%c3"
    flag = batch.value("OpULessThan", "bool", batch.operand("u32"), "%c8")
    lane = ("u32", between(0, driver.wave_size))
    for grouping in ("Reduce", "InclusiveScan", "ExclusiveScan"):
        for name in ["IAdd", "IMul", "SMin", "UMin", "SMax", "UMax", "BitwiseAnd", "BitwiseOr", "BitwiseXor"]:
            batch.add(prefix + name, "i32", scope, grouping, "i32")
        for name in ("FAdd", "FMul", "FMin", "FMax"):
            batch.add(prefix + name, "f32x2", scope, grouping, ("f32x2", quarters), tolerance=1e-5)
        batch.add(prefix + "IAdd", "u64", scope, grouping, "u64")
        batch.add(prefix + "LogicalXor", "bool", scope, grouping, flag)
        batch.add(prefix + "BallotBitCount", "u32", scope, grouping, "u32x4")
    batch.add(prefix + "IAdd", "i16", scope, "ClusteredReduce", "i16", "%c2")
    batch.add(prefix + "Elect", "bool", scope)
    batch.add(prefix + "All", "bool", scope, flag)
    batch.add(prefix + "Any", "bool", scope, flag)
    batch.add(prefix + "AllEqual", "bool", scope, ("u32", between(0, 1.1)))
    batch.add(prefix + "Ballot", "u32x4", scope, flag)
    batch.add(prefix + "InverseBallot", "bool", scope, batch.value(prefix + "Ballot", "u32x4", scope, flag))
    batch.add(prefix + "BallotBitExtract", "bool", scope, "u32x4", lane)
    batch.add(prefix + "BallotFindLSB", "u32", scope, ("u32x4", between(1, 16)))
    batch.add(prefix + "BallotFindMSB", "u32", scope, ("u32x4", between(1, 16)))
    batch.add(prefix + "Broadcast", "f64", scope, "f64", "%c2")
    batch.add(prefix + "BroadcastFirst", "i16x2", scope, "i16x2")
    batch.add(prefix + "Shuffle", "i32x3", scope, "i32x3", lane)
    batch.add(prefix + "ShuffleXor", "i32", scope, "i32", "%c3")
    batch.add(prefix + "QuadBroadcast", "i32", scope, "i32", "%c1")
    for direction in range(3):
        batch.add(prefix + "QuadSwap", "i32", scope, "i32", f"%c{direction}")
    kinds = ("", "Vote", "Arithmetic", "Ballot", "Shuffle", "Clustered", "Quad")
    batch.compare(assemble, driver, " ".join(f"OpCapability GroupNonUniform{kind}" for kind in kinds))


@pytest.mark.parametrize("f", ["f16", "f32", "f64"])
def test_fma_is_the_exact_result_rounded_once(assemble, f):
    random, dtype = np.random.default_rng(7), dtype_of(f)
    a, b = random.uniform(1, 2, (2, 512)).astype(dtype)
    c = np.where(random.random(512) < 0.5, -a * b, random.uniform(-9, 9, 512)).astype(dtype)
    body = "".join(f"%x{n} = OpLoad %{f} %p{n} " for n in range(3))
    module = assemble(
        assembly(f"{body} %r = OpExtInst %{f} %glsl Fma %x0 %x1 %x2 OpStore %p2 %r", [f] * 3, threads=512)
    )
    got = contents(Program(pipeline(buffer("A", a), buffer("B", b), buffer("Out", c)), module).run())
    for x, y, z, result in zip(a.tolist(), b.tolist(), c.tolist(), got, strict=True):
        exact = Fraction(x) * Fraction(y) + Fraction(z)
        neighbours = (np.nextafter(result, dtype.type(side)) for side in (-np.inf, np.inf))
        assert all(abs(Fraction(float(result)) - exact) <= abs(Fraction(float(each)) - exact) for each in neighbours)
