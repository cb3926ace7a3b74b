"""From the steps of a test to its outcome."""

from collections.abc import Sequence

from msgspec.structs import replace

from shadertrial.records import Completed, Kind, Outcome, Step, StepLog
from shadertrial.symptoms import messages
from shadertrial.symptoms.crashes import crash
from shadertrial.symptoms.excerpts import excerpt
from shadertrial.symptoms.exit_codes import describe_exit, exit_name, unsigned
from shadertrial.symptoms.failed_checks import failed_check
from shadertrial.symptoms.steps import failed_together, program_of, step_of
from shadertrial.symptoms.symptom import Symptom
from shadertrial.symptoms.wrong_values import failed_results, wrong_image

_PASSED = Outcome(kind=Kind.PASSED)
# What a built-in tool says of these is final. For other kinds the text still has the details.
_STATED = (Kind.BAD_TEST, Kind.LIMIT, Kind.HARNESS)
# 1, or an HRESULT of DXC: E_FAIL or E_INVALIDARG, whole or as the one byte that POSIX keeps.
_REFUSED = (1, 0x80004005, 0x05, 0x80070057, 0x57)


def diagnose(steps: Sequence[StepLog], *, exit_code: int, timed_out: bool = False) -> Outcome:
    """Say what happened, given the commands that ran, in order, and the exit code of the whole script.

    The commands of one pipe share their `line`. What a built-in tool put in `Completed` is believed over its text.
    """
    if not exit_code and not timed_out:
        return _PASSED
    if not steps:
        steps = [StepLog(command="", completed=Completed(exit_code))]
    cause, *consequences = failed_together(steps) or steps[-1:]
    completed = cause.completed
    step = step_of(cause)
    code = unsigned(completed.exit_code or exit_code)
    stdout, stderr = _text(completed.stdout), _text(completed.stderr)
    text = f"{stdout}\n{stderr}"
    diagnostics = messages.diagnostics_in(stderr or stdout) if step is Step.COMPILE else ()
    if timed_out or completed.kind is Kind.TIMEOUT:
        symptom = Symptom(Kind.TIMEOUT, f"{step} did not finish in time", f"timeout in {step}")
    else:
        symptom = (
            _explained(step, completed, text, diagnostics)
            or (step is Step.CHECK and failed_check(text, of_buffers=_checks_buffers(steps, cause)))
            or _unexplained(step, cause, text, code)
        )
    return Outcome(
        kind=symptom.kind,
        step=step if cause.command or cause.step else None,
        line=cause.line,
        signature=symptom.signature,
        message=symptom.message,
        exit_code=code,
        exit_name=exit_name(code),
        module=symptom.module,
        mismatches=symptom.mismatches,
        vuids=messages.vuids_in(text),
        diagnostics=diagnostics,
        consequences=tuple(map(step_of, consequences)),
        excerpt=excerpt(cause.command, stdout, stderr),
    )


def _text(stream: bytes) -> str:
    return stream.decode(errors="replace").replace("\r", "")


def _explained(step: Step, completed: Completed, text: str, diagnostics: tuple[str, ...]) -> Symptom | None:
    """The most specific thing that the step's output shows."""
    if completed.kind in _STATED:
        return messages.stated(completed.kind, text)
    if step is Step.CHECK:  # FileCheck quotes its input, which may tell of anything.
        return None
    if crashed := crash(step, completed, text):
        return messages.error_before_loader_abort(text) or crashed
    if step is Step.COMPILE:
        return messages.compile_error(text, diagnostics)
    if step is Step.IMAGE:
        return wrong_image(completed, text)
    wrong = failed_results(completed, text)
    if objection := messages.validation_error(text):  # Once a validation rule is broken, any value may come out.
        return replace(objection, mismatches=wrong.mismatches) if wrong else objection
    return wrong or messages.offloader_error(text)


def _checks_buffers(steps: Sequence[StepLog], check: StepLog) -> bool:
    """Whether FileCheck read what the offloader printed."""
    earlier = steps[: steps.index(check)]
    sources = [step for step in map(step_of, earlier) if step is not Step.CHECK]
    return not sources or sources[-1] is Step.EXECUTE


def _unexplained(step: Step, cause: StepLog, text: str, code: int) -> Symptom:
    program, inverted = program_of(cause.command)
    if inverted and code == 1:
        return Symptom(Kind.WRONG_OUTPUT, f"{program} succeeded after `not`", f"wrong output: not {step}")
    if step is Step.COMPILE and code in _REFUSED and text.strip():  # DXC refuses an option without the word "error".
        return messages.stated(cause.completed.kind or Kind.COMPILE_ERROR, text)
    if cause.completed.kind or "rror: " in text:
        return messages.stated(cause.completed.kind or Kind.UNKNOWN, text)
    how = describe_exit(code)
    return Symptom(Kind.UNKNOWN, f"{program or 'the test'} ended with {how}", f"failed in {step}: {how}")
