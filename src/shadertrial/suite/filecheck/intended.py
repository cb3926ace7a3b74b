"""The guess at what a failed check was meant to match.

It lands where LLVM's does, so that a failure has one signature whether it ran here or comes from a log.
"""

from collections.abc import Iterator

_REACH = 4096
_TOO_FAR = 50
_COST_OF_A_LINE = 0.01


def intended_match(example: str, text: str, start: int, end: int) -> int | None:
    """The place that is the fewest edits from the example, unless that is where the search began."""
    window = text[start : min(end, start + _REACH + len(example))]
    # One backward pass gives a lower bound for every place, and that spares most of them the exact distance.
    bounds = [*_distances(example[::-1], window[::-1], anywhere=True)][::-1]
    places = [place for place, character in enumerate(window[:_REACH]) if character not in " \t"]
    best = (float(_TOO_FAR), 0)
    for place in sorted(places, key=bounds.__getitem__):
        if bounds[place] > best[0]:
            break
        penalty = window.count("\n", 0, place + 1) * _COST_OF_A_LINE
        candidate = window[place : place + len(example)].partition("\n")[0]
        if (max(bounds[place], len(example) - len(candidate)) + penalty, place) < best:
            *_, distance = len(example), *_distances(example, candidate, anywhere=False)
            best = min(best, (distance + penalty, place))
    return start + best[1] if best[1] else None


def _distances(pattern: str, text: str, anywhere: bool) -> Iterator[int]:
    """The edit distance from the pattern to each prefix of the text or, with `anywhere`, to its best suffix.

    This is the bit-vector algorithm of Myers (1999): a column of the table is kept as its rises and its falls.
    """
    places: dict[str, int] = {}
    for index, character in enumerate(pattern):
        places[character] = places.get(character, 0) | 1 << index
    ones = (1 << len(pattern)) - 1
    top = ones ^ ones >> 1
    rises, falls, distance = ones, 0, len(pattern)
    for character in text:
        equal = places.get(character, 0) | falls
        diagonal = ((equal & rises) + rises ^ rises) | equal
        gains, losses = falls | ones ^ (diagonal | rises), rises & diagonal
        if gains & top:
            distance += 1
        elif losses & top:
            distance -= 1
        gains = gains << 1 | (not anywhere)
        rises, falls = (losses << 1 | ~(diagonal | gains)) & ones, gains & diagonal & ones
        yield distance
