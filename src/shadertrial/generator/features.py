"""Names for what a program uses, by which hunts tell causes apart and steer around them.

A feature is a construct, such as `abs` or `loop`, alone or with details: `abs:uint`, `abs:uint:vector`. The more
colons it has, the narrower it is. A type is a feature too, such as `type:half:matrix`.
"""

from collections.abc import Iterable, Set

from shadertrial.generator import tree
from shadertrial.generator.operations import OPERATIONS
from shadertrial.generator.tree import Space
from shadertrial.generator.types import (
    ENUMERATIONS,
    Array,
    Numeric,
    Structure,
    Type,
    cached_by_type,
    members,
    nested_types,
)

_PLAIN_SPACES = (Space.LOCAL, Space.IN, Space.BUILT_IN, Space.STRUCTURED)


def features(*roots: tree.Node) -> frozenset[str]:
    return frozenset().union(*map(node_features, tree.walk(*roots)))


def avoids(banned: Set[str], *roots: tree.Node) -> bool:
    return not banned or all(map(banned.isdisjoint, map(node_features, tree.walk(*roots))))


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
            return _of_cast(type, operand.type, _form(operand))
        case tree.Swizzle(type, base):
            return _detailed("swizzle", base.type) | type_features(type) | {f"swizzle:of:{_form(base)}"}
        case tree.Index(_, base, index):
            name = "index" if isinstance(index, tree.Constant) else "dynamic index"
            return _detailed(name, base.type) | {f"index:of:{_form(base)}"}
        case tree.Member(type, base, name):
            assert isinstance(base.type, Structure)
            return _details("member:of:bits" if members(base.type)[name][1].bits else "member", type)
        case tree.Construct(type, parts):
            name = "constructor" if isinstance(type, Numeric) else "initializer list"
            return _detailed(name, type).union(*(_details(f"{name}:of:{_form(each)}", each.type) for each in parts))
        case tree.Declare(variable, value) if value:
            return _details(f"{variable.space}:from:{_form(value)}", value.type)
        case tree.Assign(type, target, value, operation):
            name = f"{operation}=" if operation else "assignment"
            return _detailed(name, type) | _of_target(name, target) | _details(f"{name}:from:{_form(value)}", type)
        case tree.Increment(type, target):
            return _detailed("increment", type) | _of_target("increment", target)
        case tree.Atomic(operation, target):
            return _detailed("atomic", target.type) | _of_target("atomic", target) | {f"atomic:{operation}"}
        case tree.Split(operation, operand, targets):
            return _detailed(operation, operand.type).union(*(_of_target(operation, each) for each in targets))
        case tree.Call(_, _, arguments):
            return frozenset().union(
                *(_details(f"argument:in:{_form(tree.root_of(each))}", each.type) for each in arguments)
            )
        case tree.Function(_, result, _, _, style):
            return _detailed("function", result) | ({style} if style else set())
        case tree.Program(row_major=True):
            return frozenset({"-Zpr"})
        case tree.Jump(keyword, value):
            return frozenset() if value else frozenset({keyword})
        case tree.Loop(kind, attribute=attribute):
            return frozenset({"loop", f"loop:{kind}", *_attribute(attribute)})
        case tree.If(attribute=attribute):
            return frozenset({"if", *_attribute(attribute)})
        case tree.Switch(selector, cases, attribute):
            falls = any(not case.body or not isinstance(case.body[-1], tree.Jump) for case in cases[:-1])
            found = {*_attribute(attribute), f"switch:attribute:{attribute}", *(["fallthrough"] if falls else [])}
            return _detailed("switch", selector.type) | found
        case tree.Barrier():
            return frozenset({"barrier"})
    return frozenset()


@cached_by_type
def type_features(type: Type) -> frozenset[str]:
    found: set[str] = set()
    for each in nested_types(type):
        found |= _plain_details("type", each)
        if isinstance(each, Structure):
            found |= {"struct", *(["inheritance"] if each.base else [])}
            found |= {"bit-field" for field in each.fields if field.bits}
            found |= {"row_major" for field in each.fields if field.row_major}
        elif isinstance(each, Array):
            found.add("array")
        elif each.is_matrix:
            found.add("matrix")
        elif each.scalar in ENUMERATIONS:
            found.add("enum")
    return frozenset(found)


def _attribute(name: str) -> list[str]:
    return [f"[{name}]"] if name else []


def _form(node: tree.Expression) -> str:
    """What kind of expression it is, or where a variable lives."""
    return node.space if isinstance(node, tree.Variable) else type(node).__name__


def _of_target(construct: str, target: tree.Expression) -> frozenset[str]:
    root = tree.root_of(target)
    assert isinstance(root, tree.Variable)
    found = {f"store:{root.space}", f"{construct}:to:{_form(target)}"}
    while isinstance(target, tree.Member | tree.Index | tree.Swizzle):
        if isinstance(target, tree.Swizzle):
            found |= _detailed("swizzled store", target.base.type) | {f"swizzled store:of:{_form(target.base)}"}
        elif isinstance(target, tree.Index):
            found.add(f"store:index:of:{_form(target.base)}")
        target = target.base
    return frozenset(found)


@cached_by_type
def _of_variable(type: Type, space: Space, row_major: bool) -> frozenset[str]:
    found = type_features(type) | (_details(space, type) if space in _PLAIN_SPACES else _detailed(space, type))
    return found | {"row_major", f"{space}:row_major"} if row_major else found


@cached_by_type
def _of_operation(name: str, result: Type, last: Type, constant: tuple[bool, ...]) -> frozenset[str]:
    is_wave, name = OPERATIONS[name].wave, "ternary" if name == "?:" else name
    found = _detailed(name, last) | type_features(result) | (_detailed("wave", last) if is_wave else set())
    return found | {f"{name}:with:a:constant"} if any(constant) else found


@cached_by_type
def _of_cast(target: Type, source: Type, form: str) -> frozenset[str]:
    if not isinstance(source, Numeric) or not isinstance(target, Numeric):
        return (
            _detailed("flat cast", target)
            | _details("flat cast:from", source)
            | _details(f"flat cast:of:{form}", source)
        )
    found = set(type_features(target))
    if source.scalar != target.scalar:
        kind = "enum" if source.scalar in ENUMERATIONS else source.scalar.kind
        found |= _detailed("conversion", target) | {f"conversion:from:{kind}:{target.scalar.kind}"}
        found.add(f"conversion:of:{form}:{source.scalar.name}:{target.scalar.name}")
    if source.shape != target.shape:
        found |= _detailed("reshape", target) | {f"reshape:from:{_shape(source)}:{_shape(target)}"}
    return frozenset(found)


@cached_by_type
def _detailed(construct: str, type: Type) -> frozenset[str]:
    return _details(construct, type) | {str(construct)} | type_features(type)


@cached_by_type
def _details(construct: str, type: Type) -> frozenset[str]:
    found = _plain_details(construct, type)
    return found if isinstance(type, Numeric) else found | {f"{construct}:holds:{each}" for each in type_features(type)}


def _plain_details(construct: str, type: Type) -> frozenset[str]:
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
