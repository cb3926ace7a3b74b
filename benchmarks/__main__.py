"""The benchmark command. It prints a Markdown table."""

import argparse
import re
import sys
import tempfile
from pathlib import Path

from benchmarks import compiling, hunting, ingesting, querying, running, tools, watching
from benchmarks.inputs import Inputs
from benchmarks.peer import Peer
from benchmarks.timing import Case, CommandError, Measurement, measure
from shadertrial.runner.workers import default_worker_count

GROUPS = (tools, running, hunting, watching, compiling, ingesting, querying)
HEADINGS = ("case", "wall", "CPU", "memory", "peer's wall", "peer's CPU", "result", "target")


def main() -> int:
    args = _arguments()
    peer = args.peer_tools and Peer(args.peer_checkout, args.peer_tools)
    failed = False
    with tempfile.TemporaryDirectory() as temporary:
        scratch = args.inputs or Path(temporary)
        scratch.mkdir(parents=True, exist_ok=True)
        inputs = Inputs(args.corpus, peer, args.driver or [None], args.workers, args.sample, scratch)
        print(f"| {' | '.join(HEADINGS)} |\n{'| --- ' * len(HEADINGS)}|")
        for case in (case for group in GROUPS for case in group.cases(inputs) if re.search(args.pattern, case.name)):
            try:
                print(_row(case, measure(case, args.repeats)), flush=True)
            except (CommandError, OSError) as error:
                print(f"{case.name}: {error}", file=sys.stderr)
                failed = True
    return int(failed)


def _arguments() -> argparse.Namespace:
    def path(text: str) -> Path:
        return Path(text).absolute()

    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("pattern", nargs="?", default="", help="time only the cases whose name matches")
    parser.add_argument("--corpus", type=path, required=True, help="public tests and logs; see docs/performance.md")
    parser.add_argument("--peer-checkout", type=path, help="a checkout of llvm/offload-test-suite")
    parser.add_argument("--peer-tools", type=path, help="its built tools, with dxc, clang-dxc and LLVM's test tools")
    parser.add_argument("--driver", type=path, action="append", help="a Vulkan manifest (default: the default device)")
    parser.add_argument("-j", "--workers", type=int, default=default_worker_count())
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--sample", type=int, default=64, help="how many tests the case 'a sample' takes")
    parser.add_argument("--inputs", type=path, help="keep the generated inputs in this folder, for the next time")
    args = parser.parse_args()
    if bool(args.peer_checkout) != bool(args.peer_tools):
        parser.error("--peer-checkout and --peer-tools go together")
    return args


def _row(case: Case, found: Measurement) -> str:
    ours, peer = found.ours, found.peer
    cells = [case.name, f"{ours.wall:.2f} s", f"{ours.cpu:.2f} s", f"{ours.memory / 1e6:.0f} MB"]
    cells += [f"{peer.wall:.2f} s", f"{peer.cpu:.2f} s"] if peer else ["", ""]
    cells += [f"{peer.wall / ours.wall:.2f}x" if peer else found.remark, case.target]
    return f"| {' | '.join(cells)} |"


if __name__ == "__main__":
    sys.exit(main())
