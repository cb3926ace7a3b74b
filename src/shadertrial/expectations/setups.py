"""What a configuration's name does not fix, though a test's result depends on it."""

import re
from contextlib import suppress

from msgspec.structs import replace

from shadertrial.errors import InputError
from shadertrial.expectations.vocabulary import essentials
from shadertrial.records import Configuration
from shadertrial.results.workflows import Workflows
from shadertrial.suite.discovery import LOCAL_CONFIG
from shadertrial.suite.features import FeatureRules
from shadertrial.suite.testfile import TestFile

Setup = tuple[str, frozenset[str]]
"""A configuration's name, and those of its features that count."""

_CONDITION = re.compile(r"%if\s(.*?)%\{", re.DOTALL)
_QUOTED = re.compile(r"""["']([-+=.\w]+)["']""")
_FEATURE = re.compile(r"[-+=.\w]+")


class Setups:
    """A label may pass to another compiler or device, and `--feature` may change a test's commands under one label."""

    def __init__(self, test: TestFile, workflows: Workflows, rules: FeatureRules) -> None:
        self._rules = rules
        self._workflows = {each.name for each in workflows.configurations}
        self._asked = set(_FEATURE.findall(" ".join(_CONDITION.findall(test.read_text()))))
        for config in (folder / LOCAL_CONFIG for folder in test.path.parents if folder.is_relative_to(test.root)):
            with suppress(InputError):
                self._asked.update(_QUOTED.findall(TestFile.alone(config).read_text()))
        self._asked = {each for each in self._asked if not each.startswith("VK_")}  # A log leaves extensions out.

    def of(self, configuration: Configuration) -> Setup:
        features = frozenset() if configuration.name in self._workflows else configuration.features
        return configuration.name, features.intersection([*essentials(features), *self._asked])

    def without_given_features(self, configuration: Configuration) -> Configuration:
        """The configuration without the features that the test asks about, and that only `--feature` sets."""
        given = {each for each in self.of(configuration)[1] if not self._rules.can_produce(each)}
        return replace(configuration, features=configuration.features - given)


def distinct_name(setup: Setup, holder: Setup) -> str:
    """A name for a setup whose own is held by another, as in `cc/llvmpipe (DXC)` or `dxc/llvmpipe (!Fixed)`."""
    (name, ours), (_, theirs) = setup, holder
    lacking = theirs - ours - (frozenset(essentials(theirs)) if essentials(ours - theirs) else frozenset())
    return f"{name} ({', '.join([*sorted(ours - theirs), *(f'!{each}' for each in sorted(lacking))])})"
