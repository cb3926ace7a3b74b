"""Default labels that stay with a compiler or a driver from one run to the next.

Two that are installed side by side get different labels, even if no run uses both. One that is rebuilt or upgraded in
place keeps its label, and so does one that takes the place of another that has been removed.
"""

import os
from collections.abc import Collection, Sequence
from itertools import chain, count

import msgspec
from msgspec import Struct

from shadertrial.results.store import Store


class Installation(Struct, frozen=True, kw_only=True):
    kind: str
    """The label that it would have if it were alone, such as `dxc` or `llvmpipe`."""
    labels: tuple[str, ...]
    """Those that would suit it, the best first."""
    path: str = ""
    """The compiler's file or the driver's manifest. Empty for a driver of the system."""
    selector: str = ""
    """What chose it among the devices at that path."""
    identity: str = ""


class _Claim(Struct, frozen=True):
    label: str
    holder: Installation


def settle_labels(store: Store, topic: str, installations: Sequence[Installation], given: Collection[str]) -> list[str]:
    """A label for each of a run's installations, which the store remembers. `given` has those that the user chose."""
    key = f"labels of {topic}"
    with store.exclusive():
        before = msgspec.json.decode(store.note(key) or "[]", type=list[_Claim])
        chosen: dict[int, str] = {}
        for matches in (_in_same_place, _is_same_build, _has_replaced):
            for index, new in enumerate(installations):
                free = (each for each in before if each.label not in (*given, *chosen.values()))
                found = next(
                    (each for each in free if each.holder.kind == new.kind and matches(each.holder, new)), None
                )
                if found and index not in chosen:
                    chosen[index] = found.label
        claims = list(before)
        for index, new in enumerate(installations):
            if index not in chosen:
                taken = {*given, *chosen.values(), *(claim.label for claim in before)}
                numbered = (f"{new.kind}-{number}" for number in count(2))
                chosen[index] = next(label for label in chain(new.labels, numbered) if label not in taken)
            claims = _with_claim(claims, _Claim(chosen[index], new))
        if set(claims) != set(before):
            store.set_note(key, msgspec.json.encode(claims).decode())
    return [chosen[index] for index in range(len(installations))]


def _with_claim(claims: list[_Claim], new: _Claim) -> list[_Claim]:
    """A copy of a build shares its label without holding it, as the two may be rebuilt apart."""
    holders = [each for each in claims if each.label == new.label and not _has_replaced(each.holder, new.holder)]
    if any(not _same_file(each.holder.path, new.holder.path) for each in holders):
        return claims
    kept = [each for each in holders if not _in_same_place(each.holder, new.holder)]
    return [*(each for each in claims if each.label != new.label), *kept, new]


def _in_same_place(old: Installation, new: Installation) -> bool:
    return old.selector == new.selector and _same_file(old.path, new.path)


def _is_same_build(old: Installation, new: Installation) -> bool:
    return bool(old.identity) and old.identity == new.identity


def _has_replaced(old: Installation, new: Installation) -> bool:
    return bool(old.path) and not any(map(os.path.exists, old.path.split(os.pathsep)))


def _same_file(one: str, other: str) -> bool:
    return one == other or (bool(one and other) and os.path.realpath(one) == os.path.realpath(other))
