"""The command line: arguments only. Each command is a module here with `add_arguments` and `run`."""

import argparse
import atexit
import gc
import io
import os
import sys
from collections.abc import Sequence
from importlib import import_module

from shadertrial import __version__
from shadertrial.errors import Error

# Only the chosen command's module is imported, which keeps `--help` and start-up quick.
COMMANDS = {
    "run": "run tests on each compiler and device",
    "new": "make a test of a bare shader, and compare what each compiler and format computes",
    "doctor": "show the compilers, devices and tools found, and how to get what is missing",
    "toolchain": "install, list or remove the pinned software driver and SPIR-V tools, and Microsoft's DXC and WARP",
    "ingest": "read CI logs, pasted reports and result files into the store",
    "merge": "join the result files of many machines, and check that no shard is missing",
    "matrix": "show the latest status of tests by configuration",
    "history": "show a test's transitions, flakiness and first bad run",
    "lint": "find defects in tests, without a GPU",
    "review": "check the tests that have changed since a Git revision, without a GPU",
    "triage": "say whose fault each failure is, with the evidence",
    "xfail": "propose or make the XFAIL edits that the results call for",
    "report": "write a bug report in Markdown",
    "dashboard": "write a static site of the whole store",
    "compare": "show what differs between two compiler builds",
    "bisect": "find the first build with a given failure",
    "reduce": "shrink a failing test, and bundle it for the vendor",
    "hunt": "generate programs, and leave a reduced test for each bug that they find",
    "offloader": "execute one pipeline, like offload-test-suite's tool",
    "api-query": "list the devices, like offload-test-suite's tool",
    "imgdiff": "compare two images, like offload-test-suite's tool",
}

# These parse LLVM-style flags themselves: their modules have `main(arguments)` instead.
_DROP_IN = {"offloader", "api-query", "imgdiff"}

_ALLOCATIONS_BETWEEN_COLLECTIONS = 20_000

EXIT_ERROR = 2
EXIT_INTERRUPTED = 130


def main(arguments: Sequence[str] | None = None) -> int:
    """Exit status: 0 all as expected, 1 unexpected results or findings, 2 the command could not do its job."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            # On Windows a redirected stream would have the ANSI code page, which lacks most characters.
            stream.reconfigure(encoding="utf-8" if sys.platform == "win32" else None, errors="backslashreplace")
    if arguments is None:
        # Most objects live until the command ends, so the garbage collector runs seldom, and not at all at exit.
        gc.set_threshold(_ALLOCATIONS_BETWEEN_COLLECTIONS)
        atexit.register(gc.freeze)
        # A copy of this program under a drop-in tool's name is that tool.
        program = os.path.splitext(os.path.basename(sys.argv[0]))[0]  # noqa: PTH119, PTH122 (pathlib is slow to import)
        arguments = [program, *sys.argv[1:]] if program in _DROP_IN else sys.argv[1:]
    try:
        status = _dispatch(list(arguments))
        sys.stdout.flush()
        return status
    except KeyboardInterrupt:
        return EXIT_INTERRUPTED
    except BrokenPipeError:
        # The reader left, as `head` does. Python would complain again when it flushes at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return EXIT_ERROR
    except (Error, OSError) as error:
        print_error(str(error))
        return EXIT_ERROR


def print_error(message: str) -> None:
    from shadertrial.report.text import printable

    print(f"shadertrial: error: {printable(message)}", file=sys.stderr)


def _interrupt_on_signals() -> None:
    """A cancelled CI job and a closed terminal end a command as Ctrl-C does. What `nohup` ignores stays ignored."""
    import signal

    for name in ("SIGTERM", "SIGHUP", "SIGBREAK"):
        if (number := getattr(signal, name, None)) and signal.getsignal(number) == signal.SIG_DFL:
            signal.signal(number, signal.default_int_handler)


def _dispatch(arguments: list[str]) -> int:
    parser = argparse.ArgumentParser(
        prog="shadertrial",
        description="Run HLSL tests on every compiler and GPU, and find out whose bug it is.",
    )
    parser.add_argument("--version", action="version", version=f"shadertrial {__version__}")
    commands = parser.add_subparsers(dest="command", metavar="COMMAND", required=True)
    if not arguments or arguments[0] not in COMMANDS:
        for name, summary in COMMANDS.items():
            commands.add_parser(name, help=summary)
        parser.parse_args(arguments or ["--help"])
        return EXIT_ERROR

    name, *rest = arguments
    module = import_module(f"{__name__}.{name.replace('-', '_')}")
    if name in _DROP_IN:
        return int(module.main(rest))
    summary = COMMANDS[name]
    command = commands.add_parser(name, description=f"{summary[0].upper()}{summary[1:]}.")
    module.add_arguments(command)
    args = command.parse_args(rest)
    if sys.platform == "win32":
        from shadertrial.cli.wildcards import expand_wildcards

        expand_wildcards(args)
    _interrupt_on_signals()
    return int(module.run(args))
