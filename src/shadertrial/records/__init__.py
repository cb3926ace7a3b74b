"""The records that cross package borders. A local run and an ingested log produce the same ones."""

from shadertrial.records.command import Completed, Invocation, StepLog
from shadertrial.records.configuration import Api, Configuration, ModuleFormat
from shadertrial.records.outcome import Element, Kind, Mismatch, Outcome, Step
from shadertrial.records.result import Result, Run, timestamp
from shadertrial.records.status import Status, status_of
from shadertrial.records.verdict import Action, Blame, Confidence, Finding, Verdict

__all__ = [
    "Action",
    "Api",
    "Blame",
    "Completed",
    "Confidence",
    "Configuration",
    "Element",
    "Finding",
    "Invocation",
    "Kind",
    "Mismatch",
    "ModuleFormat",
    "Outcome",
    "Result",
    "Run",
    "Status",
    "Step",
    "StepLog",
    "Verdict",
    "status_of",
    "timestamp",
]
