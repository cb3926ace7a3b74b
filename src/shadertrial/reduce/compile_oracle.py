"""Whether a candidate still makes the compiler crash, refuse it or emit an invalid module."""

from collections.abc import Sequence

from shadertrial.records import Kind, Outcome
from shadertrial.reduce import passes
from shadertrial.reduce.candidate import Candidate
from shadertrial.reduce.candidate_runner import CandidateRunner, unsymbolized
from shadertrial.routes.targets import route_of
from shadertrial.runner.targets import Target
from shadertrial.symptoms.signatures import generalize


class CompileOracle:
    """Any compiler refuses a shader once enough has been cut out of it. So a witness has to go on accepting it."""

    obstacle_to_spirv = "the failure is the compiler's, so it is in the HLSL"

    def __init__(
        self, runner: CandidateRunner, start: Candidate, target: Target, outcome: Outcome, others: Sequence[Target]
    ) -> None:
        self._runner, self.target = runner, target
        self._complaints = _complaints(outcome)
        self.signature = outcome.signature
        self.start = start
        if outcome.kind is Kind.CRASH and target.compiler.family == "Clang":
            quicker = unsymbolized(target)
            self.target = quicker if runner.run(start, quicker).outcome.signature == self.signature else target
        self._witness = next((each for each in others if runner.build(start, each).outcome.passed), None)
        cautious = not self._witness and outcome.kind not in (Kind.CRASH, Kind.INVALID_MODULE)
        self.passes: Sequence[passes.Pass] = passes.REMOVALS if cautious else passes.CODE_AND_DATA
        if self._witness:
            format = route_of(self._witness).format
            self.guard = f"{self._witness.compiler.label} compiles every step to {format}, so the HLSL stays valid"
        else:
            self.guard = "no compiler here accepts the test, so steps were only kept from adding errors of their own"

    def judge(self, case: Candidate) -> Candidate | None:
        """The candidate if it is valid and still fails. A witness that is a library is quick, so it is asked first."""
        quick = self._witness and self._witness.compiler.library
        checks = (self._is_valid, self._still_fails) if quick else (self._still_fails, self._is_valid)
        return case if all(check(case) for check in checks) else None

    def _still_fails(self, case: Candidate) -> bool:
        outcome = self._runner.run(case, self.target).outcome
        return outcome.signature == self.signature and bool(self._witness or _complaints(outcome) <= self._complaints)

    def _is_valid(self, case: Candidate) -> bool:
        return not self._witness or self._runner.build(case, self._witness).outcome.passed


def _complaints(outcome: Outcome) -> set[str]:
    return {generalize(line.partition("error: ")[2]) for line in outcome.diagnostics}
