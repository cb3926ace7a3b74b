"""Passes that put what a name stands for in its place, and remove the name."""

import re
from collections.abc import Iterator, Mapping

from tree_sitter import Node

from shadertrial.reduce.candidate import Candidate, Change, Splice
from shadertrial.reduce.syntax import CONTAINERS, WORD, Syntax, ancestors, fields, items, kind_of, parsed

_PRIMARY = (
    *("identifier", "number_literal", "true", "false"),
    *("call_expression", "subscript_expression", "field_expression", "parenthesized_expression"),
)


def variables(case: Candidate) -> Iterator[Change]:
    for syntax in parsed(case):
        for declaration in syntax.all("declaration"):
            declarators, scope = fields(declaration, "declarator"), declaration.parent
            if len(declarators) != 1 or not scope or not (values := fields(declarators[0], "value")):
                continue
            uses = [use for name in syntax.declared(declaration) for use in syntax.uses(name, scope)]
            uses = [use for use in uses if use.start_byte >= declaration.end_byte]
            value, type_ = values[0], b"".join(syntax[each] for each in fields(declaration, "type"))
            converted = b"%b(%b)" % (type_, syntax[value].strip(b"{ }"))
            for text in [converted] if value.type == "initializer_list" else [_operand(syntax, value), converted]:
                yield Change([syntax.remove(declaration), *(syntax.replace(use, text) for use in uses)])


def assignments(case: Candidate) -> Iterator[Change]:
    """Move a variable's declaration to its next assignment, so that `variables` can inline it."""
    for syntax in parsed(case):
        for declaration in syntax.all("declaration"):
            declarators, scope = fields(declaration, "declarator"), declaration.parent
            if len(declarators) != 1 or not scope or len(names := syntax.declared(declaration)) != 1:
                continue
            target = next((use for use in syntax.uses(names[0], scope) if use.start_byte >= declaration.end_byte), None)
            if not target or not (assignment := target.parent) or assignment.type != "assignment_expression":
                continue
            old = b"".join(_operand(syntax, each) for each in fields(declarators[0], "value"))
            new = _substituted(syntax[fields(assignment, "right")[0]], {names[0]: old})
            if operator := syntax[assignment.children[1]][:-1]:
                new = b"%b %b (%b)" % (old, operator, new)
            head = syntax.text[declaration.start_byte : declarators[0].start_byte]
            yield Change([syntax.remove(declaration), syntax.replace(assignment, b"%b%b = %b" % (head, names[0], new))])


def functions(case: Candidate) -> Iterator[Change]:
    """Inline a function: its body goes before the calling statement, and its result in place of the call."""
    for syntax in parsed(case):
        for function in syntax.all("function_definition"):
            names = set(syntax.declared(function)) - case.entries
            calls = [each for each in syntax.all("call_expression") if syntax[fields(each, "function")[0]] in names]
            if calls:
                splices = [splice for call in calls for splice in _inlined(syntax, function, call)]
                yield Change([syntax.remove(function), *splices])


def _inlined(syntax: Syntax, function: Node, call: Node) -> Iterator[Splice]:
    parameters = items(fields(fields(function, "declarator")[0], "parameters"))
    arguments = [_operand(syntax, each) for each in items(fields(call, "arguments"))]
    given = {name: text for each, text in zip(parameters, arguments, strict=False) for name in syntax.declared(each)}
    body = items(fields(function, "body"))
    result = items([body.pop()]) if body and body[-1].type == "return_statement" else []
    statement = next((each for each in ancestors(call) if kind_of(each.parent) in CONTAINERS), call)
    before = _substituted(b"".join(syntax[each] + b"\n" for each in body), given)
    after = b""
    if result:
        value = _substituted(_operand(syntax, result[0]), given)
        after = (
            syntax.text[statement.start_byte : call.start_byte]
            + value
            + syntax.text[call.end_byte : statement.end_byte]
        )
    yield syntax.replace(statement, before + after)


def aliases(case: Candidate) -> Iterator[Change]:
    """Replace macros and typedefs with what they stand for."""
    for syntax in parsed(case):
        for node in syntax.all("preproc_def", "preproc_function_def", "type_definition", "alias_declaration"):
            meaning = b"".join(syntax[each] for each in fields(node, "value", "type")).replace(b"\\\n", b"\n").strip()
            parameters = [syntax[each] for each in items(fields(node, "parameters"))]
            splices = [syntax.remove(node)]
            for name in syntax.declared(node):
                arguments = rb"\s*\(((?:[^()]|\([^()]*\))*)\)" if node.type == "preproc_function_def" else rb"\b()"
                for use in re.compile(rb"\b" + re.escape(name) + arguments).finditer(syntax.text, node.end_byte):
                    given = dict(zip(parameters, map(bytes.strip, re.split(rb",(?![^(]*\))", use[1])), strict=False))
                    text = re.sub(rb"\s*##\s*", b"", _substituted(meaning, given))
                    splices.append(Splice(syntax.name, *use.span(), text))
            yield Change(splices)


def _operand(syntax: Syntax, node: Node) -> bytes:
    return syntax[node] if node.type in _PRIMARY else b"(%b)" % syntax[node]


def _substituted(text: bytes, meanings: Mapping[bytes, bytes]) -> bytes:
    def meaning(word: re.Match[bytes]) -> bytes:
        return word[0] if text[word.start() - 1 : word.start()] == b"." else meanings.get(word[0], word[0])

    return WORD.sub(meaning, text)
