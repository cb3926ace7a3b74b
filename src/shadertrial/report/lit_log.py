"""Results in the words and the shape that lit prints them, for `-v` and for xunit."""

from collections.abc import Iterator, Sequence

import msgspec
from msgspec.structs import replace

from shadertrial.records import Kind, Run, Status, Step, StepLog
from shadertrial.report.home_paths import without_home
from shadertrial.results.digests import digests_of
from shadertrial.results.timeline import Column
from shadertrial.runner.trial import Trial
from shadertrial.symptoms import step_of

_STARS = "*" * 20
_BOX_WIDTH = 30
_OUTPUT_LIMIT = 10240  # lit's


def entry(trial: Trial, number: int, total: int, *, show_all: bool = False) -> str:
    """The status line, and for an unexpected result the commands with their output."""
    result = trial.result
    name = f"{result.configuration} :: {result.test}"
    status_line = f"{result.status}: {name} ({number} of {total})\n"
    if result.status.unexpected:
        return f"{status_line}{_STARS} TEST '{name}' FAILED {_STARS}\n{without_home(body(trial))}\n{_STARS}\n"
    return f"{status_line}{without_home(body(trial))}\n{_STARS}\n" if show_all else status_line


def closing_lines(columns: Sequence[Column], *, digests: bool) -> Iterator[str]:
    """The lines that describe a run to `ingest`. The `digests` of a large suite would flood a terminal."""
    for column in columns:
        if digests:
            yield from (f"-- Digests: {each}" for each in described_inputs(column))
        yield f"-- Run: {described_run(column.run)}"


def described_inputs(column: Column) -> Iterator[str]:
    return (msgspec.json.encode(each).decode() for each in digests_of(column))


def described_run(run: Run) -> str:
    """The run in JSON. The device's extensions are left out, as they would fill a screen."""
    features = frozenset(each for each in run.configuration.features if not each.startswith("VK_"))
    brief = replace(run.configuration, features=features, features_complete=False, device_features=frozenset())
    folders = {name: without_home(getattr(run, name)) for name in ("suite_root", "suite_location", "work_tree")}
    shown = replace(run, configuration=brief, **folders)
    return msgspec.json.encode(shown, order="deterministic").decode()


def body(trial: Trial) -> str:
    attempt = trial.attempt
    if attempt is None:
        return trial.result.reason
    if not attempt.steps:
        return f"{attempt.outcome.message}\n{attempt.outcome.excerpt}".strip()
    text = f"Exit Code: {attempt.exit_code}\n"
    if trial.result.status is Status.TIMEOUT:
        text += "Timeout: Reached timeout\n"
    text += "\nCommand Output (stdout):\n--\n"
    for line in dict.fromkeys(step.line for step in attempt.steps):
        steps = [step for step in attempt.steps if step.line == line]
        text += f"# RUN: at line {line}\n{attempt.script.get(line or 0, '')}\n{''.join(map(_step, steps))}"
    return f"{text}\n--\n"


def _step(step: StepLog) -> str:
    completed = step.completed
    boxes = _box("command stdout", completed.stdout) + _box("command stderr", completed.stderr)
    text = f"# executed command: {step.command}\n" + (boxes or "# note: command had no output on stdout or stderr\n")
    if step.step is Step.COMPILE and step_of(replace(step, step=None)) is not Step.COMPILE:
        text += "# note: command is the compiler\n"
    if completed.exit_code:
        code = hex(completed.exit_code) if completed.exit_code > 255 else completed.exit_code
        text += f"# error: command failed with exit status: {code}\n"
    if completed.kind is Kind.TIMEOUT:
        text += "# error: command reached timeout: True\n"
    return text


def _box(title: str, output: bytes) -> str:
    if not output.strip():
        return ""
    note = f"data was truncated ({_OUTPUT_LIMIT}/{len(output)})" if len(output) > _OUTPUT_LIMIT else ""
    lines = output[:_OUTPUT_LIMIT].decode(errors="replace").splitlines()
    if note:
        lines.append("...")
    content = "".join(f"# | {line}\n" for line in lines)
    return f"# {f'.---{title}':-<{_BOX_WIDTH}}\n{content}# {f'`---{note}':-<{_BOX_WIDTH}}\n"
