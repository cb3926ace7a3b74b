"""Whether a candidate still gives the same wrong value.

Its expected values come from a trusted path: the reference device, with the module of a compiler for which it gives
what the test's author expected. A signature says little about a wrong value, so the first wrong element is pinned as
well: a candidate has to give those very bits where those very bits are right.
"""

import math
from collections.abc import Callable, Sequence
from enum import Enum, auto

from msgspec import Struct
from msgspec.structs import replace

from shadertrial.devices.reference import rules
from shadertrial.errors import Error
from shadertrial.pipeline.load import load_pipeline
from shadertrial.pipeline.model import Buffer, Expectation, Rule
from shadertrial.pipeline.rules import compare
from shadertrial.pipeline.values import FRACTION_BITS, bit_patterns, number
from shadertrial.records import Element, Kind, Outcome
from shadertrial.reduce.candidate import Candidate, Check
from shadertrial.reduce.candidate_runner import CandidateRunner
from shadertrial.reduce.device_oracle import DeviceOracle, Model, module_name
from shadertrial.routes.behaviour import Behaviour
from shadertrial.runner.targets import Target
from shadertrial.runner.trial import Attempt

_PRINTED_ULPS = 16
"""FileCheck sees six digits of a float, so a smaller error cannot be the one that it saw."""
_GROSS_ERROR = 1 / 16
"""No rounding explains a float that is off by this much of its size, and of 1."""


class AgreementError(Error):
    """The device and the reference device differ by too little for a wrong value to be followed."""


class Pin(Enum):
    """How much of the first wrong element a candidate has to keep."""

    BITS = auto()
    PLACE = auto()
    BUFFER = auto()


class WrongValue(Struct, frozen=True):
    """Where the original gave a wrong value, and where the right one may be had."""

    target: Target
    attempt: Attempt
    witnesses: Sequence[Target]
    wave_size: int
    passes_on_reference: Callable[[Target], bool]
    """Runs the original with a compiler. It is asked only where FileCheck checks."""


