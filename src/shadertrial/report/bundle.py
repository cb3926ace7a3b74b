"""The folder that `reduce` leaves for the vendor."""

import hashlib
import platform
import re
from collections.abc import Iterator, Sequence
from pathlib import Path, PurePosixPath

from shadertrial import __version__
from shadertrial.builds.folder import module_suffix
from shadertrial.errors import InputError, UnsupportedError
from shadertrial.reduce.case import Case
from shadertrial.reduce.frame import MODULE_FILE
from shadertrial.reduce.reduction import Shrunk
from shadertrial.reduce.reproducer import Reproducer
from shadertrial.report import markdown
from shadertrial.report.amber import amber_script
from shadertrial.report.bug import BugReport
from shadertrial.runner.targets import Target

_VERSIONS, _REPORT = "versions.txt", "report.md"
_MARK = "reduced by: shadertrial"
_OWN_FILE = re.compile(r"reduced(?:-spirv)?\.(?:.+\.)?(?:test|hlsl|spv|spvasm|dxil|ll|amber)|versions\.txt|report\.md")
_LISTING_SUFFIXES = {".spv": ".spvasm", ".dxil": ".ll"}


class Bundle:
    def __init__(self, folder: Path, original: Path) -> None:
        """Refuses now, before the work, a folder in which anything but an earlier bundle would be overwritten."""
        self.folder = folder
        if folder.exists() and not folder.is_dir():
            raise InputError("this is a file, and the bundle needs a folder", folder)
        taken = self.files
        if any(path.samefile(original) for path in taken):
            raise InputError("the bundle would overwrite the test itself; choose another folder with -o", folder)
        versions = folder / _VERSIONS
        if taken and not (versions.is_file() and _MARK.encode() in versions.read_bytes()):
            raise InputError(f"the bundle would overwrite {taken[0].name}; choose another folder with -o", folder)

    @property
    def files(self) -> list[Path]:
        return sorted(path for path in self.folder.glob("*") if _OWN_FILE.fullmatch(path.name))

    def write_tests(self, shrunk: Shrunk, target: Target) -> list[Path]:
        """The reduced test, and then the one with reduced SPIR-V, if there is one."""
        self.folder.mkdir(parents=True, exist_ok=True)
        for stale in self.files:
            stale.unlink()
        self._write(_VERSIONS, "".join(f"{line}\n" for line in _versions(target)))
        frame, sources = shrunk.frame, shrunk.best.sources
        tests = [self._write(frame.file_name, frame.write(shrunk.best, conditions=True))]
        for source in sources if frame.is_split else ():
            name = re.sub(r"[^\w.-]", "_", str(PurePosixPath(source.name).with_suffix("")))
            self._write(f"reduced.{name}.hlsl" if len(sources) > 1 else "reduced.hlsl", source.text.decode())
        if (case := shrunk.module_level) and case.module:
            (self.folder / MODULE_FILE).write_bytes(case.module)
            tests.append(self._write(str(Path(MODULE_FILE).with_suffix(".test")), frame.write(case, conditions=True)))
        return tests

    def write_modules(self, case: Case, reproducer: Reproducer, target: Target) -> list[str]:
        """Beside the test, under its name. Gives notes on what could not be written."""
        stem, modules = reproducer.test.path.stem, reproducer.modules
        for index, each in enumerate(modules):
            name, suffix = stem + f".{index}" * (len(modules) > 1), module_suffix(each.module)
            (self.folder / (name + suffix)).write_bytes(each.module)
            if each.listing:
                self._write(name + _LISTING_SUFFIXES[suffix], each.listing)
        pipeline, configuration = case.pipeline, target.configuration
        if pipeline and modules and configuration.api == "Vulkan":
            name, first = f"{stem}.amber", modules[0]
            try:
                features = configuration.device_features
                self._write(name, amber_script(name, pipeline, first.module, first.listing, case.mismatches, features))
            except UnsupportedError as error:
                return [f"there is no {name}: {error}"]
        return []

    def write_report(self, report: BugReport, shrunk: Shrunk, original: str, notes: Sequence[str]) -> None:
        paragraphs = [
            "## Reduced test",
            f"Reduced from {markdown.code(original)}, which has {shrunk.start.lines} lines of HLSL.",
            *(markdown.block(source.text.decode(), "hlsl") for source in shrunk.best.sources),
            markdown.block("\n".join(shrunk.frame.script)),
            "\n".join(f"- {markdown.text(note[0].upper() + note[1:])}." for note in notes),
            "## Files",
            markdown.table(("file", "SHA-256"), [(markdown.code(path.name), _digest(path)) for path in self.files]),
        ]
        self._write(_REPORT, report.markdown + "".join(f"\n{paragraph}\n" for paragraph in paragraphs))

    def _write(self, name: str, text: str) -> Path:
        (path := self.folder / name).write_bytes(text.encode(errors="replace"))
        return path


def _digest(path: Path) -> str:
    return markdown.code(hashlib.sha256(path.read_bytes()).hexdigest()[:16])


def _versions(target: Target) -> Iterator[str]:
    each, compiler = target.configuration, target.compiler
    facts = {
        "compiler": compiler.banner or f"{each.compiler} {each.compiler_version}",
        "compiler digest": compiler.identity,
        "API": each.api,
        "device": each.device,
        "driver": f"{each.driver} {each.driver_version}",
        "wave size": str((target.info and target.info.wave_size) or ""),
        "host": platform.platform(),
        "lit features": " ".join(sorted(each.features)),
        "enabled on the device": " ".join(sorted(each.device_features)),
    }
    yield f"{_MARK} {__version__}"
    yield from (f"{name}: {value.strip()}" for name, value in facts.items() if value.strip())
