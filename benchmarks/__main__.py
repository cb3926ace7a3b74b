"""The benchmark command. It prints a Markdown table."""

import argparse
import re
import tempfile
from pathlib import Path

from benchmarks import running
from benchmarks.inputs import Inputs
from benchmarks.peer import Peer
from benchmarks.timing import Case, Timing, measure
from shadertrial.runner.workers import default_worker_count
from shadertrial.toolchain import pinned

GROUPS = (running,)


def main() -> None:
    def path(text: str) -> Path:
        return Path(text).absolute()

    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("pattern", nargs="?", default="", help="time only the cases whose name matches")
    parser.add_argument("--corpus", type=path, required=True, help="has offload-suite, golden-images and dxc-suite")
    parser.add_argument("--peer-checkout", type=path, help="a checkout of llvm/offload-test-suite")
    parser.add_argument("--peer-tools", type=path, help="its built tools, with dxc, clang-dxc and LLVM's test tools")
    parser.add_argument("--driver", type=path, action="append", help="a Vulkan manifest (default: the pinned one)")
    parser.add_argument("-j", "--workers", type=int, default=default_worker_count())
    parser.add_argument("--repeats", type=int, default=3)
    args = parser.parse_args()
    if bool(args.peer_checkout) != bool(args.peer_tools):
        parser.error("--peer-checkout and --peer-tools go together")

    peer = args.peer_tools and Peer(args.peer_checkout, args.peer_tools)
    with tempfile.TemporaryDirectory() as scratch:
        inputs = Inputs(args.corpus, peer, args.driver or [pinned.ensure().manifest], args.workers, Path(scratch))
        print("| case | wall | CPU | memory | peer's wall | peer's CPU | ratio | target |\n" + "| --- " * 8 + "|")
        for case in (case for group in GROUPS for case in group.cases(inputs)):
            if re.search(args.pattern, case.name):
                print(_row(case, *measure(case, args.repeats)), flush=True)


def _row(case: Case, ours: Timing, peer: Timing | None = None) -> str:
    beside = [f"{peer.wall:.2f} s", f"{peer.cpu:.2f} s", f"{peer.wall / ours.wall:.1f}x"] if peer else [""] * 3
    cells = [case.name, f"{ours.wall:.2f} s", f"{ours.cpu:.2f} s", f"{ours.memory / 1e6:.0f} MB", *beside, case.target]
    return f"| {' | '.join(cells)} |"


if __name__ == "__main__":
    main()
