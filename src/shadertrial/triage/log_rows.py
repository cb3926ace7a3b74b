"""The rows of the table that need only the failure's log and the matrix."""

import re

from shadertrial.records import Blame, Kind, Step
from shadertrial.symptoms.exit_codes import FROM_OUTSIDE
from shadertrial.symptoms.signatures import generalize
from shadertrial.triage.ruling import Ruling, doubts
from shadertrial.triage.sighting import Sighting, build_of, names, vendor_of

FILE_COMPILER_BUG = "file it with the compiler: `shadertrial report <test>` writes the issue"
FILE_DRIVER_BUG = "file it with the driver's vendor: `shadertrial reduce <test>` makes the bundle"
RESTRICT_TEST = "add a REQUIRES or UNSUPPORTED line for such devices"
ONLY_A_PATTERN = "this rests on the log and the matrix alone"

_LOOK_CLOSER = "`shadertrial triage <test> --suite DIR` compiles the test and replays it"
_UNIMPLEMENTED = re.compile(
    r"unimplemented|not (?:yet |currently )?implemented|not (?:yet|currently) supported|not supported yet"
    r"|(?:not supported|unsupported|does not support|cannot be used)\b.*(?:spir-?v|vulkan)"
    r"|(?:spir-?v|vulkan)\b.*(?:not supported|unsupported|does not support)",
    re.IGNORECASE,
)
_QUOTED = re.compile(r"'\w+'")
_OWN_ERROR = re.compile(r"#\s*error|static.assert")
_MISSING_FILE = re.compile(r"file not found|no such file|cannot find the (?:file|path)", re.IGNORECASE)
_LACKING = re.compile(r"not support|unsupported|\blacks\b|\blimit\b", re.IGNORECASE)
_HARNESS_LIBRARY = re.compile(r"offloader|python|_ctypes|libffi", re.IGNORECASE)


def compiler_crashes(seen: Sighting) -> Ruling | None:
    """No input excuses a crash, so the log is the proof."""
    if not seen.in_compiler or seen.outcome.kind is not Kind.CRASH:
        return None
    return Ruling(
        blame=Blame.COMPILER,
        cause=f"{seen.configuration.compiler or 'the compiler'} crashes: {detail(seen)}",
        evidence=(f"{seen.compiler} crashes while it compiles the test: {seen.outcome.message}",),
        doubts=doubts(
            not seen.result.outcome and "this row has no log of its own",
            seen.outcome.exit_name in FROM_OUTSIDE.values() and "it was killed, perhaps for want of memory or space",
        ),
        next_step=FILE_COMPILER_BUG,
    )


def compiler_hangs(seen: Sighting) -> Ruling | None:
    if not seen.in_compiler or seen.outcome.kind is not Kind.TIMEOUT:
        return None
    return Ruling(
        blame=Blame.COMPILER,
        cause="the compiler does not finish",
        evidence=(f"{seen.compiler} was still compiling at the time limit",),
        doubts=("a slow or busy machine would look the same",),
        next_step="run the test alone, with a longer --timeout",
    )


def compiler_rejects_own_module(seen: Sighting) -> Ruling | None:
    """Whether the module or the validator is wrong, both are the compiler's."""
    if seen.outcome.kind is not Kind.INVALID_MODULE:
        return None
    return Ruling(
        blame=Blame.COMPILER,
        cause=f"the compiler's validator rejects its own module: {detail(seen)}",
        evidence=(f"{seen.compiler} says: {seen.outcome.message}", *_accepted_elsewhere(seen)),
        doubts=("no independent validator has seen that module",),
        next_step="run the test with that build and triage it: that tells an invalid module from a broken validator",
    )


def compiler_lacks_feature(seen: Sighting) -> Ruling | None:
    outcome = seen.outcome
    if outcome.kind is not Kind.COMPILE_ERROR or not _UNIMPLEMENTED.search(_QUOTED.sub("", outcome.message)):
        return None
    if _OWN_ERROR.search(f"{outcome.message}\n{outcome.excerpt}"):
        return None
    return Ruling(
        blame=Blame.COMPILER,
        cause=f"unimplemented in {seen.configuration.compiler or 'the compiler'}: {detail(seen)}",
        evidence=(f"{seen.compiler} says so itself: {outcome.message}", *_accepted_elsewhere(seen)),
        doubts=doubts(not seen.is_local and "only a log tells of it"),
        next_step="try a newer compiler, or mark the test with `shadertrial xfail`",
    )


