"""Flags that several commands share, spelled once."""

import argparse
from pathlib import Path


def add_store(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--store", type=Path, metavar="FILE", help="the results database (default: .shadertrial/results.db)"
    )


def add_json(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", metavar="FILE", help="write JSON Lines to FILE, or - for standard output")


def add_compilers(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--compiler",
        dest="compilers",
        action="append",
        default=[],
        metavar="[LABEL=]SPEC",
        help="dxc, clang or a path; may be repeated",
    )


def add_devices(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--device",
        dest="devices",
        action="append",
        default=[],
        metavar="[LABEL=]SPEC",
        help="[vulkan:|d3d12:]REGEX, icd:MANIFEST, warp, reference[:wave=N] or offloader:PATH; may be repeated",
    )


def add_workers(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "-j", "--threads", "--workers", dest="workers", type=positive, metavar="N",
        help="how many commands run at once (default: one for each core)",
    )  # fmt: skip


def positive(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"expected a positive whole number, not {text!r}")
    return int(text)
