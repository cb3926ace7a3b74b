"""A test's source as DXC's front end reads it: after preprocessing, with its types and its implicit conversions."""

import re
from collections.abc import Iterator

from msgspec import Struct
from msgspec.structs import replace

from shadertrial.records import ModuleFormat
from shadertrial.routes.builds import TestBuilds
from shadertrial.routes.route import Route

SWIZZLES = ("HLSLVectorElementExpr", "ExtMatrixElementExpr")

_SELECTIONS = ("MemberExpr", "ArraySubscriptExpr", "CXXOperatorCallExpr", *SWIZZLES)
_LINE = re.compile(r"^([| ]*[|`]-)<*(\w+)(.*)", re.MULTILINE)
_QUOTED = re.compile(r"(\w*) '([^']*)'(?::'([^']*)')?")


class Node(Struct, frozen=True, eq=False):
    """One line of `-ast-dump`, with the lines below it."""

    kind: str
    """Its class in Clang, such as `BinaryOperator`."""
    text: str
    children: list["Node"]

    def walk(self) -> Iterator["Node"]:
        pending = [self]
        while pending:
            yield (node := pending.pop())
            pending += reversed(node.children)

    def find(self, pattern: str) -> str:
        """What the pattern's group matches in its text, or nothing."""
        return found[1] if (found := re.search(pattern, self.text)) else ""

    @property
    def type(self) -> str:
        """Its type, with any alias resolved."""
        return (found[3] or found[2]) if (found := _QUOTED.search(self.text)) else ""

    @property
    def name(self) -> str:
        """The name that it declares or refers to, or the spelling of its operator."""
        if self.kind == "MemberExpr":
            return self.find(r" (?:\.|->)(\w+) 0x")
        first, second, *_ = (*_QUOTED.findall(self.text), ("", ""), ("", ""))
        return str(first[0] if self.kind.endswith("Decl") else second[1])

    @property
    def is_expression(self) -> bool:
        return self.kind.endswith(("Expr", "Operator", "Literal"))

    @property
    def bare(self) -> "Node":
        """The expression without the brackets and the implicit conversions around it."""
        return self.children[0].bare if self.kind in ("ParenExpr", "ImplicitCastExpr") else self

    @property
    def path(self) -> list["Node"]:
        """For a place such as `a.b[i].x`: itself, `a.b[i]`, `a.b` and `a`."""
        steps = [self.bare]
        while (step := steps[-1]).kind in _SELECTIONS:
            # The first child of a vector's or a resource's subscript is its `operator[]`.
            steps.append(step.children[1 if step.kind == "CXXOperatorCallExpr" else 0].bare)
        return steps

    @property
    def targets(self) -> list["Node"]:
        """The places that it assigns to, or passes to a function that may."""
        if self.kind in ("CallExpr", "CXXMemberCallExpr"):
            return [each for each in self.children[1:] if each.find(r"' (lvalue)") and "const " not in each.type]
        assigns = self.kind.endswith("Operator") and self.name in ("=", "++", "--")
        return self.children[:1] if assigns or self.kind == "CompoundAssignOperator" else []

    @property
    def definitions(self) -> list["Node"]:
        """The functions and methods within it that have a body."""
        functions = (each for each in self.walk() if each.kind in ("FunctionDecl", "CXXMethodDecl"))
        return [each for each in functions if any(part.kind == "CompoundStmt" for part in each.children)]


def syntax_trees(builds: TestBuilds) -> list[Node]:
    """A tree for each compile of the test, from the first DXC at hand that accepts it. It is empty if none does."""

    def find() -> list[Node]:
        dxc = (each for each in builds.builder.compilers if each.family == "DXC")
        for route in (Route(compiler, format) for compiler in dxc for format in ModuleFormat):
            dumps = [each.completed for each in builds.build(route.with_arguments("-ast-dump")).attempt.compilations]
            if dumps and all(each.stdout.startswith(b"TranslationUnitDecl") and not each.exit_code for each in dumps):
                return [_parse(each.stdout.decode(errors="replace")) for each in dumps]
        return []

    return builds.once("syntax trees", find)


def _parse(dump: str) -> Node:
    path = [Node("TranslationUnitDecl", "", [])]
    for branches, kind, text in _LINE.findall(dump):
        del path[len(branches) // 2 :]
        path[-1].children.append(node := Node(kind, text.rstrip(), []))
        path.append(node)
    # For SPIR-V, DXC declares the namespace `vk` of its own accord.
    return replace(path[0], children=[each for each in path[0].children if "<invalid sloc>" not in each.text])
