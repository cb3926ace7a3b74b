"""A pass is a function from a candidate to changes that might keep its failure. These are the orders of passes."""

from collections.abc import Callable, Iterable

from msgspec import Struct

from shadertrial.reduce.candidate import Candidate, Change
from shadertrial.reduce.passes import aggregates, expressions, inlining, resources, structure, vectors


class Pass(Struct, frozen=True):
    changes: Callable[[Candidate], Iterable[Change]]
    combines: bool = False
    """Whether many of its changes are likely to hold together, so that they are tried in bulk first."""
    orphans: bool = False
    """Whether a change often leaves other code without a use."""

    @property
    def name(self) -> str:
        return self.changes.__name__.replace("_", " ")


DEAD_CODE = Pass(structure.unused, combines=True)
_UNNAMED = Pass(resources.unnamed_resources, combines=True)

REMOVALS = (Pass(structure.statements, combines=True), DEAD_CODE, _UNNAMED)
"""These passes leave the type of every remaining expression as it was."""

SHORTCUTS = (
    *REMOVALS,
    Pass(expressions.operands, orphans=True),
    Pass(structure.control_flow),
    Pass(inlining.functions),
    DEAD_CODE,
    Pass(inlining.aliases),
    Pass(inlining.assignments),
    Pass(inlining.variables),
    Pass(structure.parameters),
)
"""These passes bring in no operation and no constant."""

CODE = (
    *SHORTCUTS,
    Pass(vectors.lanes),
    Pass(expressions.constants, orphans=True),
    DEAD_CODE,
    _UNNAMED,
    Pass(structure.declarations),
    Pass(aggregates.structs),
    Pass(aggregates.arrays),
    Pass(structure.list_items),
    Pass(vectors.types),
    Pass(structure.lines, combines=True),
    Pass(resources.resources),
    Pass(resources.groups),
)

CODE_AND_DATA = (
    *CODE,
    Pass(resources.used_elements, combines=True),
    Pass(expressions.numbers, combines=True),
    Pass(resources.shorter_data),
    Pass(resources.zeros, combines=True),
)
"""These passes are only for an oracle that notices an access out of bounds, or executes nothing."""
