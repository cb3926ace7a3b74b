"""Whether a source may depend on an order that HLSL leaves to the compiler. It errs toward yes.

The operands of an operator and the arguments of a call are evaluated in any order, and `out` arguments are copied back
in any order. That matters where one operand changes a variable and another uses it.
"""

from itertools import permutations

from msgspec import Struct

from shadertrial.routes.syntax_tree import Node

_THIS = "this"
_CHANGING_METHODS = ("Consume", "IncrementCounter", "DecrementCounter")


class _Effects(Struct):
    """The variables that some code names, and those that it writes. A variable is known by its address in the dump."""

    uses: set[str] = set()
    changes: set[str] = set()


def order_may_matter(tree: Node) -> bool:
    return _Source(tree).is_unsequenced


class _Source:
    def __init__(self, tree: Node) -> None:
        self.is_unsequenced = False
        self._definitions = tree.definitions
        self._functions: dict[str, _Effects] = {}
        declared = (each for function in self._definitions for each in function.walk() if each.kind.endswith("VarDecl"))
        self._locals = {each.find(r"(0x\w+)") for each in declared if not each.find(r"' (static)\b")}
        self._effects(tree)

    def _effects(self, code: Node) -> _Effects:
        found: dict[Node, _Effects] = {}
        for node in reversed(list(code.walk())):  # Each comes after all that is within it.
            parts = {each: found.pop(each) for each in node.children}
            written = {each: _variable(each) for each in self._written(node)}
            if node.kind.endswith("CallExpr"):
                for argument, variable in written.items():
                    parts[argument].changes |= variable
            elif written and node.name == "=":
                parts[node.children[0]].uses -= _variable(node.children[0])  # It comes after its operands.
            if node.is_expression and any(each.changes for each in parts.values()) and node.name != ",":
                self.is_unsequenced |= any(one.changes & other.uses for one, other in permutations(parts.values(), 2))
            own = [_Effects(variable, variable) for variable in written.values()]
            if node.kind.endswith("CallExpr"):
                callee = self._function(node.children[0].bare.name)
                own.append(_Effects(callee.uses - {_THIS}, callee.changes - {_THIS}))
            found[node] = _joined([*parts.values(), *own]) if parts else _Effects(uses=_variable(node))
        return found[code]

    def _written(self, node: Node) -> list[Node]:
        """The operands that it changes. A method that changes its object counts as one."""
        if not node.kind.endswith("CallExpr"):
            return node.targets
        name = node.children[0].bare.name
        changes_object = name in _CHANGING_METHODS or _THIS in self._function(name).changes
        return [
            *(node.children[:1] if changes_object else ()),
            *(() if name.startswith("Interlocked") else node.targets),
        ]

    def _function(self, name: str) -> _Effects:
        """What a call may do outside the function. Overloads count as one."""
        if name not in self._functions:
            self._functions[name] = _Effects()  # One overload may call another.
            whole = _joined([self._effects(each) for each in self._definitions if each.name == name])
            self._functions[name] = _Effects(whole.uses - self._locals, whole.changes - self._locals)
        return self._functions[name]


def _joined(parts: list[_Effects]) -> _Effects:
    return _Effects({name for each in parts for name in each.uses}, {name for each in parts for name in each.changes})


def _variable(place: Node) -> set[str]:
    """The variable that an expression is a part of, if there is one."""
    root = place.path[-1]
    return {_THIS if root.kind == "CXXThisExpr" else root.find(r"Var (0x\w+)")} - {""}
