"""Whether a source may depend on an order that HLSL leaves to the compiler. It is read as text, and errs toward yes.

The operands of an operator and the arguments of a call are evaluated in any order, and `out` arguments are copied back
in any order. That matters where one expression changes something and also uses it elsewhere.
"""

import re
from collections import Counter
from collections.abc import Iterator, Mapping

from msgspec import Struct

_NAME = re.compile(r"(?<![\w.])[A-Za-z_]\w*")
_STRING = re.compile(r'"(?:[^"\\\n]|\\.)*"', re.DOTALL)
_FUNCTION = re.compile(r"\b(?!(?:if|for|while|switch)\b)(\w+)\s*\(([^;{}()]*)\)\s*(?:const\s*)?\{")
_CALL = re.compile(r"(?:\b(\w+)\s*\.\s*)?\b(\w+)\s*\(")
_PLACE = r"\b([A-Za-z_]\w*)(?:\s*(?:\.\w+|\[(?:[^\[\]]|\[[^\[\]]*\])*\]))*\s*"
_ASSIGNS = r"(?:[-+*/%&|^]|<<|>>)?=(?!=)"
_WRITE = re.compile(rf"(?={_PLACE}(?:\+\+|--|{_ASSIGNS})|(?:\+\+|--)\s*([A-Za-z_]\w*))")
_OUTERMOST = re.compile(rf"^\s*(?:[\w<>,]+\s+)*?{_PLACE}({_ASSIGNS})")
_SEQUENCED = re.compile(r"[;{}]|\b(?:if|for|while|switch)\s*\(|\b(?:else|do|return|default)\b|\bcase\b[^:;]*:")
_SHARED = re.compile(r"\b(?:static(?!\s+const)|groupshared|RW\w+)\b[^;=({]*?(\w+)\s*[;=\[:]")
_CHANGING_METHOD = re.compile(r"Consume|(?:In|De)crementCounter")
_WITH_RESULTS = {"modf": {1}, "frexp": {1}, "sincos": {1, 2}}


class _Effects(Struct, frozen=True):
    """What a call of one function may do."""

    results: set[int]
    """The positions of its `out` and `inout` parameters."""
    uses: set[str]
    changes: set[str]
    """The variables outside the function that it names, and those that it writes."""


def order_may_matter(code: str) -> bool:
    """`code` is HLSL without comments."""
    code = _STRING.sub("", code)
    functions = _functions(code)
    statements = _SEQUENCED.split(_FUNCTION.sub("{", code))
    return any(_is_unsequenced(each, functions) for statement in statements for each in _expressions(statement))


def _functions(code: str) -> dict[str, _Effects]:
    shared = set(_SHARED.findall(code))
    found = {name: _Effects(results, set(), set()) for name, results in _WITH_RESULTS.items()}
    for head in _FUNCTION.finditer(code):
        body = _enclosed(code, head.end())
        own = found.setdefault(head[1], _Effects(set(), set(), set()))
        parameters = re.sub(r"<[^<>]*>", "", head[2]).split(",")
        own.results.update(n for n, each in enumerate(parameters) if re.search(r"\b(?:in)?out\b", each))
        own.uses.update(shared.intersection(_NAME.findall(body)))
        own.changes.update(shared.intersection(_changed(body, found)))
        for callee in (found[name] for _, name in _CALL.findall(body) if name in found):
            own.uses.update(callee.uses)
    return found


def _is_unsequenced(expression: str, functions: Mapping[str, _Effects]) -> bool:
    # An assignment comes after its operands, so only a compound one also uses its target.
    if outermost := _OUTERMOST.match(expression):
        target = outermost[1] if outermost[2] != "=" else ""
        expression = f"{target} {expression[outermost.end(1) : outermost.start(2)]} {expression[outermost.end() :]}"
    mentions = Counter(_NAME.findall(expression))
    for _, name in _CALL.findall(expression):
        mentions.update(functions[name].uses if name in functions else ())
    return any(mentions[each] > 1 for each in _changed(expression, functions))


def _changed(text: str, functions: Mapping[str, _Effects]) -> Iterator[str]:
    yield from (before or after for before, after in _WRITE.findall(text))
    for call in _CALL.finditer(text):
        if call[1] and _CHANGING_METHOD.fullmatch(call[2]) and text.count(call[0]) > 1:
            yield call[1]
        if effects := functions.get(call[2]):
            yield from effects.changes
            arguments = _at_commas(_enclosed(text, call.end()))
            yield from (
                name for n in effects.results for each in arguments[n : n + 1] for name in _NAME.findall(each)[:1]
            )


def _expressions(statement: str) -> Iterator[str]:
    """A condition is complete at its closing bracket, and a declarator at its comma."""
    condition = _enclosed(statement, 0)
    for part in (condition, statement[len(condition) + 1 :]):
        yield from _at_commas(part)


def _depths(text: str) -> Iterator[tuple[int, str, int]]:
    depth = 0
    for found in re.finditer(r"[][(){},]", text):
        depth += (found[0] in "([{") - (found[0] in ")]}")
        yield found.start(), found[0], depth


def _enclosed(text: str, start: int) -> str:
    """The text from `start` to the first bracket that it does not open."""
    rest = text[start:]
    return rest[: next((at for at, _, depth in _depths(rest) if depth < 0), len(rest))]


def _at_commas(text: str) -> list[str]:
    cuts = [at for at, mark, depth in _depths(text) if mark == "," and depth == 0]
    return [text[start + 1 : end] for start, end in zip([-1, *cuts], [*cuts, len(text)], strict=True)]
