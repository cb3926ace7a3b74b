"""Deciding which configuration and run a section belongs to, from the source, then the flags, then the context."""

import hashlib
import re
from collections.abc import Sequence

import msgspec
from msgspec.structs import replace

from shadertrial.errors import InputError
from shadertrial.records import Api, Configuration, Result, Run, Status, Step
from shadertrial.results.enrich import enrich_run
from shadertrial.results.readers.sections import COMPILER_REPOSITORIES, Hints, Section, agrees
from shadertrial.results.timeline import Column
from shadertrial.results.workflows import Workflows, configuration_with, is_gpu_suite, suite_features

UNNAMED = "log-"
"""How the id starts that is made for a run without one."""

_PULL_REQUEST_JOB = "Exec-Tests-"
_COMPILER_COMMAND = re.compile(r"""\$ ["']?(dxc|clang)\b""", re.IGNORECASE)
_HOSTS = {
    "Windows": (r"(?i)\bwindows\b", "Windows"),
    "Linux": (r"(?i)\blinux\b", "Linux"),
    "macOS": (r"(?i)\bmacos\b", "Darwin"),
    "ARM64": (r"(?i)\b(?:arm64|aarch64)\b", "host-arm64"),
}
"""For each word in the name of a host, how a report's title spells it, and its lit feature."""
_CLAUSE_END = re.compile(r"[.;]\s|\n|\b(?:but|while|whereas|though|although)\b")
_SAYS_IT_PASSES = re.compile(r"\b(?:x?pass|works|worked|succe|fine\b|not\b|unlike|except)|n't\b", re.IGNORECASE)


