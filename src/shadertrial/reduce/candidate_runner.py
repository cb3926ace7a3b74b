"""Writes candidates as test files, and runs or builds them."""

import threading

from msgspec.structs import replace

from shadertrial.reduce.candidate import Candidate
from shadertrial.reduce.template import MODULE_FILE, TestTemplate
from shadertrial.routes.targets import with_command
from shadertrial.runner.script import COMPILER
from shadertrial.runner.session import Session
from shadertrial.runner.targets import Target
from shadertrial.runner.trial import Attempt
from shadertrial.suite.local_config import LocalConfigs
from shadertrial.suite.testfile import TestFile


class CandidateRunner:
    def __init__(self, session: Session, template: TestTemplate) -> None:
        self.session = session
        self.template = template

    def run(self, case: Candidate, target: Target) -> Attempt:
        attempt = self.session.run(self.write(case), target, confirmed=None).attempt
        assert attempt, "a candidate has no conditions"
        return attempt

    def build(self, case: Candidate, target: Target) -> Attempt:
        return self.session.build(self.write(case), target, trusted=True)

    def write(self, case: Candidate) -> TestFile:
        """Write a candidate as a test. Each thread has one file, which it writes over."""
        folder = self.session.workers.directory / f"candidate-{threading.get_ident()}"
        folder.mkdir(exist_ok=True)
        if case.module:
            (folder / MODULE_FILE).write_bytes(case.module)
        path = folder / self.template.file_name
        path.write_bytes(self.template.write(case).encode())
        return TestFile.alone(path)


def unsymbolized(target: Target) -> Target:
    """The target without LLVM's naming of a crash's frames, which takes as long as the compile did."""
    return with_command(target, f"env LLVM_DISABLE_SYMBOLIZATION=1 {COMPILER}")


def as_configured_for(test: TestFile, target: Target) -> Target:
    """The target with what the test's `lit.local.cfg` sets, for candidates that are written to another folder."""
    config = target.folders.config(test.root, test.path.parent)
    return replace(target, folders=LocalConfigs(config.features, config.substitutions))
