"""Writes candidates as test files, and runs or builds them."""

import threading

from msgspec.structs import replace

from shadertrial.reduce.candidate import Candidate
from shadertrial.reduce.template import MODULE_FILE, TestTemplate
from shadertrial.routes.targets import with_command
from shadertrial.runner.script import COMPILER
from shadertrial.runner.session import Session
from shadertrial.runner.targets import Target
from shadertrial.runner.trial import Attempt, Trial
from shadertrial.suite.local_config import LocalConfigs
from shadertrial.suite.testfile import TestFile


class CandidateRunner:
    def __init__(self, session: Session, template: TestTemplate, *, fresh: bool = False) -> None:
        """With `fresh`, each run gets a device that has run nothing."""
        self.session = session
        self.template = template
        self.fresh = fresh

    def run(self, case: Candidate, target: Target) -> Attempt:
        attempt = run_once(self.session, self.write(case), target, fresh=self.fresh).attempt
        assert attempt, "a candidate has no conditions"
        return attempt

    def build(self, case: Candidate, target: Target, *arguments: str) -> Attempt:
        return self.session.build(self.write(case), target, arguments, trusted=True)

    def write(self, case: Candidate) -> TestFile:
        """Write a candidate as a test. Each thread has one file, which it writes over."""
        folder = self.session.workers.directory / f"candidate-{threading.get_ident()}"
        folder.mkdir(exist_ok=True)
        if case.module:
            (folder / MODULE_FILE).write_bytes(case.module)
        path = folder / self.template.file_name
        path.write_bytes(self.template.write(case).encode())
        return TestFile.alone(path)


def run_once(session: Session, test: TestFile, target: Target, *, fresh: bool) -> Trial:
    """Run a test without retries. With `fresh` the device is opened anew, so that no memory holds an earlier result."""
    if not fresh or not target.device:
        return session.run(test, target, confirmed=None)
    shared = session.workers.device(target.device, session.options.layers)
    with shared.private() as private:
        return session.run(test, target, confirmed=None, stand_ins={shared: private})


def unsymbolized(target: Target) -> Target:
    """The target without LLVM's naming of a crash's frames, which takes as long as the compile did."""
    return with_command(target, f"env LLVM_DISABLE_SYMBOLIZATION=1 {COMPILER}")


def as_configured_for(test: TestFile, target: Target) -> Target:
    """The target with what the test's `lit.local.cfg` sets, for candidates that are written to another folder."""
    config = target.folders.config(test.root, test.path.parent)
    return replace(target, folders=LocalConfigs(config.features, config.substitutions))