def compiler_misses_file(seen: Sighting) -> Ruling | None:
    """Another compiler may well have the file, which would say nothing of this one."""
    if seen.outcome.kind is not Kind.COMPILE_ERROR or not _MISSING_FILE.search(seen.outcome.message):
        return None
    return Ruling(
        blame=Blame.UNKNOWN,
        cause="the compiler cannot find a file",
        evidence=(f"{seen.compiler} says: {seen.outcome.message}", *_accepted_elsewhere(seen)),
        doubts=("the test may name it wrongly, or the compiler's installation may lack it",),
        next_step="check the path, and the compiler's headers with `shadertrial doctor`",
    )


def compiler_refuses(seen: Sighting) -> Ruling | None:
    if not seen.in_compiler or seen.outcome.kind is Kind.WRONG_OUTPUT:
        return None
    accepted = _accepted_elsewhere(seen)
    refusing = {cell.run.configuration.compiler for cell in seen.cells if cell.result.status.failed}
    # A test in CI has been reviewed, and one that is run here may be half written.
    likely = accepted or (not seen.is_local and len(refusing) == 1)
    return Ruling(
        blame=Blame.COMPILER if likely else Blame.UNKNOWN,
        cause=refusal_cause(seen) if accepted else f"the compiler refuses the source: {detail(seen)}",
        evidence=(f"{seen.compiler} says: {seen.outcome.message}", *accepted),
        doubts=(ONLY_A_PATTERN if accepted else "no result shows a compiler that accepts it",),
        next_step=_look_closer(seen),
    )


def compiler_output_differs(seen: Sighting) -> Ruling | None:
    """FileCheck over a listing or diagnostics, or `not` before a compile that succeeded."""
    if seen.outcome.kind is not Kind.WRONG_OUTPUT or seen.on_device:
        return None
    others = [cell for cell in seen.passing if build_of(cell.run.configuration) != build_of(seen.configuration)]
    return Ruling(
        blame=Blame.COMPILER if others else Blame.UNKNOWN,
        cause="the output is not what the test checks for",
        evidence=(seen.outcome.message, *[f"it passes on {names(others)}"] * bool(others)),
        doubts=("the checks may be out of date, and the output right",),
        next_step="`shadertrial compare` shows how the output differs from that of a build that passes",
    )


def unreadable_test(seen: Sighting) -> Ruling | None:
    if seen.outcome.kind is not Kind.BAD_TEST and seen.outcome.step is not Step.SPLIT:
        return None
    return Ruling(
        blame=Blame.TEST,
        cause=f"the test cannot be read: {detail(seen)}",
        evidence=(seen.outcome.message,),
        doubts=("it may be written for a newer harness",),
        next_step="`shadertrial lint <test>` gives the line",
    )


def validation_layer_objects(seen: Sighting) -> Ruling | None:
    """A rule is broken before the driver has a say: by the module, or else by the calls around it."""
    if seen.outcome.kind is not Kind.VALIDATION:
        return None
    of_module = seen.is_about_modules
    return Ruling(
        blame=Blame.COMPILER if of_module else Blame.HARNESS,
        cause=f"{'the module' if of_module else 'an API call'} breaks a validation rule: {detail(seen)}",
        evidence=(seen.outcome.message,),
        doubts=("the test may have asked for what the device lacks",),
        next_step=_look_closer(seen),
    )


def device_lacks_support(seen: Sighting) -> Ruling | None:
    """A device is free to refuse what it does not claim to have."""
    if seen.outcome.kind is not Kind.DEVICE_ERROR or seen.is_about_modules or not _LACKING.search(seen.outcome.message):
        return None
    return Ruling(
        blame=Blame.TEST,
        cause=f"the test needs what the device lacks: {detail(seen)}",
        evidence=(seen.outcome.message,),
        doubts=("the harness may ask for more than the test needs",),
        next_step=RESTRICT_TEST,
    )


def harness_crashes(seen: Sighting) -> Ruling | None:
    if seen.outcome.kind is not Kind.CRASH or not _HARNESS_LIBRARY.search(seen.outcome.module):
        return None
    return Ruling(
        blame=Blame.HARNESS,
        cause=f"a crash in the harness ({seen.outcome.module})",
        evidence=(seen.outcome.message, *matrix_evidence(seen)),
        doubts=("a driver may have damaged its memory",),
        next_step="run the test with --validation-layer",
    )


def driver_crashes(seen: Sighting) -> Ruling | None:
    if not seen.crashed_in or _one_compiler_fails_everywhere(seen):
        return None
    return Ruling(
        blame=Blame.DRIVER,
        cause=driver_cause(seen),
        evidence=(f"{seen.outcome.message}, which is {seen.crashed_in}", *matrix_evidence(seen)),
        doubts=("an invalid module may crash any driver",),
        next_step=_look_closer(seen),
    )


