"""What the replacements for offload-test-suite's tools share: LLVM's flags, streams and exit codes."""

import sys
from collections.abc import Callable, Sequence

from shadertrial import __version__
from shadertrial.errors import Error
from shadertrial.pipeline.tool_io import encoded, error_text
from shadertrial.records import Completed
from shadertrial.report.text import printable
from shadertrial.suite.llvm_options import Tool, UsageError


def run_tool(tool: Tool, arguments: Sequence[str], work: Callable[[bytes], Completed]) -> int:
    """Call `work` with standard input, if the command line names that, and pass on what it leaves."""
    try:
        completed = _complete(tool, arguments, work)
    except UsageError as error:
        completed = Completed(1, stderr=encoded(f"{error}\n"))
    except Error as error:
        completed = Completed(1, stderr=encoded(error_text(tool.name, error)))
    sys.stdout.buffer.write(completed.stdout)
    sys.stdout.flush()
    sys.stderr.write(printable(completed.stderr.decode()))
    return completed.exit_code


def _complete(tool: Tool, arguments: Sequence[str], work: Callable[[bytes], Completed]) -> Completed:
    line = tool.parse(arguments)
    if "help" in line.switches:
        return Completed(stdout=encoded(tool.help()))
    if "version" in line.switches:
        return Completed(stdout=encoded(f"{tool.name} from shadertrial {__version__}\n"))
    return work(sys.stdin.buffer.read() if "-" in (*line.files, line.values.get("rules")) else b"")
