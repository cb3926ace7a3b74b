"""From the facts of a configuration to its lit features, by the rules in features.toml and the settings."""

import itertools
import re
from collections.abc import Iterator, Mapping, Sequence
from functools import cache, cached_property
from pathlib import Path

import msgspec

from shadertrial.toolchain.settings import FeatureRule, Settings

Facts = Mapping[str, Sequence[str]]
"""What is known of a configuration. A fact may have several values, as `extension` does."""

_PLACEHOLDER = re.compile(r"\{(\w+)\}")


class FeatureRules:
    """The built-in rules, and those of the settings."""

    def __init__(self, settings: Settings) -> None:
        self._rules = _built_in_rules() + settings.feature_rules
        self._always = frozenset(settings.features)

    def derive(self, facts: Facts) -> frozenset[str]:
        return self._always.union(*(_apply(rule, facts) for rule in self._rules))

    def can_produce(self, name: str) -> bool:
        """Whether some configuration could have this feature. A name with a `{{regex}}` is taken on trust."""
        return name in self.fixed_names or "{{" in name or any(each.fullmatch(name) for each in self._patterns)

    @cached_property
    def fixed_names(self) -> frozenset[str]:
        """The features that the rules spell out in full."""
        names = set(self._always)
        for rule in self._rules:
            for template in rule.add:
                source = _pattern_for(template, rule).removeprefix("(?:").removesuffix(")")
                if not _PLACEHOLDER.search(template):
                    names.add(template)
                elif re.fullmatch(r"[\w|]+", source):
                    names.update(source.split("|"))
        return frozenset(names)

    @cached_property
    def _patterns(self) -> list[re.Pattern[str]]:
        templates = ((template, rule) for rule in self._rules for template in rule.add if "{" in template)
        return [re.compile(_pattern_for(template, rule)) for template, rule in templates]


def description_pattern(features: frozenset[str]) -> str | None:
    """The pattern for a device's description by which the built-in rules give one of these features, such as `NV`."""
    rules = (rule for rule in _built_in_rules() if rule.when.keys() == {"description"})
    return next((rule.when["description"].removeprefix("(?i)") for rule in rules if features & set(rule.add)), None)


@cache
def _built_in_rules() -> tuple[FeatureRule, ...]:
    return msgspec.toml.decode(Path(__file__).with_suffix(".toml").read_bytes(), type=Settings).feature_rules


def _apply(rule: FeatureRule, facts: Facts) -> Iterator[str]:
    if not rule.when.keys() <= facts.keys():
        return
    matches = [
        [match for value in facts[fact] if (match := re.search(pattern, value))] for fact, pattern in rule.when.items()
    ]
    for combination in itertools.product(*matches):
        groups = {name: text for match in combination for name, text in match.groupdict("").items()}
        yield from (template.format_map(groups) for template in rule.add)


def _pattern_for(template: str, rule: FeatureRule) -> str:
    """A regular expression for all that the template can give: each `{x}` becomes the pattern of group x."""

    def group(name: str) -> str:
        found = re.search(rf"\(\?P<{name}>((?:[^()]|\([^()]*\))*)\)", " ".join(rule.when.values()))
        return f"(?:{found[1]})" if found else ".*"

    parts = _PLACEHOLDER.split(template)
    return "".join(group(part) if index % 2 else re.escape(part) for index, part in enumerate(parts))
