"""One test on one target, read and ready to run."""

from collections.abc import Mapping

from msgspec import Struct

from shadertrial.runner.inputs import Inputs
from shadertrial.runner.processes import TimeBudget
from shadertrial.runner.targets import Target
from shadertrial.suite.directives import Directives
from shadertrial.suite.local_config import FolderConfig
from shadertrial.suite.testfile import TestFile


class Job(Struct, frozen=True, kw_only=True, eq=False):
    test: TestFile
    text: str
    directives: Directives
    target: Target
    config: FolderConfig
    environment: Mapping[str, str]
    """The variables that its commands start with."""
    trusted: bool
    """Whether the test may run any command, as under lit. Otherwise `trust.py` limits what it can do."""
    build_only: bool = False
    """Whether it is only split and compiled."""
    cached: bool = True
    """Whether its compiles may be served from the cache."""
    compiler_arguments: tuple[str, ...] = ()
    """Extra arguments for each of the test's compiles."""
    budget: TimeBudget | None = None
    """A time limit that it shares with other work on the test, in place of one of its own."""
    inputs: Inputs | None = None
    """Where to note the files that it reads, if anyone wants to know."""
