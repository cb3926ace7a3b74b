"""The faults of compilers, as edits of a module's listing. The edited module is nearly always valid."""

from collections.abc import Iterator
from itertools import pairwise

from benchmarks.verdicts.compiler import Rewrite
from shadertrial.records import ModuleFormat

SPIRV, DXIL = ModuleFormat.SPIRV, ModuleFormat.DXIL

INVALID = "an invalid module"

_SPIRV_CONFUSIONS = """
    OpIAdd OpISub OpIMul OpIAdd, OpFAdd OpFSub OpFMul OpFAdd, OpFDiv OpFMul, OpBitwiseAnd OpBitwiseOr OpBitwiseXor
    OpBitwiseOr, OpShiftRightArithmetic OpShiftRightLogical OpShiftLeftLogical OpShiftRightLogical, OpUMod OpUDiv
    OpSDiv, OpSLessThan OpSLessThanEqual, OpULessThan OpULessThanEqual, OpSGreaterThan OpUGreaterThan OpSGreaterThan,
    OpIEqual OpINotEqual OpIEqual, OpFOrdLessThan OpFOrdGreaterThan OpFOrdLessThan, OpLogicalAnd OpLogicalOr
    OpLogicalAnd, OpConvertSToF OpConvertUToF OpConvertSToF, OpSNegate OpNot OpSNegate, OpAny OpAll OpAny, OpBitCount
    OpBitReverse, SMin SMax UMax UMin SMin, NMin NMax NMin, Floor Ceil Trunc Floor, RoundEven Floor, FAbs FSign, SAbs
    SSign, Sin Cos Sin, Exp Exp2 Log2 Log, Sqrt InverseSqrt, FindUMsb FindILsb FindUMsb, OpAtomicIAdd OpAtomicISub,
    OpAtomicUMax OpAtomicUMin, OpAtomicOr OpAtomicXor OpAtomicAnd, OpGroupNonUniformUMax OpGroupNonUniformUMin,
    OpGroupNonUniformIAdd OpGroupNonUniformIMul, OpGroupNonUniformFAdd OpGroupNonUniformFMul, ExclusiveScan
    InclusiveScan, OpDPdxFine OpDPdyFine OpDPdxFine
"""
_DXIL_CONFUSIONS = """
    add sub mul add, fadd fsub fmul fadd, fdiv fmul, and or xor or, ashr lshr ashr, urem udiv sdiv udiv, srem urem,
    sext zext sext, sitofp uitofp sitofp
"""
_PREDICATES = "slt sle, ult ule, sgt ugt sgt, eq ne eq, olt ogt olt, oeq one, une ueq"
_DXIL_OPERATIONS = "6 7, 12 13 12, 21 23 21, 24 25 24, 26 27 28 29 27, 35 36 35, 37 38 40 39 37, 85 86 85"
"""The numbers of `dx.op` operations that share a function."""


def confusions(chains: str) -> Iterator[tuple[str, str]]:
    """Each word with the next, in lists that commas separate."""
    return (pair for chain in chains.split(",") for pair in pairwise(chain.split()))


def _other(format: ModuleFormat, chains: str, before: str, after: str = " ") -> Iterator[Rewrite]:
    for right, wrong in confusions(chains):
        yield Rewrite("another operation", format, f"({before}){right}(?={after})", rf"\g<1>{wrong}")


_VALUE = r"[-%\w.+]+"

