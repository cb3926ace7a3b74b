"""One function for each command. docs/python.md is the guide.

A function's module is imported when the function is first asked for, so that a quick command does not wait for NumPy.
"""

from importlib import import_module
from typing import TYPE_CHECKING

_MODULES = {
    "Filter": "shadertrial.runner.selection",
    "Hints": "shadertrial.results.readers.sections",
    "RunInterrupted": "shadertrial.api._run",
    "against_main": "shadertrial.api._matrix",
    "api_query": "shadertrial.api._api_query",
    "bisect": "shadertrial.api._bisect",
    "compare": "shadertrial.api._compare",
    "compare_folders": "shadertrial.api._compare",
    "dashboard": "shadertrial.api._dashboard",
    "doctor": "shadertrial.api._doctor",
    "history": "shadertrial.api._history",
    "hunt": "shadertrial.api._hunt",
    "imgdiff": "shadertrial.api._imgdiff",
    "incompleteness": "shadertrial.api._matrix",
    "ingest": "shadertrial.api._ingest",
    "install_release": "shadertrial.api._toolchain",
    "install_toolchain": "shadertrial.api._toolchain",
    "judge_build": "shadertrial.api._bisect",
    "lint": "shadertrial.api._lint",
    "list_toolchain": "shadertrial.api._toolchain",
    "matrix": "shadertrial.api._matrix",
    "merge": "shadertrial.api._merge",
    "new": "shadertrial.api._new",
    "offloader": "shadertrial.api._offloader",
    "reduce": "shadertrial.api._reduce",
    "remove_toolchain": "shadertrial.api._toolchain",
    "report": "shadertrial.api._report",
    "review": "shadertrial.api._review",
    "run": "shadertrial.api._run",
    "save_outputs": "shadertrial.api._compare",
    "triage": "shadertrial.api._triage",
    "update": "shadertrial.api._new",
    "xfail": "shadertrial.api._xfail",
}

if TYPE_CHECKING:
    from shadertrial.api._api_query import api_query as api_query
    from shadertrial.api._bisect import bisect as bisect
    from shadertrial.api._bisect import judge_build as judge_build
    from shadertrial.api._compare import compare as compare
    from shadertrial.api._compare import compare_folders as compare_folders
    from shadertrial.api._compare import save_outputs as save_outputs
    from shadertrial.api._dashboard import dashboard as dashboard
    from shadertrial.api._doctor import doctor as doctor
    from shadertrial.api._history import history as history
    from shadertrial.api._hunt import hunt as hunt
    from shadertrial.api._imgdiff import imgdiff as imgdiff
    from shadertrial.api._ingest import ingest as ingest
    from shadertrial.api._lint import lint as lint
    from shadertrial.api._matrix import against_main as against_main
    from shadertrial.api._matrix import incompleteness as incompleteness
    from shadertrial.api._matrix import matrix as matrix
    from shadertrial.api._merge import merge as merge
    from shadertrial.api._new import new as new
    from shadertrial.api._new import update as update
    from shadertrial.api._offloader import offloader as offloader
    from shadertrial.api._reduce import reduce as reduce
    from shadertrial.api._report import report as report
    from shadertrial.api._review import review as review
    from shadertrial.api._run import RunInterrupted as RunInterrupted
    from shadertrial.api._run import run as run
    from shadertrial.api._toolchain import install_release as install_release
    from shadertrial.api._toolchain import install_toolchain as install_toolchain
    from shadertrial.api._toolchain import list_toolchain as list_toolchain
    from shadertrial.api._toolchain import remove_toolchain as remove_toolchain
    from shadertrial.api._triage import triage as triage
    from shadertrial.api._xfail import xfail as xfail
    from shadertrial.results.readers.sections import Hints as Hints
    from shadertrial.runner.selection import Filter as Filter
else:
    __all__ = list(_MODULES)

    def __getattr__(name: str) -> object:
        if name not in _MODULES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(_MODULES[name]), name)

    def __dir__() -> list[str]:
        return __all__
