"""What `new` has written, assumed and found."""

import shlex
from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from shadertrial.authoring.model import MOST_DIFFERENCES, Absence, NewTest, Note, Remark
from shadertrial.devices.specs import reference_device
from shadertrial.pipeline import values
from shadertrial.records import Action
from shadertrial.report.colour import BOLD, DIM, RED, YELLOW
from shadertrial.report.tables import Layout
from shadertrial.report.text import counted
from shadertrial.report.verdicts import verdict_lines
from shadertrial.routes.route import UNOPTIMIZED, Route, compiler_name

_MOST_SHOWN = 4
_SENTENCES = {
    Remark.PROFILE: "assumed the profile {profile}",
    Remark.RAISED_PROFILE: "raised the profile to {profile}, which the shader needs",
    Remark.ENTRY: "assumed the entry point {subject}",
    Remark.NATIVE_16_BIT: "assumed {subject}",
    Remark.OLDER_HLSL: "assumed {subject}, since it does not compile without",
    Remark.FLAG_DROPPED: "left out {subject}",
    Remark.ONE_LAYOUT: "added {subject}, so that both APIs read the same bytes",
    Remark.BOUND: "made the bindings explicit",
    Remark.NO_ROOT_SIGNATURE: "left out the root signature",
    Remark.ONE_INVOCATION: "made the group one invocation, since all of them would do the same",
    Remark.VERTEX_SHADER: "added a vertex shader that covers 2 x 2 pixels",
    Remark.OTHER_STRIDE: "the formats disagree on the size of an element of {subject}: {reason}",
    Remark.GROUPS: "assumed a dispatch of {subject} groups",
    Remark.WAVE_SIZE: "the values depend on the wave size, so the test requires {subject}",
    Remark.WAVE_LAYOUT: "the values depend on the rows of a group sharing a wave, which Vulkan does not promise",
    Remark.UNCHECKED: "{subject} is not checked: it is undefined or left open with every input tried ({reason})",
    Remark.LOOSE: "the APIs permit so much for {subject} that its tolerance would let wrong values pass",
    Remark.NO_STATED_ACCURACY: "the tolerance for {subject} is a guess: an API states no accuracy ({reason})",
    Remark.OPEN_ON_ONE_ROUTE: "not every route guarantees {subject} ({reason})",
}


def as_text(test: NewTest, layout: Layout) -> Iterator[str]:
    yield layout(_headline(test), BOLD)
    yield from (f"  {layout(_sentence(each, test), DIM)}" for each in test.notes)
    for each in _worth_telling(test.absent):
        yield f"  {layout(f'{_name(each.route)} is left out: {each.reason}', RED if each.failure else DIM)}"
    if test.dissenters:
        yield ""
        yield from layout.columns(_table(test), "  ")
        if (more := len(test.differences) - _MOST_SHOWN) > 0:
            at_least = "at least " if len(test.differences) == MOST_DIFFERENCES else ""
            yield f"  and {at_least}{counted(more, 'more element')}"
    if test.undecided:
        fate = "the test was left as it is" if test.changed is not None else "the test expects those marked `expected`"
        yield ""
        yield f"{layout('unknown:', YELLOW)} the evidence does not show which values are right, and {fate}"
        yield "  work one element out by hand, or add another compiler with --compiler"
    for verdict in test.verdicts:
        yield ""
        # `report` reads the store, and the test is not there yet.
        first = "after the `run` below, " if verdict.action is Action.REPORT else ""
        yield from verdict_lines(replace(verdict, next_step=first + verdict.next_step), layout)
    if failing := [*test.dissenters, *(each.route for each in test.absent if each.failure)]:
        yield ""
        yield layout(f"`shadertrial run {_arguments(test, failing[0])}` records the failure for `report`;", DIM)
        yield layout("`reduce` takes the same arguments", DIM)


def to_record(test: NewTest) -> dict[str, object]:
    names = [_name(each) for each in test.routes]
    return {
        "test": str(test.path),
        "routes": names,
        "dissenters": [_name(each) for each in test.dissenters],
        "absent": [
            {"route": _name(each.route), "reason": each.reason, "finding": bool(each.failure)} for each in test.absent
        ],
        "differences": [
            {
                "buffer": each.buffer,
                "index": each.index,
                "values": {name: values.show(each.format, bits) for name, bits in zip(names, each.bits, strict=True)},
            }
            for each in test.differences
        ],
        "undecided": test.undecided,
        "notes": [_sentence(each, test) for each in test.notes],
        "verdicts": test.verdicts,
        "changed": test.changed,
    }


def _headline(test: NewTest) -> str:
    if test.changed is None:
        done = f"wrote {test.path}"
    else:
        done = (
            f"changed {counted(test.changed, 'place')} in {test.path}" if test.changed else f"left {test.path} as it is"
        )
    if test.dissenters:
        return f"{done}: the routes disagree"
    if test.is_finding:
        return f"{done}: a compiler fails on it"
    if len(test.routes) == 1:
        return f"{done}: only {_name(test.routes[0])} runs it, so check the expected values"
    return f"{done}: {len(test.routes)} routes agree" + ("" if test.changed == 0 else "; check the expected values")


def _arguments(test: NewTest, route: Route) -> str:
    """What names the test and one of its routes on a command line."""
    compiler = route.compiler.path if route.compiler.command else "dxc"
    device = reference_device(route.format)
    return shlex.join([str(test.path), *(() if compiler == "dxc" else ("--compiler", compiler)), "--device", device])


def _sentence(note: Note, test: NewTest) -> str:
    profile = test.shader.profile if test.shader else ""
    return _SENTENCES[note.remark].format(subject=note.subject, reason=note.reason, profile=profile)


def _worth_telling(absent: Sequence[Absence]) -> list[Absence]:
    routes = [each.route for each in absent]
    return [each for each in absent if not each.route.is_twin_in(routes)]


def _table(test: NewTest) -> list[list[str]]:
    shown = test.differences[:_MOST_SHOWN]
    rows = [["", *(f"{each.buffer}[{each.index}]" for each in shown), ""]]
    for number, route in enumerate(test.routes):
        mark = "" if route in test.dissenters or (test.undecided and test.changed is not None) else "expected"
        rows.append([_name(route), *(values.show(each.format, each.bits[number]) for each in shown), mark])
    return rows


def _name(route: Route) -> str:
    return f"{compiler_name(route.compiler)} {route.format}" + ("" if route.optimized else f" {UNOPTIMIZED}")
