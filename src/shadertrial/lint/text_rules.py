"""Rules that need only the text of a test."""

import difflib
import re
from collections.abc import Iterator

from msgspec import Struct

from shadertrial.errors import Error, InputError, UnsupportedError
from shadertrial.lint.model import Defect, Fix, Severity
from shadertrial.lint.near_directives import near_directives
from shadertrial.lint.registry import Rules
from shadertrial.routes.folders import COMPUTED
from shadertrial.routes.logic import possible
from shadertrial.routes.subject import Subject
from shadertrial.suite import filecheck
from shadertrial.suite.directives import Condition
from shadertrial.suite.expressions import feature_names
from shadertrial.suite.features import FeatureRules

_NEVER = "false"
"""lit gives this name no meaning, and people write `REQUIRES: false` to switch a test off."""
_LINK = re.compile(r"https?://|\w#\d+|(?i:issue|bug)s? #?\d+")
_COMMENT = re.compile(r"[ \t]*(#|//|;)(?!--- )")
_CHECK = re.compile(r"^[ \t]*(?:#+|//+|;+)[ \t]*CHECK(?:-[A-Z]+)?:", re.MULTILINE)


class Text(Struct, frozen=True):
    subject: Subject
    features: FeatureRules

    def exists(self, name: str) -> bool:
        added = self.subject.folder.features
        return name == _NEVER or self.features.can_produce(name) or any(self._adds(each, name) for each in added)

    def _adds(self, added: str, name: str) -> bool:
        """Whether a feature of lit's configuration can be this one. The feature rules judge the families they know."""
        if COMPUTED not in added:
            return added == name
        is_known = any(self.features.can_produce(added.replace(COMPUTED, number)) for number in ("1", "1.0.0"))
        return not is_known and bool(re.fullmatch(".+".join(map(re.escape, added.split(COMPUTED))), name))


RULES = Rules[Text]()


@RULES.rule
def unknown_feature(text: Text) -> Iterator[Defect]:
    for condition in text.subject.directives.conditions:
        for name in feature_names(condition.expression):
            if text.exists(name):
                continue
            known = sorted(text.features.fixed_names)
            recased = [each for each in known if each.lower() == name.lower()]
            parts = name.split("-")
            joined = [" && ".join(parts)] if all(map(text.exists, parts)) else []
            guesses = recased or joined or difflib.get_close_matches(name, known, n=1, cutoff=0.75)
            yield Defect(
                line=condition.line,
                message=f"no configuration has the feature `{name}`, so it is always false"
                + (f"; did you mean `{guesses[0]}`?" if guesses else ""),
                fix=Fix.replacing(text.subject.lines, condition.line, name, recased[0]) if len(recased) == 1 else None,
            )


@RULES.rule
def misspelled_directive(text: Text) -> Iterator[Defect]:
    for near in near_directives(text.subject.text):
        names = re.findall(r"[-+=.\w]+", near.expression)
        if all(map(text.exists, names)):
            yield Defect(
                line=near.line,
                message=f"lit takes `{near.written} {near.expression}` for a comment; write `{near.keyword}`",
                fix=Fix.replacing(text.subject.lines, near.line, near.written, near.keyword),
            )


@RULES.rule
def impossible_condition(text: Text) -> Iterator[Defect]:
    directives = text.subject.directives
    impossible = [each for each in directives.conditions if possible(each.expression) is False]
    for condition in impossible:
        yield Defect(line=condition.line, message=f"`{condition.expression}` holds on no configuration")
    for condition in directives.conditions:
        # Without brackets, `||` binds last.
        plain = condition not in impossible and not re.search("[({]", condition.expression)
        for part in condition.expression.split("||") if plain else []:
            if possible(part) is False:
                yield Defect(line=condition.line, message=f"`{part.strip()}` holds on no configuration")

    gates = directives.requires + directives.unsupported
    on_purpose = any(not feature_names(each.expression) for each in gates)
    if gates and not on_purpose and not impossible and text.subject.runs_with() is False:
        message = "no configuration runs the test: its REQUIRES and UNSUPPORTED lines exclude them all"
        # With UNSUPPORTED alone, that is how a test is put aside.
        unsupported = tuple(each.expression for each in directives.unsupported)
        severity = Severity.ERROR if possible(failing=unsupported) else Severity.WARNING
        yield Defect(line=max(each.line for each in gates), message=message, severity=severity)


@RULES.rule
def shadowed_xfail(text: Text) -> Iterator[Defect]:
    subject = text.subject
    if not subject.runs_with():
        return
    standing = [each for each in subject.directives.xfails if possible(each.expression)]
    # From the last, so that of two equal lines it is the second that goes.
    for xfail in standing[::-1]:
        others = [each for each in standing if each is not xfail]
        if subject.runs_with(xfail.expression, failing=tuple(each.expression for each in others)) is False:
            standing = others
            message = f"`XFAIL: {xfail.expression}` has no effect: {_shadow(subject, xfail, others)}"
            yield Defect(line=xfail.line, message=message, severity=Severity.WARNING)


def _shadow(subject: Subject, xfail: Condition, others: list[Condition]) -> str:
    if not subject.runs_with(xfail.expression):
        return "the test does not run there"
    for other in others:
        if subject.runs_with(xfail.expression, failing=(other.expression,)) is False:
            return f"`XFAIL: {other.expression}` on line {other.line} covers it"
    return "the other XFAIL lines cover it"


@RULES.rule
def xfail_without_reason(text: Text) -> Iterator[Defect]:
    lines = text.subject.lines
    for number, xfail in {each.line: each for each in reversed(text.subject.directives.xfails)}.items():
        first = number
        while first > 1 and _COMMENT.match(lines[first - 2]) and "RUN:" not in lines[first - 2]:
            first -= 1
        if not _LINK.search("\n".join(lines[first - 1 : number])):
            message = f"no comment above `XFAIL: {xfail.expression}` links to a bug"
            yield Defect(line=number, message=message, severity=Severity.WARNING)


@RULES.rule
def checks_nothing(text: Text) -> Iterator[Defect]:
    subject = text.subject
    if not any("offloader" in each.text for each in subject.directives.script):
        for part in subject.parts:
            if re.search("^Shaders:", part.text, re.MULTILINE):
                yield Defect(line=part.line - 1, message=f"no RUN line gives `{part.name}` to the offloader")


@RULES.rule
def malformed(text: Text) -> Iterator[Defect]:
    for command, call in text.subject.filecheck_calls():
        try:
            options = filecheck.parse_options(call.arguments)
            if options.check_file == "%s":
                filecheck.Checker(text.subject.text, options)
        except InputError as error:
            yield Defect(line=error.line or command.line, message=f"FileCheck: {error.cause}")
        except UnsupportedError:
            continue
        except Error as error:
            yield Defect(line=command.line, message=str(error))


@RULES.rule
def unread_checks(text: Text) -> Iterator[Defect]:
    subject = text.subject
    check = _CHECK.search(subject.text)
    if check and not any(re.search("(?i)FileCheck", each.text) for each in subject.directives.script):
        line = subject.text.count("\n", 0, check.start()) + 1
        yield Defect(line=line, message="the test has CHECK lines, and no RUN line gives them to FileCheck")
