"""Fits a verdict's next step to its failure, so that it asks for nothing that is already there or cannot help."""

from collections.abc import Sequence

from msgspec.structs import replace

from shadertrial.compilers.model import Compiler
from shadertrial.triage.facts import CellVerdict, Claim
from shadertrial.triage.failure import LoggedFailure
from shadertrial.triage.log_statements import Advice
from shadertrial.triage.statements import NextStep


def with_fitting_step(verdict: CellVerdict, failure: LoggedFailure, at_hand: Sequence[Compiler] = ()) -> CellVerdict:
    ran = [cell.run.configuration for cell in failure.cells if cell.result.status.failed is not None]
    instead: dict[Claim, Claim] = {}
    if len({each.family for each in at_hand}) > 1:
        instead[NextStep.TRIAGE_WITH_SECOND_COMPILER] = Advice.READ_SOURCE
        instead[NextStep.CHECK_EXPECTED] = Advice.CHECK_EXPECTED
    if len({each.compiler for each in ran} - {""}) > 1:
        instead[NextStep.RUN_ELSEWHERE] = Advice.RUN_ON_OTHER_VENDOR
        instead[NextStep.RUN_WITH_OTHER_COMPILER] = NextStep.RUN_ON_OTHER_DRIVER
        instead[NextStep.RUN_ON_WARP] = Advice.RUN_ON_WARP
    if any("WARP" in each.features for each in ran):
        instead[NextStep.RUN_ON_WARP] = Advice.RUN_ON_OTHER_VENDOR if failure.is_local else NextStep.RUN_ON_THAT_DEVICE
    if not any(each.format.startswith("Float") for each in failure.outcome.mismatches):
        instead[NextStep.RUN_WITH_PLAIN_OPERANDS] = Advice.RUN_WITH_EXACT_OPERANDS
    step = next((new for old, new in instead.items() if old is verdict.next_step), verdict.next_step)
    return replace(verdict, next_step=step)
