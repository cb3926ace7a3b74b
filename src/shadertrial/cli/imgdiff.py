"""`shadertrial imgdiff`"""

from collections.abc import Sequence

from shadertrial.api._imgdiff import imgdiff
from shadertrial.cli.drop_in import run_tool
from shadertrial.pipeline.imgdiff_options import IMGDIFF


def main(arguments: Sequence[str]) -> int:
    return run_tool(IMGDIFF, arguments, lambda stdin: imgdiff(arguments, stdin=stdin))
