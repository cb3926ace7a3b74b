"""HLSL as tree-sitter parses it. The grammar only suggests changes: the compiler says which of them are valid."""

import ctypes
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import cache, cached_property, lru_cache

import tree_sitter_hlsl
from tree_sitter import Language, Node, Parser

from shadertrial.reduce.candidate import Candidate, Source, Splice

WORD = re.compile(rb"\b[A-Za-z_]\w*")
DECLARATIONS = (
    *("declaration", "function_definition", "struct_specifier", "class_specifier", "enum_specifier"),
    *("type_definition", "alias_declaration", "template_declaration", "preproc_def", "preproc_function_def"),
)
CONTAINERS = ("translation_unit", "compound_statement", "declaration_list", "case_statement")

# The grammar stumbles over these. Each is hidden behind text of the same length, so that offsets still hold.
_CONSTANT_BUFFER = re.compile(rb"(?:\[\[[^\]]*\]\]\s*)*\b[ct]buffer\s+\w+[^{;]*(?=\{)")
_ANNOTATION = re.compile(
    rb":\s*(?:register|packoffset)\s*\([^()]*\)|\b(?:out|in)\s+(?=vertices|indices|primitives|payload)"
    rb"|(?:\[(?:domain|partitioning|output\w+|patchconstantfunc|RootSignature|WaveSize|shader)\([^\n\]]*\)\]\s*)+"
)
_NAMES = ("identifier", "field_identifier", "type_identifier")


class Syntax:
    def __init__(self, source: Source) -> None:
        self.name, self.text = source.name, source.text
        masked = _CONSTANT_BUFFER.sub(lambda found: b"namespace".ljust(len(found[0])), source.text)
        masked = _ANNOTATION.sub(lambda found: b" " * len(found[0]), masked)
        self._masked = masked
        self.root = _parser().parse(masked).root_node

    @cached_property
    def nodes(self) -> list[Node]:
        return list(descendants(self.root))

    def all(self, *types: str) -> list[Node]:
        """The nodes in the order of the text, each before those within it."""
        return [node for node in self.nodes if node.type in types]

    def __getitem__(self, node: Node) -> bytes:
        return self.text[node.start_byte : node.end_byte]

    def replace(self, node: Node, text: bytes) -> Splice:
        return Splice(self.name, node.start_byte, node.end_byte, text)

    def remove(self, node: Node) -> Splice:
        """Remove a node, with the hidden attributes before it and the semicolon that the grammar counts apart."""
        start, end = node.start_byte, node.end_byte
        if node.type in ("function_definition", "declaration"):
            hidden = self.text[len(self._masked[:start].rstrip()) : start]
            start -= len(hidden.lstrip())
        if self.text[end : end + 1] == b";" and not self[node].endswith(b";"):
            end += 1
        return Splice(self.name, start, end)

    def remove_item(self, node: Node) -> Splice:
        """Remove an item from a list, together with one comma."""
        before, after = node.prev_sibling, node.next_sibling
        if after and after.type == ",":
            return Splice(self.name, node.start_byte, (after.next_sibling or after).start_byte)
        return Splice(self.name, before.start_byte if before and before.type == "," else node.start_byte, node.end_byte)

    def declared(self, node: Node) -> list[bytes]:
        """The names that a declaration brings in."""
        if node.type == "template_declaration":
            return self.declared(node.named_children[-1])
        names = [
            declarator_name(each) for field in ("name", "declarator") for each in node.children_by_field_name(field)
        ]
        inner = node.child_by_field_name("type")
        own_type = self.declared(inner) if inner and inner.child_by_field_name("body") else []
        return [self[name] for name in names if name] + own_type

    def uses(self, name: bytes, within: Node) -> list[Node]:
        return [node for node in descendants(within) if node.type in _NAMES[::2] and self[node] == name]

    @cached_property
    def definitions(self) -> frozenset[bytes]:
        """All declared names but those of members."""
        nodes = self.all(*DECLARATIONS, "parameter_declaration")
        return frozenset(
            name for node in nodes if kind_of(node.parent) != "field_declaration_list" for name in self.declared(node)
        )

    @cached_property
    def words(self) -> Counter[bytes]:
        """How often each name is written, other than after a dot."""
        return Counter(WORD.findall(re.sub(rb"\.\w+", b"", self.text)))


def parsed(case: Candidate) -> list[Syntax]:
    return list(map(_parse, case.sources))


def dangles(case: Candidate, candidate: Candidate) -> bool:
    """Whether the candidate still needs a name that it no longer declares, which takes no compiler to see."""
    if not candidate.entries.isdisjoint(_definitions(case) - _definitions(candidate)):
        return True
    for before, after in zip(parsed(case), parsed(candidate), strict=True):
        if any(after.words[name] for name in before.definitions - after.definitions):
            return True
    return False


def descendants(node: Node) -> Iterator[Node]:
    pending = [node]
    while pending:
        yield (node := pending.pop())
        pending += reversed(node.named_children)


def ancestors(node: Node) -> Iterator[Node]:
    while parent := node.parent:
        yield (node := parent)


def kind_of(node: Node | None) -> str:
    return node.type if node else ""


def fields(node: Node, *names: str) -> list[Node]:
    return [child for name in names for child in node.children_by_field_name(name) if child.is_named]


def items(lists: Iterable[Node]) -> list[Node]:
    return [item for each in lists for item in each.named_children]


def declarator_name(node: Node | None) -> Node | None:
    while node and node.type not in _NAMES:
        node = node.child_by_field_name("declarator")
    return node


def _definitions(case: Candidate) -> set[bytes]:
    return {name for syntax in parsed(case) for name in syntax.definitions}


_parse = lru_cache(maxsize=32)(Syntax)


@cache
def _parser() -> Parser:
    language = tree_sitter_hlsl.language()
    if isinstance(language, int):
        # A bare address is deprecated, and does not fit the C `long` that takes it on Windows.
        prototype = ctypes.PYFUNCTYPE(ctypes.py_object, ctypes.c_void_p, ctypes.c_char_p, ctypes.c_void_p)
        language = prototype(("PyCapsule_New", ctypes.pythonapi))(language, b"tree_sitter.Language", None)
    return Parser(Language(language))
