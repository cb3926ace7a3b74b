"""Passes that make expressions simpler."""

import re
from collections.abc import Iterator

from tree_sitter import Node

from shadertrial.reduce.candidate import Candidate, Change, Splice
from shadertrial.reduce.syntax import Syntax, fields, items, kind_of, parsed

_OPERANDS = {
    "binary_expression": ("left", "right"),
    "comma_expression": ("left", "right"),
    "conditional_expression": ("consequence", "alternative", "condition"),
    "unary_expression": ("argument",),
    "update_expression": ("argument",),
    "field_expression": ("argument",),
    "cast_expression": ("value",),
}
_LISTS = ("parenthesized_expression", "initializer_list")
_VALUES = (*_OPERANDS, *_LISTS, "call_expression", "subscript_expression", "identifier")
_NOT_VALUES = ("hlsl_attribute", "attribute_declaration", "semantics", "preproc_def", "preproc_function_def")
_ZERO_OR_ONE = (b"0", b"1")


def operands(case: Candidate) -> Iterator[Change]:
    """Replace an expression with one of its operands or arguments."""
    for syntax in parsed(case):
        for node in _values(syntax, *_OPERANDS, *_LISTS, "call_expression", "assignment_expression"):
            for operand in _operands(node):
                yield Change([syntax.replace(node, syntax[operand])])


def _operands(node: Node) -> list[Node]:
    if node.type == "call_expression":
        return items(fields(node, "arguments"))
    if node.type == "assignment_expression":
        return fields(node, "right")
    return node.named_children if node.type in _LISTS else fields(node, *_OPERANDS[node.type])


def constants(case: Candidate) -> Iterator[Change]:
    """Replace a value with 0 or 1."""
    for syntax in parsed(case):
        for node in _values(syntax, *_VALUES):
            if not _is_place(node) and kind_of(node.parent) != "expression_statement":
                yield from (Change([syntax.replace(node, text)]) for text in _ZERO_OR_ONE)


def _is_place(node: Node) -> bool:
    """Whether it is declared, called, assigned to or selected from, so that no number can stand there."""
    parent = node.parent
    selected = kind_of(parent) in ("field_expression", "subscript_expression", "update_expression")
    assigned = parent and parent.type == "assignment_expression" and node in fields(parent, "left")
    return bool(selected or assigned or (parent and node in fields(parent, "declarator", "function", "name")))


def numbers(case: Candidate) -> Iterator[Change]:
    """Replace numbers with zero, and the workgroup with one of a single thread."""
    for syntax in parsed(case):
        for found in re.finditer(rb"(?<=numthreads\()[^()]*", syntax.text):
            yield Change([Splice(syntax.name, *found.span(), b"1,1,1")])
        for node in _values(syntax, "number_literal"):
            if syntax[node] != b"0" and kind_of(node.parent) not in ("array_declarator", "template_argument_list"):
                yield Change([syntax.replace(node, b"0")])


def _values(syntax: Syntax, *types: str) -> list[Node]:
    """The last come first, and each before those within it: cutting a late use can make all that fed it unused."""
    barred = [range(each.start_byte, each.end_byte) for each in syntax.all(*_NOT_VALUES)]
    nodes = (node for node in syntax.all(*types) if not any(node.start_byte in each for each in barred))
    return sorted(nodes, key=lambda node: -node.end_byte)
