"""A build's outputs as a folder, to carry from one host to another."""

import re
from contextlib import suppress
from pathlib import Path, PureWindowsPath

import msgspec
from msgspec import Struct

from shadertrial.builds.outputs import BuildOutputs, Output, TestOutputs
from shadertrial.errors import InputError
from shadertrial.routes.validator_check import Rejected
from shadertrial.shaders import dxil_container
from shadertrial.shaders.spirv import is_spirv
from shadertrial.writing import OutputFolder, content_digest

MANIFEST = "shadertrial-outputs.json"
_MODULE_SUFFIXES = (".spv", ".dxil", ".cso")


class _Entry(Struct, frozen=True, omit_defaults=True):
    line: int | None = None
    file: str = ""
    """The module's file. If the validator had a `complaint`, this module was compiled with `-Vd`."""
    text: str = ""
    error: str = ""
    complaint: str = ""
    objection: str | None = None


class _Test(Struct, frozen=True, omit_defaults=True):
    outputs: list[_Entry]
    obstacle: str = ""


class _Manifest(Struct, frozen=True):
    description: str
    tests: dict[str, _Test]


def module_suffix(module: bytes) -> str:
    return ".spv" if is_spirv(module) else ".dxil"


def open_folder(path: Path) -> OutputFolder:
    """The folder to write a build's outputs to. One that cannot take them is refused now, before the work."""
    folder = OutputFolder(path, unrecorded=_listed_files)
    folder.check(MANIFEST)
    return folder


def _listed_files(folder: Path) -> dict[str, str]:
    """The files that an earlier manifest names, with their digests."""
    with suppress(FileNotFoundError, msgspec.DecodeError, UnicodeError):
        manifest = msgspec.json.decode((folder / MANIFEST).read_bytes(), type=_Manifest)
        names = [entry.file for test in manifest.tests.values() for entry in test.outputs]
        modules = [name for name in names if name.endswith(_MODULE_SUFFIXES) and (folder / name).is_file()]
        return {name: content_digest((folder / name).read_bytes()) for name in (MANIFEST, *modules)}
    return {}


def write_folder(folder: OutputFolder, build: BuildOutputs) -> None:
    files: dict[str, bytes] = {}

    def entry(stem: str, output: Output) -> _Entry:
        rejected, file = output.rejected, ""
        if module := rejected.module if rejected else output.module:
            file = (f"{stem}.unvalidated" if rejected else stem) + module_suffix(module)
            files[file] = module
        verdicts = (rejected.complaint, rejected.objection) if rejected else ("", None)
        return _Entry(output.line, file, output.text, output.error, *verdicts)

    tests = {
        name: _Test([entry(f"{name}.{number}", each) for number, each in enumerate(test.outputs)], test.obstacle)
        for name, test in sorted(build.tests.items())
    }
    folder.write(files | {MANIFEST: msgspec.json.format(msgspec.json.encode(_Manifest(build.description, tests)))})
    folder.remove_stale()


def read_folder(folder: Path) -> BuildOutputs:
    """Read a folder that `write_folder` made, or any folder of modules, which are then named by their paths."""
    if not folder.is_dir():
        raise InputError("no such folder of outputs; to compare two builds over tests, give --compiler twice", folder)
    if not (folder / MANIFEST).exists():
        return _read_modules(folder)
    try:
        manifest = msgspec.json.decode((folder / MANIFEST).read_bytes(), type=_Manifest)
    except (msgspec.DecodeError, UnicodeError) as error:
        raise InputError(f"this is not as `shadertrial compare -o` wrote it: {error}", folder / MANIFEST) from None
    tests = {
        name: TestOutputs(tuple(_read_output(folder, entry) for entry in test.outputs), test.obstacle)
        for name, test in manifest.tests.items()
    }
    return BuildOutputs(label=str(folder), description=manifest.description, tests=tests)


def _read_output(folder: Path, entry: _Entry) -> Output:
    if PureWindowsPath(entry.file).anchor or ".." in re.split(r"[\\/]", entry.file) or "\0" in entry.file:
        raise InputError(f"it names {entry.file}, which is outside the folder", folder / MANIFEST)
    module = (folder / entry.file).read_bytes() if entry.file else None
    if module and entry.error:
        rejected = Rejected(complaint=entry.complaint, module=module, objection=entry.objection)
        return Output(line=entry.line, error=entry.error, rejected=rejected)
    return Output(line=entry.line, module=module, text=entry.text, error=entry.error)


def _read_modules(folder: Path) -> BuildOutputs:
    tests = {}
    for path in filter(Path.is_file, folder.rglob("*")):
        with path.open("rb") as file:
            start = file.read(32)
        if path.suffix in _MODULE_SUFFIXES or is_spirv(start) or start.startswith(dxil_container.MAGIC):
            output = Output(module=path.read_bytes()) if start else Output(error="its file is empty")
            tests[path.relative_to(folder).as_posix()] = TestOutputs((output,))
    if not tests:
        raise InputError("no SPIR-V or DXIL is here; to compare two builds over tests, give --compiler twice", folder)
    return BuildOutputs(label=str(folder), tests=tests)