class Attribution:
    """Turns the sections of one file into columns, and keeps notes of what it had to assume."""

    def __init__(self, name: str, workflows: Workflows, hints: Hints) -> None:
        self._name, self._workflows, self._hints = name, workflows, hints
        self.notes: dict[str, None] = {}
        self.rows: Sequence[Section] = ()
        """The sections that come from the rows of the file's tables."""
        self.prose = ""
        self._suites: set[str] = set()
        self._told_of: set[tuple[str, str]] = set()
        """The configuration and test of each failure that only the prose has placed."""

    def columns(self, sections: Sequence[Section]) -> list[Column]:
        sections = [section for section in sections if section.statuses]
        if any(section.suite.endswith("-Unit") for section in sections):
            self.notes["unit tests are left out, since no device runs them"] = None
        sections = [section for section in sections if not section.suite.endswith("-Unit")]
        self._suites |= {section.suite for section in sections if section.suite}
        columns = [column for section in sections if (column := self._column(section))]
        return _without_repeats(columns) if self.rows else columns

    def _column(self, section: Section) -> Column | None:
        is_linked = section.run_id and not section.workflow
        linked = [row for row in self.rows if row.run_id == section.run_id] if is_linked else []
        if linked and not any(self._fits(self._of_row(row), section.suite) for row in linked):
            section, linked = replace(section, run_id="", url=""), []  # The link was to an earlier log of the report.
        row = self._row_of(section, linked)
        try:
            configuration = self._configuration(row or section)
        except InputError as error:
            if not self.rows and not self._told_of:
                raise
            self.notes[f"a log is left out: it {error.cause}"] = None
            return None
        if row and (flagged := self._flagged(section)) and flagged.name != configuration.name:
            self.notes[f"its table puts a log on {configuration.name}, so --configuration is not used"] = None
        if row and self._is_same_run(section, row):
            return self._built(replace(section, statuses={test: row.statuses[test] for test in section.statuses}), row)
        return self._built(section, section.follows or section, configuration)

    def _row_of(self, log: Section, linked: Sequence[Section]) -> Section | None:
        """The row of the file's tables that says where a log ran."""
        if log.workflow:
            return None
        if linked:
            rows = [row for row in linked if self._fits(self._of_row(row), log.suite)]
        else:
            rows = [row for row in self.rows if agrees(row, log) and self._fits(self._of_row(row), log.suite)]
            rows = [row for row in rows if log.statuses.items() <= row.statuses.items()] or rows
        if len({row.workflow for row in rows}) > 1 and (named := self._flagged(log) or self._from_prose(log)):
            rows = [row for row in rows if self._of_row(row).name == named.name]
        if len({row.workflow for row in rows}) != 1:
            return None
        return rows[0] if len(rows) == 1 else Section(origin="table", workflow=rows[0].workflow)

    @staticmethod
    def _is_same_run(log: Section, row: Section) -> bool:
        if not log.statuses.keys() <= row.statuses.keys() or log.run_id not in ("", row.run_id):
            return False
        # Output without its status line may be that of an XFAIL.
        return log.statuses.items() <= row.statuses.items() or (log.origin == "excerpt" and not log.run_id)

    def _configuration(self, section: Section) -> Configuration:
        if section.workflow:
            return self._of_row(section)
        flagged = self._flagged(section)
        job = self._workflows.named(self._hints.workflow) or self._workflows.find(section.job)
        # WARP's preview shares its job's name with the release, so there the flag knows better.
        if job and self._fits(job, section.suite) and not (flagged and flagged.features == job.features):
            if flagged and flagged.name != job.name:
                self.notes[f"names its own configuration, {job.name}, so --configuration is not used"] = None
            return job
        if flagged:
            if not self._fits(flagged, section.suite):
                raise InputError(f"is of the suite {section.suite}, which {flagged.name} does not run", self._name)
            self.notes[f"does not name its configuration; --configuration supplies {flagged.name}"] = None
            return flagged
        for clue, found in (("text", self._once(self._from_prose(section), section)), ("name", self._from_file_name())):
            if found and self._fits(found, section.suite):
                self.notes[f"the configuration, {found.name}, is taken from the file's {clue}"] = None
                return found
        return self._unnamed(section)

    def _once(self, named: Configuration | None, log: Section) -> Configuration | None:
        """Use the configuration that the prose names only for a test's first log. A second is usually from another."""
        failures = {(named.name, test) for test in log.outcomes} if named else set()
        if not failures.isdisjoint(self._told_of):
            return None
        self._told_of |= failures
        return named

    def _known(self, name: str) -> Configuration | None:
        """The workflow with this name. A name that merely contains one, such as `... Clang Debug`, does not match."""
        return self._workflows.named(name) or (self._workflows.find(name) if "check-hlsl" in name else None)

    def _of_row(self, row: Section) -> Configuration:
        if known := self._known(row.workflow):
            return known
        self.notes[f"{row.workflow} is not a known workflow; give its features in shadertrial.toml"] = None
        # Only these are safe to read off a name: "Lavapipe AMD" is not an AMD device.
        named = self._workflows.features_named(row.workflow.split())
        return configuration_with(row.workflow, (each for each in named if each in (*COMPILER_REPOSITORIES, *Api)))

    def _flagged(self, section: Section) -> Configuration | None:
        name, features = self._hints.configuration, self._hints.features
        if not name:
            return None
        if known := self._known(name):
            return configuration_with(known.name, known.features.union(features))
        if not features and not section.stated:
            self.notes[f"{name} is not a known workflow; give its lit features with --feature"] = None
        # The suites of one run of lit have the same tests, so each needs a column.
        name = f"{name} ({section.suite})" if len(self._suites) > 1 else name
        return configuration_with(name, _features_shown(section).union(features))

    def _from_prose(self, section: Section) -> Configuration | None:
        """The one workflow that a report names, or else the only one that fits its title's tags and the suite."""
        if not is_gpu_suite(section.suite) or not self.prose:
            return None
        text = "\n".join(line for line in self.prose[:16384].split("\n") if "│" not in line and "|" not in line)
        tags = self._workflows.features_named(re.findall(r"\[([\w-]{2,12})\]", text.strip().partition("\n")[0]))
        if any(status.failed for status in section.statuses.values()):  # Reports also say where the test passes.
            text = _failing(text)
        if (named := self._workflows.find(text)) and tags <= named.features:
            return named
        wanted = tags | suite_features(section.suite)
        fitting = [each for each in self._workflows.configurations if wanted <= each.features]
        return fitting[0] if tags and len(fitting) == 1 else None

    def _from_file_name(self) -> Configuration | None:
        """An artifact or a job's log is named after its configuration, or lies in a folder that is."""
        parts = reversed(re.split(r"[\\/]", self._name))
        return next(filter(None, map(self._workflows.find, parts)), None)

    def _unnamed(self, section: Section) -> Configuration:
        if self._hints.workflow:
            name = " / ".join(dict.fromkeys(filter(None, (self._hints.workflow, section.job.partition(" / ")[0]))))
            name = f"{name} ({section.suite})" if len(self._suites) > 1 else name
            self.notes[f"{name} is not a known workflow; give its features in shadertrial.toml"] = None
            return configuration_with(name, _features_shown(section))
        if _is_our_own(section):
            return configuration_with(section.suite, _features_shown(section).union(self._hints.features))
        if is_gpu_suite(section.suite):
            raise InputError(
                f"does not name its configuration, and the suite {section.suite} does not give the device; supply it"
                ' with --configuration, as in --configuration "Windows Vulkan QC Clang" or a name of your own',
                self._name,
            )
        # lit's name for DXC's suite is Clang, so only a command shows the compiler.
        compiler, title = _compiler_that_ran(section), self.prose.strip().partition("\n")[0]
        hosts = {word: feature for word, (pattern, feature) in _HOSTS.items() if re.search(pattern, _failing(title))}
        name = f"{compiler} on {' '.join(hosts)}" if compiler and hosts else f"unknown ({section.suite})"
        self.notes[f"does not name its configuration, so it is recorded as {name}; --configuration names it"] = None
        if not compiler:
            return configuration_with(name, self._hints.features)
        features = (compiler, *hosts.values(), *self._hints.features)
        return replace(configuration_with(name, features), host=" ".join(hosts))

    def _fits(self, configuration: Configuration, suite: str) -> bool:
        return all(self._workflows.has(configuration, feature) is not False for feature in suite_features(suite))

    def _built(self, section: Section, source: Section, configuration: Configuration | None = None) -> Column:
        """The results of a section, in the run that `source` describes."""
        hints = self._hints
        configuration = configuration or self._of_row(source)
        pull_request = section.pull_request or hints.pull_request
        is_pull_request = pull_request or _PULL_REQUEST_JOB in (section.job or self._name)
        commits = hints.commits | section.commits
        others = (commit for name, commit in hints.commits.items() if name not in COMPILER_REPOSITORIES.values())
        run = Run(
            id=source.run_id or hints.run_id or _digest(source, hints.started),
            configuration=replace(configuration, device=section.device),
            started=hints.started if hints.workflow else source.started or hints.started,
            origin="github" if hints.workflow else source.origin,
            suite=section.suite,
            attempt=hints.attempt,
            branch=hints.branch,
            event=hints.event or ("pull_request" if is_pull_request else ""),
            pull_request=pull_request,
            url=section.url or hints.url,
            compiler_commit=commits.get(COMPILER_REPOSITORIES.get(configuration.compiler, ""), ""),
            suite_commit=commits.get("offload-test-suite") or next(others, ""),
        )
        if stated := section.stated:
            features = stated.configuration.features | configuration.features
            named = replace(stated.configuration, name=configuration.name, features=features)
            own = replace(stated, configuration=named, id=hints.run_id or stated.id)
            run = enrich_run(own, replace(run, suite=""))
        return Column(run, _results(section, configuration.name))


