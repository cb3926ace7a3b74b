"""From the name of a CI workflow, job or artifact to a configuration, by workflows.toml and the settings."""

import re
from collections.abc import Iterable
from functools import cache
from pathlib import Path

import msgspec
from msgspec import Struct

from shadertrial.records import Api, Configuration
from shadertrial.toolchain.settings import Settings

_COMPILERS = ("DXC", "Clang")
_APIS = {"d3d12": Api.DIRECTX, "vk": Api.VULKAN, "mtl": Api.METAL}
_SYSTEMS = ("Windows", "Darwin", "Linux")
_SYNONYMS = {"vk": "vulkan", "d3d12": "directx", "dx": "directx", "nvidia": "nv", "qualcomm": "qc", "mtl": "metal"}
_TARGET = r"check-hlsl-(clang-)?(warp-d3d12|d3d12|vk-lavapipe|vk|mtl)"
_GPU_SUITE = r"(?:OffloadTest|HLSLTest)(?:-(clang-)?(warp-)?(d3d12|vk|mtl)(-lavapipe)?)?"


class _Family(Struct, frozen=True):
    name: str
    file: str
    runner: str
    suite: str
    features: tuple[str, ...]
    compilers: tuple[str, ...] = _COMPILERS


class _Exclusion(Struct, frozen=True):
    pattern: str
    when: frozenset[str]


class _Data(Struct, frozen=True):
    families: tuple[_Family, ...]
    exclusions: tuple[_Exclusion, ...]
    runners: dict[str, tuple[str, ...]]


@cache
def _data() -> _Data:
    return msgspec.toml.decode(Path(__file__).with_suffix(".toml").read_bytes(), type=_Data)


class Workflows:
    """The built-in workflows and those of the settings. One in the settings replaces a built-in one of its name."""

    def __init__(self, settings: Settings | None = None) -> None:
        self._by_name: dict[str, Configuration] = {}
        self._names: dict[str, str] = {}
        for family in _data().families:
            for compiler in family.compilers:
                member = _member(family, compiler, family.runner)
                self._add(member, [family.file.format(compiler)])
        built_in = frozenset().union(*(each.features for each in self._by_name.values()))
        for workflow in settings.workflows if settings else ():
            self._add(configuration_with(workflow.name, workflow.features), workflow.aliases)
        self._added_features = frozenset().union(*(each.features for each in self._by_name.values())) - built_in

    def _add(self, configuration: Configuration, aliases: Iterable[str]) -> None:
        self._by_name[configuration.name] = configuration
        self._names |= {key: configuration.name for name in (*aliases, configuration.name) if (key := _key(name))}

    @property
    def configurations(self) -> tuple[Configuration, ...]:
        return tuple(self._by_name.values())

    def named(self, name: str) -> Configuration | None:
        """The workflow with this name, alias, job id or file name, whatever its case and punctuation."""
        return self._by_name.get(self._names.get(_key(name), ""))

    def find(self, text: str) -> Configuration | None:
        """The one workflow that a job's, artifact's or file's name, or a sentence, mentions."""
        key = _key(text)
        found = [name for name in self._names if name in key]
        # "Windows D3D12 AMD Clang GBV" does not also mention "Windows D3D12 AMD Clang".
        names = {self._names[name] for name in found if not any(name in other for other in found if other != name)}
        if names:
            return self._by_name[names.pop()] if len(names) == 1 else None
        return self._on_runner(text.lower())

    def _on_runner(self, text: str) -> Configuration | None:
        """A pull request's job and an artifact are named by a runner and a build target."""
        runners = [runner for runner in _data().runners if runner in text]
        targets = set(re.findall(_TARGET, text))
        if len(runners) != 1 or len(targets) != 1:
            return None
        [runner], [(clang, suite)] = runners, targets
        compiler = "Clang" if clang else "DXC"
        families = [family for family in _data().families if family.suite == suite]
        if own := next((family for family in families if family.runner == runner), None):
            return self._by_name[own.name.format(compiler)]
        # A software driver also runs on hosts that have no scheduled workflow for it.
        return _member(families[0], compiler, runner) if "-" in suite else None

    def features_named(self, words: Iterable[str]) -> frozenset[str]:
        """The features that words such as the tags of a title stand for. Other words are ignored."""
        spelled = {feature.lower(): feature for each in self._by_name.values() for feature in each.features}
        lowered = (_SYNONYMS.get(word.lower(), word.lower()) for word in words)
        return frozenset(spelled[word] for word in lowered if word in spelled)

    def has(self, configuration: Configuration, feature: str) -> bool | None:
        """Whether a lit feature is set on a configuration, local or ingested; None when that is not known."""
        if feature in configuration.features:
            return True
        if configuration.features_complete:
            return False
        is_workflow = configuration.name in self._by_name
        facts = configuration.features | {"*"} if is_workflow else configuration.features
        if not facts.isdisjoint(_excluders(feature)):
            return False
        return False if is_workflow and self._is_label(feature) else None

    def _is_label(self, feature: str) -> bool:
        """Whether only the settings' workflows give this feature, so that no other workflow can have it."""
        if feature not in self._added_features:
            return False
        from shadertrial.suite.features import FeatureRules

        return not FeatureRules(Settings()).can_produce(feature)


def configuration_with(name: str, features: Iterable[str]) -> Configuration:
    known = frozenset(features)
    compiler, host = (next((each for each in group if each in known), "") for group in (_COMPILERS, _SYSTEMS))
    api = next((each for each in _APIS.values() if each in known), None)
    return Configuration(name=name, compiler=compiler, api=api, host=host, features=known)


def is_gpu_suite(suite: str) -> bool:
    """Whether lit's name for a suite is one of offload-test-suite's, whose results depend on a device."""
    return bool(re.fullmatch(_GPU_SUITE, suite))


def suite_features(suite: str) -> frozenset[str]:
    """What lit's name for a suite fixes. It never gives the vendor: a lavapipe job's suite may be plain `vk`."""
    found = re.fullmatch(_GPU_SUITE, suite)
    if not found or not found[3]:
        return frozenset()
    clang, warp, api, lavapipe = found.groups()
    return frozenset(filter(None, ("Clang" if clang else "DXC", _APIS[api], warp and "WARP", lavapipe and "Lavapipe")))


def _member(family: _Family, compiler: str, runner: str) -> Configuration:
    name = family.name.format(compiler) + ("" if runner == family.runner else f" on {runner}")
    return configuration_with(name, (*family.features, compiler, *_data().runners[runner]))


@cache
def _excluders(feature: str) -> frozenset[str]:
    return frozenset().union(*(each.when for each in _data().exclusions if re.fullmatch(each.pattern, feature)))


def _key(name: str) -> str:
    """The words of a name between spaces, so that `in` matches whole words."""
    words = [_SYNONYMS.get(word, word) for word in re.findall(r"[^\W_]+", re.sub(r"\.ya?ml$", "", name.lower()))]
    return f" {' '.join(words)} " if words else ""
