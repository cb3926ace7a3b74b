"""From a failing step's output to an outcome and its signature, for live runs and logs alike."""

from shadertrial.symptoms.diagnosis import diagnose
from shadertrial.symptoms.signatures import is_distinctive
from shadertrial.symptoms.steps import step_of

__all__ = ["diagnose", "is_distinctive", "step_of"]
