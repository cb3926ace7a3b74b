"""The shortest formulas that hold on one set of columns and on none of another. A set of columns is a bit mask.

Up to `EXACT_LENGTH` the search is exhaustive. Past that, the answer is the cheapest union of conjunctions, factored.
"""

from collections.abc import Iterator, Mapping
from functools import cache
from itertools import combinations

from shadertrial.expectations.formulas import AND, OR, Formula, Literal, awkwardness, factor, join, length

EXACT_LENGTH = 5
"""A formula this short has a part of at most two literals under its top operator, which is what the search tries."""

_ALL_TIES_LENGTH = 3
_LONGEST_TERM = 4
_MOST_TIES = 200
_COVER_STATES = 3000
"""After this many states the union is finished greedily, so that noisy results cannot take exponential time."""

_Pieces = list[tuple[int, Formula]]


def shortest(literals: Mapping[int, Literal], yes: int, no: int) -> list[Formula]:
    """The shortest formulas that hold on all of `yes` and on none of `no`.

    `literals` is keyed by the columns where each holds. Some literal must tell each `yes` column from each `no` column.
    """
    search = _Search(literals)
    for size in range(1, _ALL_TIES_LENGTH + 1):
        if found := search.of_length(yes, no, size):
            return found
    union = factor(cheapest_union(literals, yes, no))
    for size in range(_ALL_TIES_LENGTH + 1, min(length(union) - 1, EXACT_LENGTH) + 1):
        if found := _Search(literals, strongest_only=True).of_length(yes, no, size):
            return found
    return [union]


class _Search:
    def __init__(self, literals: Mapping[int, Literal], *, strongest_only: bool = False) -> None:
        self._literals: _Pieces = list(literals.items())
        self._strongest_only = strongest_only
        self._known: dict[tuple[int, int, int], list[Formula]] = {}

    def of_length(self, yes: int, no: int, size: int) -> list[Formula]:
        """The fitting formulas with `size` literals. It assumes that no shorter one exists, so try sizes in order."""
        if size == 1:
            return [literal for mask, literal in self._literals if mask & yes == yes and not mask & no]
        if (yes, no, size) not in self._known:
            found = dict.fromkeys(self._compose(yes, no, size))
            self._known[yes, no, size] = sorted(found, key=awkwardness)[:_MOST_TIES]
        return self._known[yes, no, size]

    def _compose(self, yes: int, no: int, size: int) -> Iterator[Formula]:
        complements: _Pieces = [(~mask, literal) for mask, literal in self._literals]
        for part in range(1, size // 2 + 1):
            for covered, piece in self._pieces(self._literals, yes, no, part, AND):
                for rest in self.of_length(yes & ~covered, no, size - part):
                    yield join(OR, (piece, rest))
            for excluded, piece in self._pieces(complements, no, yes, part, OR):
                for rest in self.of_length(yes, no & ~excluded, size - part):
                    yield join(AND, (piece, rest))

    def _pieces(self, literals: _Pieces, wanted: int, avoided: int, size: int, operator: str) -> _Pieces:
        """Literals, or pairs of them, that settle some of the wanted columns and touch none of the avoided."""
        if size == 1:
            pieces = [(mask & wanted, literal) for mask, literal in literals if not mask & avoided]
        else:
            too_wide = [(mask, literal) for mask, literal in literals if mask & avoided and mask & wanted]
            pieces = [
                (one & other & wanted, join(operator, (first, second)))
                for (one, first), (other, second) in combinations(too_wide, 2)
                if not one & other & avoided and one & other & wanted
            ]
        pieces = [(mask, piece) for mask, piece in pieces if mask not in (0, wanted)]
        if self._strongest_only:
            masks = {mask for mask, _ in pieces}
            pieces = [(mask, piece) for mask, piece in pieces if not any(mask & m == mask != m for m in masks)]
        return pieces


def cheapest_union(literals: Mapping[int, Literal], yes: int, no: int) -> list[Formula]:
    """Conjunctions that together cover `yes` and avoid `no`, with the fewest literals in all."""
    terms = _terms(literals, yes, no)
    states = 0

    @cache
    def cover(left: int) -> tuple[int, tuple[int, ...]]:
        nonlocal states
        states += 1
        if not left:
            return 0, ()
        options = [mask for mask in terms if mask & left & -left]
        options.sort(key=lambda mask: terms[mask][0] / (mask & left).bit_count())
        best = None
        for mask in options:
            cost, chosen = cover(left & ~mask)
            candidate = cost + terms[mask][0], (mask, *chosen)
            best = min(best or candidate, candidate)
            if states > _COVER_STATES:
                break
        assert best is not None
        return best

    return [terms[mask][1] for mask in cover(yes)[1]]


def _terms(literals: Mapping[int, Literal], yes: int, no: int) -> dict[int, tuple[int, Formula]]:
    """For each set of `yes` columns that a conjunction covers alone, its cost and the conjunction."""
    terms: dict[int, tuple[int, Formula]] = {}

    def keep(mask: int, chosen: list[Literal]) -> None:
        term = join(AND, chosen)
        cost = 1000 * len(chosen) + awkwardness(term)
        if mask not in terms or cost < terms[mask][0]:
            terms[mask] = cost, term

    # Breadth first, so that the first conjunction to reach a mask is a shortest one.
    seen: dict[int, list[Literal]] = {yes | no: []}
    frontier = dict(seen)
    by_preference = sorted(literals.items(), key=lambda item: awkwardness(item[1]))
    for _ in range(_LONGEST_TERM):
        reached: dict[int, list[Literal]] = {}
        for mask, chosen in frontier.items():
            intruder = mask & no & -(mask & no)
            for other, literal in by_preference:
                if other & intruder or not (narrowed := mask & other) & yes:
                    continue
                if not narrowed & no:
                    keep(narrowed, [*chosen, literal])
                elif narrowed not in seen:
                    seen[narrowed] = reached[narrowed] = [*chosen, literal]
        frontier = dict(list(reached.items())[:_COVER_STATES])

    for column in bits(yes):
        if not any(mask & column for mask in terms):
            keep(*_greedy_term(literals, column, yes | no, no))
    return {
        mask: entry
        for mask, entry in terms.items()
        if not any(mask & other == mask != other and cost <= entry[0] for other, (cost, _) in terms.items())
    }


def _greedy_term(literals: Mapping[int, Literal], column: int, mask: int, no: int) -> tuple[int, list[Literal]]:
    chosen = []
    while mask & no:
        _, best = min(((other & mask & no).bit_count(), other) for other in literals if other & column)
        chosen.append(literals[best])
        mask &= best
    return mask, chosen


def bits(mask: int) -> Iterator[int]:
    while mask:
        yield mask & -mask
        mask &= mask - 1
