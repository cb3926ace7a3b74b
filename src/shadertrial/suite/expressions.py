"""lit's boolean expressions over features, as in `XFAIL: Clang && !Vulkan`. lit itself evaluates them."""

from functools import lru_cache

from lit.BooleanExpression import BooleanExpression


@lru_cache(maxsize=1 << 14)
def holds(expression: str, features: frozenset[str]) -> bool:
    """Whether the expression is true where exactly these features are set. `*` is always true."""
    if "{{" not in expression:
        features &= set(feature_names(expression))  # lit would try each name on every one of some 300 features.
    return expression == "*" or bool(BooleanExpression.evaluate(expression, features))


@lru_cache(maxsize=1 << 12)
def feature_names(expression: str) -> tuple[str, ...]:
    """The features that the expression names, in order and once each. A name may hold a `{{regex}}`."""
    if expression == "*":
        return ()
    tokens = filter(BooleanExpression.isMatchExpression, BooleanExpression.tokenize(expression))
    return tuple(name for name in dict.fromkeys(tokens) if name != "true")