def matrix_points(seen: Sighting) -> Ruling:
    """The last row, which always has something to say."""
    blame, cause = matrix_pattern(seen)
    settling = "run it on another device and with another compiler" if not seen.passing else _look_closer(seen)
    return Ruling(
        blame=blame,
        cause=cause,
        evidence=matrix_evidence(seen),
        doubts=(ONLY_A_PATTERN if seen.has_log else "this rests on statuses alone",),
        next_step=settling,
    )


def matrix_pattern(seen: Sighting) -> tuple[Blame, str]:
    vendors = seen.failing_vendors
    families = {cell.run.configuration.compiler for cell in seen.fault.cells}
    if seen.outcome.step is Step.OTHER:
        return Blame.UNKNOWN, "a command of the test's own fails"
    if _one_compiler_fails_everywhere(seen):
        compiler, build = seen.configuration.compiler or "one compiler", build_of(seen.configuration)
        if all(build_of(cell.run.configuration) == build for cell in seen.passing):
            return Blame.COMPILER, f"{compiler} fails on unrelated drivers, and no other compiler is known to pass"
        return Blame.COMPILER, f"only {compiler} fails, on unrelated drivers"
    if len(vendors) >= _enough_vendors(seen) and len(families) > 1:
        return Blame.TEST, "it fails alike with both compilers on unrelated drivers"
    if seen.passing_on_other_devices or (seen.alike_with_other_compilers and seen.passing):
        return Blame.DRIVER, driver_cause(seen)
    if seen.passing_with_other_compilers:
        return Blame.COMPILER, f"only {seen.configuration.compiler or 'one compiler'} fails on this device"
    if seen.outcome.kind is Kind.CRASH and seen.on_device:
        return Blame.DRIVER, driver_cause(seen)
    return Blame.UNKNOWN, "the results do not separate compiler, driver and test"


def _one_compiler_fails_everywhere(seen: Sighting) -> bool:
    builds = {build_of(cell.run.configuration) for cell in seen.fault.cells}
    return len(builds) == 1 and len(seen.failing_vendors) >= _enough_vendors(seen)


def _enough_vendors(seen: Sighting) -> int:
    """To rule out a coincidence. Where other devices pass, two vendors often have a bug each."""
    return 3 if seen.passing_on_other_devices else 2


def refusal_cause(seen: Sighting) -> str:
    return f"{seen.configuration.compiler or 'the compiler'} refuses what compiles elsewhere: {detail(seen)}"


def driver_cause(seen: Sighting) -> str:
    outcome, vendor = seen.outcome, vendor_of(seen.configuration)
    if seen.crashed_in:
        return f"a crash in {seen.crashed_in} ({outcome.module})"
    deeds = {
        Kind.CRASH: "crashes",
        Kind.TIMEOUT: "does not finish",
        Kind.WRONG_VALUE: f"computes a wrong value: {outcome.message}",
        Kind.DEVICE_ERROR: f"refuses the test: {detail(seen)}",
    }
    return f"{vendor} {deeds.get(outcome.kind, 'fails where other drivers pass')}"


def matrix_evidence(seen: Sighting) -> tuple[str, ...]:
    vendors, alike = seen.failing_vendors, seen.alike_with_other_compilers
    points = [f"it fails on {', '.join(vendors)}"] * (len(vendors) > 1)
    if alike:
        points.append(f"another compiler fails alike there ({names(alike)})")
    if seen.passing_on_other_devices:
        points.append(f"the same compiler passes on {names(seen.passing_on_other_devices)}")
    if seen.passing_with_other_compilers:
        points.append(f"another compiler passes there ({names(seen.passing_with_other_compilers)})")
    return tuple(points) or (f"it passes on {names(seen.passing)}" if seen.passing else "it passes nowhere",)


def _accepted_elsewhere(seen: Sighting) -> tuple[str, ...]:
    return (f"the test compiles on {names(seen.compiled)}",) if seen.compiled else ()


def detail(seen: Sighting) -> str:
    """The signature without its kind."""
    return seen.outcome.signature.partition(": ")[2] or generalize(seen.outcome.message)


def _look_closer(seen: Sighting) -> str:
    return "`shadertrial triage <test>` compiles the test and replays it" if seen.result.path else _LOOK_CLOSER


LOG_ROWS = (
    compiler_crashes,
    compiler_hangs,
    compiler_rejects_own_module,
    compiler_lacks_feature,
    compiler_misses_file,
    compiler_refuses,
    compiler_output_differs,
    unreadable_test,
    validation_layer_objects,
    device_lacks_support,
    harness_crashes,
    driver_crashes,
    matrix_points,
)
"""The first that applies decides."""