class ValueOracle(DeviceOracle):
    def __init__(self, runner: CandidateRunner, start: Candidate, wrong: WrongValue) -> None:
        offload, outcome = wrong.attempt.offloads[-1], wrong.attempt.outcome
        self._original = load_pipeline(offload.pipeline, offload.pipeline_path)
        self._mismatch = next(iter(outcome.mismatches), None)
        self._passes_on_reference = wrong.passes_on_reference
        self._pinned: Element | None = None
        self._pin = Pin.BITS
        self._wrong_bits_vary = False
        super().__init__(runner, start, wrong.target, outcome, wrong.witnesses, wrong.wave_size)
        assert self._model
        self._rule = self._choose_rule(self._model, offload.modules)
        checked = self._with_check(start, self._model.behaviour)
        assert checked
        self.start = checked
        self.pin(checked)
        if runner.fresh:  # What a race reads may be whatever the memory held.
            first = self._pinned
            self.pin(checked)
            self._wrong_bits_vary = first != self._pinned

    @property
    def guard(self) -> str:
        assert self._model
        choices = ", ".join(sorted(self._model.behaviour.rules))
        source = f"expected values are the reference device's for {module_name(self._model.target)}"
        guard = f"{source}, with no undefined behaviour at any step"
        return f"{guard}; the original depends on what the API leaves open ({choices})" if choices else guard

    @property
    def is_beyond_doubt(self) -> bool:
        """Whether other wrong values would be a fault too, with no rounding or open choice to explain them."""
        assert self._model
        assert self._pinned
        return self._model.behaviour.rules <= {rules.WAVE_SIZE.name} and self._is_gross(self._pinned)

    def pin(self, case: Candidate) -> None:
        """From now on, follow the first wrong element of this case."""
        outcome = self._runner.run(case, self.target).outcome
        if outcome.kind is not Kind.WRONG_VALUE or not (first := self._followed(case, outcome)):
            raise AgreementError(
                "the device agrees with the reference device within the test's tolerance: see `shadertrial triage`"
            )
        self.signature, self._pinned, self._pin = outcome.signature, first, Pin.BITS

    def loosen(self, pin: Pin) -> None:
        """Let the wrong element take other values, for steps that cut down how it is computed."""
        self._pin = pin

    def _is_gross(self, element: Element) -> bool:
        format = self._original.buffer(self._rule.actual).format
        if format not in FRACTION_BITS:
            return True
        expected, actual = number(format, element.expected), number(format, element.actual)
        is_finite = math.isfinite(expected) and math.isfinite(actual)
        return is_finite and not math.isclose(expected, actual, rel_tol=_GROSS_ERROR, abs_tol=_GROSS_ERROR)

    def _choose_model(self, targets: Sequence[Target]) -> Model | None:
        reasons = {}
        for target in targets:
            try:
                return self._trusted_model(target)
            except Error as error:
                reasons[module_name(target)] = str(error)
        listed = "".join(f"\n  {label}: {reason}" for label, reason in reasons.items())
        raise Error(
            f"there is no trusted path for the expected values of a smaller test:{listed}\n"
            "Add a --compiler that gets the test right, or ask `shadertrial triage` whether the test is at fault."
        )

    def _trusted_model(self, target: Target) -> Model:
        model = self._model_on(target, "")
        if model and model.behaviour.undefined and self._mismatch:
            model = self._model_on(target, self._mismatch.buffer)
        if not model:
            raise Error("the test does not compile")
        if finding := model.behaviour.undefined:
            raise Error(f"the test has undefined behaviour: {finding.message}")
        if rule := self._failed_rule():
            buffers = model.behaviour.buffer(rule.expected), model.behaviour.buffer(rule.actual)
            right = bool(buffers[0] and buffers[1] and not compare(rule, buffers[0], buffers[1]))
        else:
            right = self._passes_on_reference(target)
        if not right:
            raise Error("the test fails on the reference device too")
        return model

    def _failed_rule(self) -> Expectation | None:
        names = (self._mismatch.result, self._mismatch.buffer) if self._mismatch else None
        return next((each for each in self._original.results if (each.name, each.actual) == names), None)

    def _choose_rule(self, model: Model, modules: Sequence[bytes]) -> Expectation:
        """The rule that failed, or one that stands for the CHECK lines, with an expected buffer of its own."""
        rule = self._failed_rule() or self._rule_for_output(model.behaviour, modules)
        name = f"Trusted{rule.actual}"
        while any(buffer.name == name for buffer in self._original.buffers):
            name += "_"
        return replace(rule, expected=name)

    def _rule_for_output(self, right: Behaviour, modules: Sequence[bytes]) -> Expectation:
        assert self.target.device
        observed = self._runner.session.execute(self.target.device, self._original, modules).buffers
        pairs = zip(right.buffers, observed, strict=True)
        wrong = [_rule_for(actual) for expected, actual in pairs if compare(_rule_for(actual), expected, actual)]
        named = [each for each in wrong if self._mismatch and each.actual == self._mismatch.buffer]
        if not (rule := next(iter(named or wrong), None)):
            raise Error("what FileCheck finds wrong is not the data of a buffer, and only that can be followed")
        return rule

    def _with_check(self, case: Candidate, modelled: Behaviour) -> Candidate | None:
        if not (right := modelled.buffer(self._rule.actual)):
            return None
        values = bit_patterns(right.format, b"".join(right.data))
        if self._pinned and self._pin is Pin.BITS and self._pinned.expected not in values:
            return None
        return replace(case, check=Check(self._rule, right, modelled.unsure))

    def _followed(self, case: Candidate, outcome: Outcome) -> Element | None:
        """The wrong element that is pinned, or held against the pinned one."""
        return next((element for each in outcome.mismatches[:1] for element in each.elements), None)

    def _is_same_failure(self, case: Candidate, outcome: Outcome) -> bool:
        first, pinned = self._followed(case, outcome), self._pinned
        if not first or not pinned or outcome.signature != self.signature:
            return False
        if self._pin is Pin.BITS:
            return first.expected == pinned.expected and (self._wrong_bits_vary or first.actual == pinned.actual)
        return self._is_gross(first) and (self._pin is Pin.BUFFER or first.index == pinned.index)


def _rule_for(buffer: Buffer) -> Expectation:
    exact = Expectation(name="Test", rule=Rule.EXACT, actual=buffer.name, expected="")
    return replace(exact, rule=Rule.ULP, ulps=_PRINTED_ULPS) if buffer.format in FRACTION_BITS else exact
