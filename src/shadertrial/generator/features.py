"""Names for what a program uses, by which hunts tell causes apart and steer around them.

A feature is a construct, such as `abs` or `loop`, alone or with details: `abs:uint`, `abs:uint:vector`. The more
colons it has, the narrower it is. A type is a feature too, such as `type:half:matrix`.
"""

from collections.abc import Iterable
from functools import cache

from shadertrial.generator import tree
from shadertrial.generator.operations import OPERATIONS
from shadertrial.generator.tree import Space
from shadertrial.generator.types import Array, Numeric, Structure, Type, nested_types

_PLAIN_SPACES = (Space.LOCAL, Space.IN, Space.BUILT_IN, Space.STRUCTURED)


def features(*roots: tree.Node) -> frozenset[str]:
    return frozenset().union(*map(node_features, tree.walk(*roots)))


def constructs(found: Iterable[str]) -> frozenset[str]:
    """The features that have no details."""
    return frozenset(each for each in found if ":" not in each)


def node_features(node: tree.Node) -> frozenset[str]:
    """The features of a node, apart from those of its children."""
    match node:
        case tree.Variable(type, _, space, row_major):
            return _of_variable(type, space, row_major)
        case tree.Constant(type):
            return type_features(type)
        case tree.Apply(type, name, operands):
            constant = tuple(isinstance(each, tree.Constant) for each in operands)
            return _of_operation(name, type, operands[-1].type if operands else type, constant)
        case tree.Cast(type, operand):
            return _of_cast(type, operand.type, type_of_node=operand.__class__)
        case tree.Swizzle(type, base):
            return _detailed("swizzle", base.type) | type_features(type)
        case tree.Index(_, base, index):
            return _detailed("index" if isinstance(index, tree.Constant) else "dynamic index", base.type)
        case tree.Construct(type):
            return _detailed("constructor" if isinstance(type, Numeric) else "initializer list", type)
        case tree.Assign(type, target, _, operation):
            name = f"{operation}=" if operation else "assignment"
            return _detailed(name, type) | _of_target(target)
        case tree.Increment(type, target):
            return _detailed("increment", type) | _of_target(target)
        case tree.Atomic(operation, target):
            return _detailed(f"Interlocked{operation}", target.type) | _of_target(target)
        case tree.Function(_, result, _, _, style):
            return _detailed("function", result) | ({style} if style else set())
        case tree.Jump(keyword, value):
            return frozenset() if value else frozenset({keyword})
        case tree.Loop(kind, attribute=attribute):
            return frozenset({"loop", f"loop:{kind}", *_attribute(attribute)})
        case tree.If(attribute=attribute):
            return frozenset({"if", *_attribute(attribute)})
        case tree.Switch(selector, cases, attribute):
            falls = any(not case.body or not isinstance(case.body[-1], tree.Jump) for case in cases[:-1])
            return _detailed("switch", selector.type) | {*_attribute(attribute), *(["fallthrough"] if falls else [])}
        case tree.Barrier():
            return frozenset({"barrier"})
    return frozenset()


@cache
def type_features(type: Type) -> frozenset[str]:
    found: set[str] = set()
    for each in nested_types(type):
        found |= _details("type", each)
        if isinstance(each, Structure):
            found |= {"struct", *(["inheritance"] if each.base else [])}
            found |= {"bit-field" for field in each.fields if field.bits}
            found |= {"row_major" for field in each.fields if field.row_major}
        elif isinstance(each, Array):
            found.add("array")
        elif each.is_matrix:
            found.add("matrix")
    return frozenset(found)


def _attribute(name: str) -> list[str]:
    return [f"[{name}]"] if name else []


def _of_target(target: tree.Expression) -> frozenset[str]:
    root = tree.root_of(target)
    assert isinstance(root, tree.Variable)
    found = {f"store:{root.space}"}
    while isinstance(target, tree.Member | tree.Index | tree.Swizzle):
        if isinstance(target, tree.Swizzle):
            found |= _detailed("swizzled store", target.base.type)
        target = target.base
    return frozenset(found)


@cache
def _of_variable(type: Type, space: Space, row_major: bool) -> frozenset[str]:
    found = type_features(type) | (_details(space, type) if space in _PLAIN_SPACES else _detailed(space, type))
    if space in tree.BUFFERS or space is Space.GROUPSHARED:
        found |= {f"{space}:holds:{each}" for each in type_features(type)}
    return found | {"row_major"} if row_major else found


@cache
def _of_operation(name: str, result: Type, last: Type, constant: tuple[bool, ...]) -> frozenset[str]:
    is_wave, name = OPERATIONS[name].wave, "ternary" if name == "?:" else name
    found = _detailed(name, last) | type_features(result) | ({"wave"} if is_wave else set())
    return found | {f"{name}:with:a:constant"} if any(constant) else found


@cache
def _of_cast(target: Type, source: Type, type_of_node: type) -> frozenset[str]:
    if not isinstance(source, Numeric) or not isinstance(target, Numeric):
        return _detailed("flat cast", target) | {f"flat cast:from:{_shape(source)}:{_shape(target)}"}
    found = set(type_features(target))
    if source.scalar != target.scalar:
        found |= _detailed("conversion", target) | {f"conversion:from:{source.scalar.kind}:{target.scalar.kind}"}
        found.add(f"conversion:of:{type_of_node.__name__}:{source.scalar.name}:{target.scalar.name}")
    if source.shape != target.shape:
        found |= _detailed("reshape", target) | {f"reshape:from:{_shape(source)}:{_shape(target)}"}
    return frozenset(found)


@cache
def _detailed(construct: str, type: Type) -> frozenset[str]:
    return _details(construct, type) | {str(construct)} | type_features(type)


@cache
def _details(construct: str, type: Type) -> frozenset[str]:
    shape = _shape(type)
    if not isinstance(type, Numeric):
        return frozenset({f"{construct}:{shape}"})
    scalar = type.scalar
    details = [shape, scalar.name, f"{scalar.kind}s", f"{scalar.bits}-bit", f"{scalar.kind}s:{shape}"]
    details += ["any matrix"] if type.is_matrix else []
    return frozenset(f"{construct}:{detail}" for detail in (*details, f"{scalar.name}:in:{shape}"))


def _shape(type: Type) -> str:
    """The shapes that compilers treat differently."""
    if not isinstance(type, Numeric):
        return "array" if isinstance(type, Array) else "struct"
    if type.is_matrix:
        return {(True, True): "1x1", (True, False): "1xN", (False, True): "Nx1"}.get(
            (type.shape[0] == 1, type.shape[1] == 1), "matrix"
        )
    return {(): "scalar", (1,): "vector1"}.get(type.shape, "vector")
