"""What can be read from lit's configuration without executing it: the features it adds, and where it switches off."""

import ast
import re
from collections.abc import Iterator
from pathlib import Path

from msgspec import Struct

from shadertrial.suite.discovery import LOCAL_CONFIG, SUITE_CONFIGS
from shadertrial.suite.expressions import feature_names
from shadertrial.writing import is_inside

_FEATURES = "config.available_features"
COMPUTED = "{}"
"""Stands for the part of a feature's name that the configuration works out as it runs."""


class Folder(Struct, frozen=True):
    features: frozenset[str] = frozenset()
    """The features that are added. A name may have `COMPUTED` parts."""
    unsupported: tuple[str, ...] = ()
    """The lit expressions under which the folder's tests are unsupported."""


class _Opaque(Exception):
    """A condition that is more than a test of features."""


def read_folder(root: Path, folder: Path) -> Folder:
    """The sum of the suite's configuration and the local ones down to `folder`. What is not understood is left out."""
    features: set[str] = set()
    unsupported: list[str] = []
    local = [each / LOCAL_CONFIG for each in (folder, *folder.parents) if each.is_relative_to(root)]
    for path in (*local, *(root / name for name in SUITE_CONFIGS)):
        if is_inside(path, root):
            try:
                tree = ast.parse(path.read_bytes())
                features.update(_added(tree))
                unsupported += _switched_off(tree.body, ()) if path in local else ()
            except (OSError, SyntaxError, ValueError, RecursionError):
                continue
    return Folder(frozenset(features), tuple(unsupported))


def _added(tree: ast.AST) -> Iterator[str]:
    for node in ast.walk(tree):
        if isinstance(node, ast.Call) and ast.unparse(node.func) in (f"{_FEATURES}.add", f"{_FEATURES}.update"):
            # A name without a letter of its own could be any name.
            yield from (name for each in node.args for name in _spellings(each) if re.search("[A-Za-z]", name))


def _spellings(node: ast.expr) -> list[str]:
    """The strings that a Python expression may give, or that it is a collection of."""
    match node:
        case ast.Constant(str(text)):
            return [text]
        case ast.List(items) | ast.Tuple(items) | ast.Set(items):
            return [name for each in items for name in _spellings(each)]
        case ast.IfExp(_, one, other):
            return _spellings(one) + _spellings(other)
        case ast.JoinedStr(parts):
            return ["".join(_spellings(each)[0] for each in parts)]
        case ast.BinOp(left, ast.Add(), right):
            return [start + end for start in _spellings(left) for end in _spellings(right)]
        case ast.BinOp(ast.Constant(str(text)), ast.Mod(), _):
            return [re.sub("%[sd]", COMPUTED, text)]
        case ast.Call(ast.Attribute(ast.Constant(str(text)), "format")):
            return [re.sub(r"\{\w*\}", COMPUTED, text)]
    return [COMPUTED]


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
