"""What can be read from `lit.local.cfg` without executing it: the features that it adds, and where it switches off."""

import ast
from collections.abc import Iterator
from pathlib import Path

from msgspec import Struct

from shadertrial.suite.discovery import LOCAL_CONFIG
from shadertrial.suite.expressions import feature_names
from shadertrial.writing import is_inside

_FEATURES = "config.available_features"


class Folder(Struct, frozen=True):
    features: frozenset[str] = frozenset()
    unsupported: tuple[str, ...] = ()
    """The lit expressions under which the folder's tests are unsupported."""


class _Opaque(Exception):
    """A condition that is more than a test of features."""


def read_folder(root: Path, folder: Path) -> Folder:
    """The sum of the local configurations from `root` down to `folder`. What is not understood is left out."""
    features: set[str] = set()
    unsupported: list[str] = []
    for each in (folder, *folder.parents):
        if each.is_relative_to(root) and is_inside(each / LOCAL_CONFIG, root):
            try:
                tree = ast.parse((each / LOCAL_CONFIG).read_bytes())
                features.update(_added(tree))
                unsupported += _switched_off(tree.body, ())
            except (OSError, SyntaxError, ValueError, RecursionError):
                continue
    return Folder(frozenset(features), tuple(unsupported))


def _added(tree: ast.AST) -> Iterator[str]:
    for node in ast.walk(tree):
        if isinstance(node, ast.Call) and ast.unparse(node.func) in (f"{_FEATURES}.add", f"{_FEATURES}.update"):
            yield from (str(each.value) for each in ast.walk(node) if isinstance(each, ast.Constant))


def _switched_off(statements: list[ast.stmt], guards: tuple[str, ...]) -> Iterator[str]:
    for statement in statements:
        try:
            match statement:
                case ast.If(test, body, otherwise):
                    yield from _switched_off(body, (*guards, _expression(test)))
                    yield from _switched_off(otherwise, (*guards, f"!{_expression(test)}"))
                case ast.Assign([target], value) if ast.unparse(target) == "config.unsupported":
                    yield " && ".join((*guards, _expression(value)))
        except _Opaque:
            continue


def _expression(node: ast.expr) -> str:
    """The lit expression for a Python one, as a single operand."""
    match node:
        case ast.Constant(bool(truth)):
            return "true" if truth else "!true"
        case ast.UnaryOp(ast.Not(), operand):
            return f"!{_expression(operand)}"
        case ast.BoolOp(operator, operands):
            return f"({(' && ' if isinstance(operator, ast.And) else ' || ').join(map(_expression, operands))})"
        case ast.Compare(name, [ast.In() | ast.NotIn() as operator], [features]) if ast.unparse(features) == _FEATURES:
            return f"{'!' if isinstance(operator, ast.NotIn) else ''}{_name(name)}"
        case ast.BinOp(features, ast.BitAnd(), ast.Set(names)) if ast.unparse(features) == _FEATURES:
            return f"({' || '.join(map(_name, names))})"
    raise _Opaque


def _name(node: ast.expr) -> str:
    try:
        if (
            isinstance(node, ast.Constant)
            and isinstance(node.value, str)
            and feature_names(node.value) == (node.value,)
        ):
            return node.value
    except ValueError:
        pass  # lit cannot read it as a name.
    raise _Opaque