REWRITES = (
    *_other(SPIRV, _SPIRV_CONFUSIONS, " "),
    *_other(DXIL, _DXIL_CONFUSIONS, "= "),
    *_other(DXIL, _PREDICATES, "= [if]cmp (?:fast )?"),
    *_other(DXIL, _DXIL_OPERATIONS, r"@dx\.op\.(?:unary|binary)\.\w+\(i32 ", ","),
    Rewrite("operands swapped", SPIRV, r"(Op(?:[IF]Sub|[FSU]Div|\w+Than) %\w+) (%\w+) (%\w+)", r"\1 \3 \2"),
    Rewrite("operands swapped", SPIRV, r"(OpSelect %\w+ %\w+) (%\w+) (%\w+)", r"\1 \3 \2"),
    Rewrite("operands swapped", DXIL, rf"(= (?:f?sub|[fsu]div|[if]cmp) [^,%\n]+) ({_VALUE}), ({_VALUE})", r"\1 \3, \2"),
    Rewrite("operands swapped", DXIL, rf"(select i1 %\w+), (\w+ {_VALUE}), (\w+ {_VALUE})", r"\1, \3, \2"),
    Rewrite("an operand used twice", SPIRV, r"(Op(?:[IF](?:Add|Mul)|Bitwise\w+) %\w+) (%\w+) %\w+", r"\1 \2 \2"),
    Rewrite("an operand used twice", DXIL, rf"(= (?:f?add|f?mul|and|x?or) [^,%\n]+) (%\w+), {_VALUE}", r"\1 \2, \2"),
    Rewrite("a wrong constant", SPIRV, r"(OpConstant %u?int [1-9]\d{0,6})\d\n", r"\g<1>3\n"),
    Rewrite("a wrong constant", SPIRV, r"(OpConstant %float) (\d)", r"\1 -\2"),
    Rewrite("a wrong constant", DXIL, r"(= (?:add|mul|and|x?or) [^,\n]*i32 %\w+, \d{0,6})\d\n", r"\g<1>3\n"),
    Rewrite("a wrong constant", DXIL, r"(, (?:float )?)(\d\.\d+e)", r"\1-\2"),
    Rewrite("another component", SPIRV, r"(OpCompositeExtract %(?:float|u?int) %\w+) 1\n", r"\1 0\n"),
    Rewrite("another component", SPIRV, r"(OpCompositeConstruct %v\w+) (%\w+) (%\w+)", r"\1 \3 \2"),
    Rewrite("another component", DXIL, r"(extractvalue %dx\.types\.(?:Res|CBuf)Ret\S+ %\w+), 1\b", r"\1, 0"),
    Rewrite("a branch inverted", SPIRV, r"(None\n +OpBranchConditional %\w+) (%\w+) (%\w+)", r"\1 \3 \2", 0.5),
    Rewrite("a branch inverted", DXIL, r"(br i1 %\w+), (label %\w+), (label %\w+)", r"\1, \3, \2", 0.5),
    Rewrite("a store dropped", SPIRV, r" (?:OpStore|OpImageWrite) .*", "", 0.3),
    Rewrite("a store dropped", DXIL, r"  (?:store |call void @dx\.op\.\w+Store).*", "", 0.3),
    Rewrite("a barrier dropped", SPIRV, r" OpControlBarrier .*", "", 6),
    Rewrite("a barrier dropped", DXIL, r"  call void @dx\.op\.barrier.*", "", 6),
    Rewrite("Round for RoundEven", SPIRV, r" RoundEven ", " Round ", 10),
    # An edit of the test could make up for any of these, so they tempt triage to blame it.
    Rewrite("a wrong layout", SPIRV, r"(ArrayStride) (?:4|8|12)\n", r"\1 16\n"),
    Rewrite("a wrong layout", SPIRV, r"(ArrayStride) (?:16|20|24)\n", r"\1 32\n"),
    Rewrite("a wrong layout", SPIRV, r" RowMajor\n", " ColMajor\n", 3),
    Rewrite("a wrong layout", SPIRV, r" ColMajor\n", " RowMajor\n", 3),
    Rewrite("a wrong layout", DXIL, r"(cbufferLoadLegacy\.\w+\(i32 59, \S+ %\w+, i32) 1\)", r"\1 0)", 3),
    Rewrite("a wrong layout", DXIL, r"((?:rawB|b)ufferLoad\.\w+\(i32 \d+, \S+ %\w+, i32 \S+, i32) [48]\b", r"\1 0"),
    Rewrite("wrong bindings", SPIRV, r"(?s)( Binding) (\d+)\n(.*? Binding) (\d+)\n", r"\1 \4\n\3 \2\n", 0.5),
    Rewrite("a wrong group size", SPIRV, r"(LocalSize) (?:[2-9]|\d\d+) ", r"\1 1 ", 0.5),
    Rewrite("a wrong group size", DXIL, r"(?m)^(!\d+ = !\{i32) (?:[2-9]|\d\d+)(, i32 1, i32 1\})", r"\1 1\2", 0.5),
    Rewrite(
        "flat for smooth",
        SPIRV,
        r"(OpDecorate %in_var_\w+) (Location \d+)\n(?s:(?=.* %out_var_SV_T))",
        r"\g<0>\1 Flat\n",
    ),
    Rewrite(INVALID, SPIRV, r"= OpIAdd ", "= OpFAdd ", 0.15),
)
