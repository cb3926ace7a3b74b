"""Whether DXC's two formats are independent for a source, although they share the front end that reads it.

A mistake of that front end gives both the same wrong values. So they vouch for each other only where it has little
to decide: in a source that is made of the plain constructs listed here, which nearly every shader has.
"""

import re
from collections.abc import Iterator

from shadertrial.routes.syntax_tree import SWIZZLES, Node

_PLAIN_KINDS = re.compile(
    r"(TranslationUnit|Var|ParmVar|Function|HLSLBuffer|CXXRecord|Field|Typedef|TypeAlias|Empty|Semantic)Decl"
    r"|(Compound|Decl|Null|If|For|While|Do|Switch|Case|Default|Break|Continue|Return|Discard|Attributed)Stmt"
    r"|(Integer|Floating)Literal|CXXBoolLiteralExpr|(Unary|Binary|CompoundAssign|Conditional)Operator"
    r"|(DeclRef|Paren|InitList|Member|ArraySubscript|HLSLVectorElement|ExtMatrixElement)Expr"
    r"|(|CXXMember|CXXOperator)CallExpr|(Implicit|CStyle|CXXFunctional)CastExpr"
    r"|\w+Attr|\w+Comment|RegisterAssignment|ConstantPacking|NULL"
)
_PLAIN_CONVERSIONS = re.compile(
    r"NoOp|LValueToRValue|(Function|Array)ToPointerDecay|(HLSLCC_)?(Integral|Floating)(Cast|To\w+)"
    r"|HLSL(Vector|Matrix)(Splat|TruncationCast|ToScalarCast)|FlatConversion"
)
_NUMBERS = re.compile(
    r"(const |literal )*(vector|matrix|unsigned|short|long"
    r"|(min1\d)?(bool|u?int|dword|half|float|double)(\d+_t)?[\dx]*)\b"
)
_ORDER_IN_TYPE = re.compile(r"(<|\btypedef\b|\busing\s+\w+\s*=)\s*(const\s+)?(row|column)_major\b")
_NARROW_MATRIX = re.compile(r"matrix<(half|short|unsigned short|\w+16_t)\b")
_COMPUTED_TYPE = r"ComputeResultTy=(?:'[^']*':)?'([^']*)'"
_NAMES = {
    "public": "a base class",
    "CXXMethodDecl": "a method",
    "EnumDecl": "an enumeration",
    "NamespaceDecl": "a namespace",
    "FunctionTemplateDecl": "a template",
    "ClassTemplateDecl": "a template",
    "UnaryExprOrTypeTraitExpr": "`sizeof`",
    "CXXDefaultArgExpr": "a default argument",
}
"""What a verdict calls the commonest of the other kinds and conversions."""


def unusual_constructs(tree: Node) -> Iterator[str]:
    """All in a source that is not plain, each in a few words."""
    if overloads(tree):
        yield "an overloaded function"
    for node in tree.walk():
        conversion = node.find(r"<(\w+)(?: \(.*\))?>$") if node.kind.endswith("CastExpr") else "NoOp"
        if not _PLAIN_KINDS.fullmatch(node.kind):
            yield _NAMES.get(node.kind, node.kind)
        elif not _PLAIN_CONVERSIONS.fullmatch(conversion):
            yield _NAMES.get(conversion, conversion)
        elif conversion == "FlatConversion" and _converts_structure(node):
            yield "a cast to or from a structure"
        elif node.kind == "FieldDecl" and any(each.is_expression for each in node.children):
            yield "a bit-field"
        elif node.kind == "CompoundAssignOperator" and node.find(_COMPUTED_TYPE) != node.type:
            yield f"`{node.name}` between unlike types"
        elif node.kind == "BinaryOperator" and "literal" in node.type and node.name not in ("+", "-", "*"):
            yield f"`{node.name}` on a literal without a type"


def troublesome_constructs(tree: Node, code: str) -> Iterator[str]:
    """What even Clang's agreement does not settle. DXC is a fork of it, and they keep some of the same mistakes."""
    if _ORDER_IN_TYPE.search(code):  # The tree has lost it.
        yield "a matrix's order that is a part of its type"
    for node in tree.walk():
        if any(step.kind in SWIZZLES for target in node.targets for step in target.path[1:]):
            yield "a store to a part of a swizzle"
        elif node.kind == "BinaryOperator" and node.name in ("<<", ">>") and _may_fold_as_in_c(node):
            yield "a shift of constants by more than their width"
        elif node.kind in ("FieldDecl", "VarDecl") and _NARROW_MATRIX.search(node.type):
            yield "the layout of a 16-bit matrix"


def _may_fold_as_in_c(shift: Node) -> bool:
    """HLSL masks the count, and the evaluator of constants that both compilers have from C does not."""
    count = shift.children[1].bare
    is_small = count.kind == "IntegerLiteral" and int(count.text.rpartition(" ")[2]) < 32
    variables = (each for each in shift.walk() if each.kind == "DeclRefExpr" and each.find(r"(Var) 0x"))
    return not is_small and all("const " in each.type for each in variables)


def overloads(tree: Node) -> bool:
    names = [each.name for each in tree.definitions]
    return len(set(names)) < len(names)


def _converts_structure(cast: Node) -> bool:
    """`(S)0` leaves nothing to decide, and nor does taking the contents of a `ConstantBuffer<S>`."""
    operand = cast.children[0]
    is_zero = operand.kind == "IntegerLiteral" and operand.text.endswith(" 0")
    are_numbers = _NUMBERS.match(cast.type) and _NUMBERS.match(operand.type)
    return not (is_zero or are_numbers or "ConstantBuffer<" in operand.type)
