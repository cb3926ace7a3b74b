"""`shadertrial offloader`"""

from collections.abc import Sequence

from shadertrial.api._offloader import offloader
from shadertrial.cli.drop_in import run_tool
from shadertrial.runner.offloader import OFFLOADER


def main(arguments: Sequence[str]) -> int:
    return run_tool(OFFLOADER, arguments, lambda stdin: offloader(arguments, stdin=stdin))
