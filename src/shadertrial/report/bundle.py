"""The folder that `reduce` leaves for the vendor."""

import hashlib
import os
import platform
import re
from collections.abc import Iterator, Sequence
from pathlib import Path, PurePosixPath

from shadertrial import __version__
from shadertrial.builds.folder import module_suffix
from shadertrial.errors import InputError, UnsupportedError
from shadertrial.records import Api
from shadertrial.reduce.candidate import Candidate
from shadertrial.reduce.reduction import Shrunk
from shadertrial.reduce.reproducer import Reproducer
from shadertrial.reduce.template import MODULE_FILE
from shadertrial.report import markdown
from shadertrial.report.amber import amber_script
from shadertrial.report.bug import BugReport
from shadertrial.report.home_paths import without_home
from shadertrial.runner.targets import Target
from shadertrial.suite.own_outputs import BUNDLE_FILE, BUNDLE_MARK, BUNDLE_VERSIONS, is_bundle
from shadertrial.writing import OutputFolder, content_digest

_REPORT = "report.md"
_LISTED_FILE = re.compile(r"^\| `([^`]+)` \| `([0-9a-f]{16})` \|$", re.MULTILINE)
_LISTING_SUFFIXES = {".spv": ".spvasm", ".dxil": ".ll"}


class Bundle:
    def __init__(self, folder: Path | None, original: Path) -> None:
        """Refuse, before any reducing, a folder in which anything but an unedited bundle would be overwritten.

        The default folder is named after the test. It is also refused if it holds the bundle of another test.
        """
        self.folder = folder or Path(f"{original.stem}-reduced")
        subject = content_digest(os.fsencode(original.resolve()))
        self._output = OutputFolder(self.folder, subject, _unrecorded_files)
        if any(path.exists() and path.samefile(original) for path in self.files):
            raise InputError("the bundle would overwrite the test itself; choose another folder with -o", self.folder)
        for path in self.files:
            self._output.check(path.name)
        if self.files and not folder and self._output.earlier_subject != subject:
            raise InputError("this is the bundle of another test; choose a folder with -o", self.folder)

    @property
    def files(self) -> list[Path]:
        return _bundle_files(self.folder)

    def write_tests(self, shrunk: Shrunk, target: Target) -> list[Path]:
        """Write the reduced test, and the one with reduced SPIR-V if there is one. Returns their paths."""
        self._output.remove_stale()
        self._write(BUNDLE_VERSIONS, "".join(f"{without_home(line)}\n" for line in _versions(target)))
        frame, sources = shrunk.template.kept_in(self.folder), shrunk.best.sources
        tests = [self._write(frame.file_name, frame.write(shrunk.best, conditions=True))]
        for source in sources if frame.is_split else ():
            name = re.sub(r"[^\w.-]", "_", str(PurePosixPath(source.name).with_suffix("")))
            self._write(f"reduced.{name}.hlsl" if len(sources) > 1 else "reduced.hlsl", source.text.decode())
        if (case := shrunk.module_level) and case.module:
            self._output.write({MODULE_FILE: case.module})
            tests.append(self._write(str(Path(MODULE_FILE).with_suffix(".test")), frame.write(case, conditions=True)))
        return tests

    def write_modules(self, case: Candidate, reproducer: Reproducer, target: Target) -> list[str]:
        """Write a test's modules and Amber script beside it. Returns notes on what could not be written."""
        stem, modules = reproducer.test.path.stem, reproducer.modules
        for index, each in enumerate(modules):
            name, suffix = f"{stem}.{index}" if len(modules) > 1 else stem, module_suffix(each.module)
            self._output.write({name + suffix: each.module})
            if each.listing:
                self._write(name + _LISTING_SUFFIXES[suffix], without_home(each.listing))
        pipeline, configuration = case.pipeline, target.configuration
        if pipeline and modules and configuration.api == Api.VULKAN:
            name, first = f"{stem}.amber", modules[0]
            try:
                features = configuration.device_features
                self._write(name, amber_script(name, pipeline, first.module, first.listing, case.mismatches, features))
            except UnsupportedError as error:
                return [f"there is no {name}: {error}"]
        return []

    def write_report(self, report: BugReport, shrunk: Shrunk, original: str, notes: Sequence[str]) -> None:
        digests = [(markdown.code(path.name), markdown.code(_digest(path))) for path in self.files]
        paragraphs = [
            "## Reduced test",
            f"Reduced from {markdown.code(original)}, which has {shrunk.start.lines} lines of HLSL.",
            *(markdown.block(source.text.decode(), "hlsl") for source in shrunk.best.sources),
            markdown.block("\n".join(shrunk.template.kept_in(self.folder).script)),
            markdown.bullets(f"{markdown.text(note[0].upper() + note[1:])}." for note in notes),
            "## Files",
            markdown.table(("file", "SHA-256"), digests),
        ]
        self._write(_REPORT, report.markdown + "".join(f"\n{paragraph}\n" for paragraph in paragraphs))

    def _write(self, name: str, text: str) -> Path:
        self._output.write({name: text.encode(errors="replace")})
        return self.folder / name


def _bundle_files(folder: Path) -> list[Path]:
    return sorted(path for path in folder.glob("*") if BUNDLE_FILE.fullmatch(path.name))


def _unrecorded_files(folder: Path) -> dict[str, str]:
    """The unedited files of a bundle that version 0.1.0 wrote, going by the digests in its report if it has one."""
    if not is_bundle(folder):
        return {}
    report, files = folder / _REPORT, list(filter(Path.is_file, _bundle_files(folder)))
    if report.is_file():
        listed = dict(_LISTED_FILE.findall(report.read_text("utf-8", "replace")))
        files = [path for path in files if (listed and path == report) or listed.get(path.name) == _digest(path)]
    return {path.name: content_digest(path.read_bytes()) for path in files}


def _digest(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()[:16]


def _versions(target: Target) -> Iterator[str]:
    each, compiler = target.configuration, target.compiler
    facts = {
        "compiler": compiler.banner or f"{each.compiler} {each.compiler_version}",
        "compiler digest": compiler.identity,
        "API": each.api or "",
        "device": each.device,
        "driver": f"{each.driver} {each.driver_version}",
        "wave size": str((target.info and target.info.wave_size) or ""),
        "host": platform.platform(),
        "lit features": " ".join(sorted(each.features)),
        "enabled on the device": " ".join(sorted(each.device_features)),
    }
    yield f"{BUNDLE_MARK} {__version__}"
    yield from (f"{name}: {value.strip()}" for name, value in facts.items() if value.strip())
