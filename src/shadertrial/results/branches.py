"""Which of a test's results stands in a checkout that is off main: its branch's, or main's."""

from pathlib import Path

from msgspec.structs import replace

from shadertrial.results.recording import is_mainline
from shadertrial.results.revisions import source_digest
from shadertrial.results.store import Store
from shadertrial.results.timeline import Timeline


def as_checked_out(store: Store, timeline: Timeline) -> Timeline:
    """A branch's results come after main's, until the test has the text that main last ran and the branch did not.

    That happens when the branch merges main, is made anew under an old name, or has an edit undone. Its own results
    then take their place in time if they are older than main's last, and are left out if they are newer.
    """
    end = len(timeline.runs)
    while end and not is_mainline(store.run(timeline.runs[end - 1])):
        end -= 1
    if not end or timeline.marks[end - 1] == timeline.marks[-1]:
        return timeline
    main, own = store.cell(timeline, end - 1), store.cell(timeline)
    if not own.run.by_hand or own.is_of_same_text(main):
        return timeline
    if source_digest(Path(own.result.path)) != main.result.source_digest:
        return timeline
    older = [
        index for index in range(end, len(timeline.runs)) if store.run(timeline.runs[index]).started <= main.run.started
    ]
    order = sorted([*range(end - 1), *older], key=lambda index: store.run(timeline.runs[index]).started)
    order.append(end - 1)
    names = timeline.stored_names
    return replace(
        timeline,
        runs=[timeline.runs[index] for index in order],
        marks=[timeline.marks[index] for index in order],
        stored_names=names and [names[index] for index in order],
    )
