"""Passes that remove statements, declarations and the constructs around them."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

from msgspec import Struct
from tree_sitter import Node

from shadertrial.reduce.candidate import Candidate, Change, Splice
from shadertrial.reduce.syntax import CONTAINERS, DECLARATIONS, WORD, Syntax, fields, items, kind_of, parsed

_LOOPS = ("for_statement", "while_statement", "do_statement")
_MEMBERS = "field_declaration_list"


def statements(case: Candidate) -> Iterator[Change]:
    """Remove statements. Declarations are left to `unused`, so that any run of these can go together."""
    for syntax in parsed(case):
        for node in syntax.nodes:
            if node.type.endswith("_statement") and kind_of(node.parent) in CONTAINERS:
                gives_value = node.type == "return_statement" and node.named_children
                if not gives_value or kind_of(node.parent and node.parent.parent) != "function_definition":
                    yield Change([syntax.remove(node)])


def unused(case: Candidate) -> Iterator[Change]:
    """Remove the declarations that nothing else names, followed by those that only these name."""
    syntaxes = parsed(case)
    mentions: dict[bytes, set[tuple[str, int]]] = defaultdict(set)
    for syntax in syntaxes:
        for word in WORD.finditer(syntax.text):
            mentions[word[0]].add((syntax.name, word.start()))
    pending = [each for syntax in syntaxes for each in _entities(syntax) if case.entries.isdisjoint(each.names)]

    def is_dead(entity: _Entity) -> bool:
        places = (place for name in entity.names for place in mentions[name])
        return all(
            _within(place, entity.splices) or (entity.scope and not _within(place, entity.scope)) for place in places
        )

    while dead := list(filter(is_dead, pending)):
        pending = [each for each in pending if each not in dead]
        for entity in dead:
            if any(mentions[name] & entity.words[name] for name in entity.words):  # Unless it went with an outer one.
                yield Change(entity.splices)
            for name, places in entity.words.items():
                mentions[name] -= places


class _Entity(Struct, frozen=True, eq=False):
    """A declaration, with the prototypes and overloads that share its name."""

    names: Sequence[bytes]
    splices: Sequence[Splice]
    scope: Sequence[Splice]
    """The block around the declaration, or nothing for a global."""
    words: Mapping[bytes, set[tuple[str, int]]]


def _entities(syntax: Syntax) -> Iterator[_Entity]:
    namesakes: dict[tuple[Node, tuple[bytes, ...]], list[Splice]] = defaultdict(list)
    for node in syntax.all(*DECLARATIONS, "namespace_definition"):
        if node.parent and node.parent.type in (*CONTAINERS, _MEMBERS) and not _is_constant(node):
            namesakes[node.parent, tuple(_names(syntax, node))].append(syntax.remove(node))
    for (parent, names), splices in namesakes.items():
        words = defaultdict(set)
        for word in (word for each in splices for word in WORD.finditer(syntax.text, each.start, each.end)):
            words[word[0]].add((syntax.name, word.start()))
        block = [syntax.replace(parent, b"")] if parent.type == "compound_statement" else []
        yield _Entity(names, splices, block, words)


def _within(place: tuple[str, int], splices: Sequence[Splice]) -> bool:
    return any(each.source == place[0] and each.start <= place[1] < each.end for each in splices)


def _names(syntax: Syntax, node: Node) -> list[bytes]:
    if node.type == "namespace_definition":
        members = items(fields(node, "body"))
        return [*syntax.declared(node), *(name for member in members for name in _names(syntax, member))]
    return syntax.declared(node) or WORD.findall(syntax[node])


def _is_constant(node: Node) -> bool:
    """Whether it is in a constant buffer, where removing it would move the members after it away from their data."""
    around = node.parent and node.parent.parent
    return bool(
        around and node.type == "declaration" and around.type == "namespace_definition" and not fields(around, "name")
    )


def declarations(case: Candidate) -> Iterator[Change]:
    """Remove the declarations that `unused` cannot judge: members, overloads, namesakes and directives."""
    for syntax in parsed(case):
        for node in reversed(syntax.nodes):
            if kind_of(node.parent) in (*CONTAINERS, _MEMBERS) and not node.type.endswith("_statement"):
                is_member = kind_of(node.parent) == _MEMBERS and node.type == "field_declaration"
                if not is_member or not any(
                    re.search(rb"\.%b\b" % name, syntax.text) for name in syntax.declared(node)
                ):
                    yield Change([syntax.remove(node)])


def control_flow(case: Candidate) -> Iterator[Change]:
    """Replace a construct with one of its branches, its body or its statements."""
    for syntax in parsed(case):
        for node in syntax.nodes:
            if node.type == "if_statement":
                branches = [*fields(node, "consequence"), *items(fields(node, "alternative"))]
                yield from (Change([syntax.replace(node, _inside(syntax, each))]) for each in branches)
            elif node.type in _LOOPS:
                start = [syntax[each].rstrip(b";") + b";\n" for each in fields(node, "initializer")]
                body = [_inside(syntax, each) for each in fields(node, "body")]
                yield from (Change([syntax.replace(node, b"".join([*first, *body]))]) for first in ([], start))
            elif node.type == "switch_statement":
                for branch in items(fields(node, "body")):
                    kept = [each for each in branch.named_children if each not in fields(branch, "value")]
                    text = b"\n".join(syntax[each] for each in kept if each.type != "break_statement")
                    yield Change([syntax.replace(node, text)])
            elif node.type == "else_clause":
                yield Change([syntax.replace(node, b"")])
            elif node.type == "compound_statement" and kind_of(node.parent) in CONTAINERS:
                yield Change([syntax.replace(node, _inside(syntax, node))])


def _inside(syntax: Syntax, node: Node) -> bytes:
    return syntax[node][1:-1] if node.type == "compound_statement" else syntax[node]


def parameters(case: Candidate) -> Iterator[Change]:
    """Remove a parameter, with its argument in every call."""
    for syntax in parsed(case):
        for declarator in syntax.all("function_declarator"):
            name = [syntax[each] for each in fields(declarator, "declarator")]
            calls = [each for each in syntax.all("call_expression") if [_callee(syntax, each)] == name]
            for index, parameter in enumerate(items(fields(declarator, "parameters"))):
                arguments = [each for call in calls for each in items(fields(call, "arguments"))[index : index + 1]]
                yield Change([syntax.remove_item(each) for each in (parameter, *arguments)])


def _callee(syntax: Syntax, call: Node) -> bytes:
    return syntax[fields(call, "function")[0]].rpartition(b".")[2]


def list_items(case: Candidate) -> Iterator[Change]:
    """Remove one of several declarators or enumerators, an attribute, or a qualifier."""
    for syntax in parsed(case):
        for node in syntax.nodes:
            if len(several := fields(node, "declarator")) > 1 or node.type == "enumerator_list":
                yield from (Change([syntax.remove_item(each)]) for each in several or node.named_children)
            elif node.type in ("hlsl_attribute", "type_qualifier") and b"numthreads" not in syntax[node]:
                yield Change([syntax.replace(node, b"")])


def lines(case: Candidate) -> Iterator[Change]:
    """Remove text directly, which also reaches what the grammar cannot read."""
    for syntax in parsed(case):
        if syntax.root.has_error or b"#if" in syntax.text:
            for line in re.finditer(rb"[^\n]*\n", syntax.text):
                yield Change([Splice(syntax.name, *line.span())])
