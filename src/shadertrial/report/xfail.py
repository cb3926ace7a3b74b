"""XFAIL edits as a patch. Its remarks are comments, which `git apply` and `patch` pass over."""

import difflib
from collections.abc import Iterator, Sequence
from pathlib import Path

import webencodings

from shadertrial.expectations.xfails import Action, Edit, Plan
from shadertrial.report.tables import Layout, one_line
from shadertrial.report.text import counted
from shadertrial.report.wording import some


def patch(plans: Sequence[Plan], *, written: bool, terminal: Layout | None) -> bytes:
    """The edits as a patch. It has the tests' own bytes so that it applies, but a terminal gets printable text."""
    chunks = []
    for plan in plans:
        chunks += [f"# {one_line(remark)}\n".encode() for remark in _remarks(plan)]
        chunks += [_for_terminal(line, terminal) if terminal else line for line in _diff(plan)]
        chunks.append(b"\n")
    return b"".join([*chunks, f"# {_summary(plans, written)}\n".encode()])


def describe_edit(edit: Edit) -> str:
    where = some(edit.because)
    if edit.action is Action.ADD:
        return f"add `{edit.after}`: it fails on {where}"
    change = f"narrow `{edit.before}` to `{edit.after}`" if edit.after else f"remove `{edit.before}`"
    return f"{change}: it passes on {where}"


def _remarks(plan: Plan) -> Iterator[str]:
    yield plan.test.name
    for edit in plan.edits:
        yield f"  {describe_edit(edit)}"
        yield from (f"    note: {doubt}" for doubt in edit.doubts)
        if edit.untested:
            yield f"    also affects, without a result: {', '.join(edit.untested)}"
    yield from (f"  no edit: {reason}" for reason in plan.withheld)


def _diff(plan: Plan) -> Iterator[bytes]:
    path, here = plan.test.path, Path.cwd()
    name = (path.relative_to(here).as_posix() if path.is_relative_to(here) else plan.test.name).encode()
    before, after = (_lines(data) for data in (plan.before, plan.after))
    for line in difflib.diff_bytes(difflib.unified_diff, before, after, b"a/" + name, b"b/" + name):
        yield line if line.endswith(b"\n") else line + b"\n\\ No newline at end of file\n"


def _lines(data: bytes) -> list[bytes]:
    text, encoding = webencodings.decode(data, webencodings.UTF8)
    *whole, last = (data if encoding.name == "utf-8" else text.encode()).split(b"\n")
    lines = [line + b"\n" for line in whole]
    return [*lines, last] if last else lines


def _for_terminal(line: bytes, out: Layout) -> bytes:
    parts = line.decode(errors="replace").replace("\r\n", "\n").split("\n")[:-1]
    return "".join(out.diff_line(part) + "\n" for part in parts).encode()


def _summary(plans: Sequence[Plan], written: bool) -> str:
    edits = sum(len(plan.edits) for plan in plans)
    if not edits:
        return "The results call for no XFAIL edit."
    size = f"{counted(edits, 'edit')} in {counted(sum(bool(plan.edits) for plan in plans), 'file')}"
    return f"Made {size}." if written else f"{size}; --write makes them."


def xfail_records(plans: Sequence[Plan]) -> Iterator[dict[str, object]]:
    for plan in plans:
        for edit in plan.edits:
            yield {"test": plan.test.name} | {field: getattr(edit, field) for field in edit.__struct_fields__}
        for reason in plan.withheld:
            yield {"test": plan.test.name, "action": "none", "reason": reason}
