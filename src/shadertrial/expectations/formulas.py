"""lit expressions as trees, written the way that maintainers write them."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import product

from msgspec import Struct

from shadertrial.expectations.vocabulary import Role, role

AND, OR = "&&", "||"


class Literal(Struct, frozen=True, cache_hash=True):
    feature: str
    negated: bool = False


class Group(Struct, frozen=True, cache_hash=True):
    operator: str
    parts: frozenset["Formula"]


Formula = Literal | Group

ALWAYS = Group(AND, frozenset())

_ORDER = list(dict.fromkeys([Role.COMPILER, *Role]))
_ORDER_WITH_DEVICE = list(dict.fromkeys([Role.VENDOR, Role.PLATFORM, *Role]))


def operand_spans(operator: str, expression: str) -> list[tuple[int, int]]:
    """The spans between those uses of the operator that no bracket holds."""
    spans, start, depth = [], 0, 0
    for token in re.finditer(r"\{\{.+?\}\}|[()]|\s*(?:\|\||&&)\s*", expression):
        depth += {"(": 1, ")": -1}.get(token[0], 0)
        if not depth and token[0].strip() == operator:
            spans.append((start, token.start()))
            start = token.end()
    return [*spans, (start, len(expression))]


def is_conjunction(expression: str) -> bool:
    """Whether `&&` can join the expression to another without brackets."""
    return len(operand_spans(OR, expression)) == 1


def parse(expression: str) -> Formula:
    """The tree of an expression that lit accepts. A negated bracket stays whole, as one literal."""
    text = expression.strip()
    for operator in (OR, AND):
        if len(spans := operand_spans(operator, text)) > 1:
            return join(operator, (parse(text[start:end]) for start, end in spans))
    if text.startswith("("):
        return parse(text[1:-1])
    return Literal(text.removeprefix("!").strip(), negated=text.startswith("!"))


def join(operator: str, parts: Iterable[Formula]) -> Formula:
    flat = frozenset(inner for part in parts for inner in split(operator, part))
    return next(iter(flat)) if len(flat) == 1 else Group(operator, flat)


def split(operator: str, formula: Formula) -> frozenset[Formula]:
    return formula.parts if isinstance(formula, Group) and formula.operator == operator else frozenset([formula])


def literals(formula: Formula) -> Iterator[Literal]:
    if isinstance(formula, Literal):
        yield formula
    else:
        for part in formula.parts:
            yield from literals(part)


def conjunctions(formula: Formula) -> list[Formula]:
    """The formula's alternatives, with its brackets multiplied out."""
    if isinstance(formula, Literal):
        return [formula]
    expanded = [conjunctions(part) for part in formula.parts]
    if formula.operator == OR:
        return [term for terms in expanded for term in terms]
    return [join(AND, terms) for terms in product(*expanded)]


def length(formula: Formula) -> int:
    """How many times it names a feature."""
    return sum(1 for _ in literals(formula))


def awkwardness(formula: Formula) -> int:
    """Among equally long formulas, a maintainer would write the least awkward: plain names, and few negations."""
    return sum(
        2 * max(role(each.feature) - Role.COMPILER, 0) + (3 if each.negated else 0) for each in literals(formula)
    )


def substitute(formula: Formula, old: Literal, new: Literal) -> Formula:
    if isinstance(formula, Literal):
        return new if formula == old else formula
    return join(formula.operator, (substitute(part, old, new) for part in formula.parts))


def factor(terms: Iterable[Formula]) -> Formula:
    """The alternatives joined by `||`, with what several share taken out of the brackets."""
    choices = [split(AND, term) for term in terms]
    counts = Counter(part for parts in choices for part in parts)
    shared = min(counts, key=lambda part: (-counts[part], awkwardness(part), render(part)))
    if counts[shared] == 1:
        return join(OR, (join(AND, parts) for parts in choices))
    inside = [join(AND, parts - {shared}) for parts in choices if shared in parts]
    outside = [join(AND, parts) for parts in choices if shared not in parts]
    factored = shared if ALWAYS in inside else join(AND, [shared, factor(inside)])
    return join(OR, [factored, factor(outside)]) if outside else factored


def render(formula: Formula) -> str:
    """`QC && Vulkan && Clang`, but `Clang && Vulkan`: the likeliest culprit comes first."""
    if isinstance(formula, Literal):
        return f"!{formula.feature}" if formula.negated else formula.feature
    if formula == ALWAYS:
        return "*"
    roles = {role(part.feature) for part in formula.parts if isinstance(part, Literal) and not part.negated}
    order = _ORDER_WITH_DEVICE if roles & {Role.VENDOR, Role.PLATFORM} else _ORDER

    def place(part: Formula) -> tuple[int, int, str]:
        if isinstance(part, Group):
            return 2, length(part), render(part)
        return part.negated, order.index(role(part.feature)), part.feature

    parts = sorted(formula.parts, key=place)
    return f" {formula.operator} ".join(f"({render(p)})" if isinstance(p, Group) else render(p) for p in parts)