def _failing(text: str) -> str:
    """A report's text without the clauses that say where the test passes."""
    return "\n".join(clause for clause in _CLAUSE_END.split(text) if not _SAYS_IT_PASSES.search(clause))


def _compiler_that_ran(section: Section) -> str:
    """The family of the compiler that the failing commands name, if they agree."""
    excerpts = (each.excerpt for each in section.outcomes.values() if each.step is Step.COMPILE)
    programs = {found[1].lower() for each in excerpts if (found := _COMPILER_COMMAND.match(each))}
    return {"dxc": "DXC", "clang": "Clang"}[programs.pop()] if len(programs) == 1 else ""


def _is_our_own(section: Section) -> bool:
    """`shadertrial run` prints a configuration's name, `COMPILER/DEVICE`, where lit prints a suite's."""
    return "/" in section.suite


def _features_shown(section: Section) -> frozenset[str]:
    if not _is_our_own(section):
        return suite_features(section.suite)
    label = re.split(r"[^a-z]", section.suite)[0]
    compilers = (each for each in COMPILER_REPOSITORIES if each.lower() == label and not section.stated)
    return frozenset(filter(None, (*compilers, section.api)))


def _without_repeats(columns: Sequence[Column]) -> list[Column]:
    """A table's row and the log that joins it are one result, and count once."""
    logged = {
        (column.run.id, Result(test=each.test, configuration=each.configuration, status=each.status))
        for column in columns
        for each in column.results
        if each.outcome
    }
    kept = (
        Column(one.run, [each for each in one.results if each.outcome or (one.run.id, each) not in logged])
        for one in columns
    )
    return [column for column in kept if column.results]


def _results(section: Section, configuration: str) -> list[Result]:
    detailed = {*section.outcomes, *section.reasons, *section.seconds, *section.flaky, *section.inputs}
    return [
        _detailed(section, test, configuration, status)
        if test in detailed
        else Result(test=test, configuration=configuration, status=status)
        for test, status in section.statuses.items()
    ]


def _detailed(section: Section, test: str, configuration: str, status: Status) -> Result:
    result = Result(
        test=test,
        configuration=configuration,
        status=status,
        outcome=section.outcomes.get(test),
        instability="flaky" if test in section.flaky else "",
        reason=section.reasons.get(test, ""),
        seconds=section.seconds.get(test, 0),
    )
    return section.inputs[test].added_to(result) if test in section.inputs else result


def _digest(section: Section, started: str) -> str:
    """An id for a run that has none. It rests on what was read, which no way of saving or pasting a log changes."""
    failures = [
        (outcome.signature, [mismatch.actual for mismatch in outcome.mismatches])
        for outcome in section.outcomes.values()
    ]
    content = (section.suite, section.started or started, section.duration, section.statuses, failures)
    return f"{UNNAMED}{hashlib.sha256(msgspec.msgpack.encode(content)).hexdigest()[:10]}"
