"""Passes that put a plain variable in place of a struct or an array."""

import re
from collections.abc import Iterator

from shadertrial.reduce.candidate import Candidate, Change, Splice
from shadertrial.reduce.syntax import fields, items, kind_of, parsed


def structs(case: Candidate) -> Iterator[Change]:
    """Replace a struct that has one member with the member's type."""
    for syntax in parsed(case):
        for struct in syntax.all("struct_specifier"):
            members = items(fields(struct, "body"))
            if len(members) != 1 or len(names := syntax.declared(members[0])) != 1:
                continue
            inner = b"".join(syntax[each] for each in fields(members[0], "type"))
            splices = [syntax.remove(struct)]
            for name in syntax.declared(struct):
                uses = re.finditer(rb"\b%b\b" % re.escape(name), syntax.text)
                splices += (Splice(syntax.name, *use.span(), inner) for use in uses)
            selections = re.finditer(rb"\.%b\b" % re.escape(names[0]), syntax.text)
            yield Change([*splices, *(Splice(syntax.name, *each.span()) for each in selections)])


def arrays(case: Candidate) -> Iterator[Change]:
    """Replace an array with one of its elements, whatever the subscripts are."""
    for syntax in parsed(case):
        for declarator in syntax.all("array_declarator"):
            name = [syntax[each] for each in fields(declarator, "declarator")]
            if kind_of(declarator.parent) != "declaration" or not name:
                continue
            subscripts = syntax.all("subscript_expression")
            uses = [each for each in subscripts if [syntax[array] for array in fields(each, "argument")] == name]
            yield Change([syntax.replace(each, name[0]) for each in (declarator, *uses)])
