"""Flags that several commands share, spelled once."""

import argparse
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Any, TextIO

from shadertrial.report.jsonl import JSON_LINES, write_json_lines
from shadertrial.writing import OutputFormat, check_output

Flags = argparse._ActionsContainer
"""A parser, or a group of its flags."""


def add_store(parser: Flags) -> None:
    parser.add_argument(
        "--store", type=Path, metavar="FILE", help="the results database (default: .shadertrial/results.db)"
    )


def add_source(parser: argparse.ArgumentParser) -> None:
    add_store(parser)
    parser.add_argument(
        "--branch", metavar="NAME", help="use this branch's runs, not main's; '#12' for a pull request's, '*' for all"
    )


def add_json(parser: Flags) -> None:
    parser.add_argument("--json", metavar="FILE", help="write JSON Lines to FILE, or - for standard output")


def text_stream(args: argparse.Namespace) -> TextIO:
    """Where the text for people goes: `--json -` has standard output to itself."""
    return sys.stderr if args.json == "-" else sys.stdout


def write_json(args: argparse.Namespace, records: Iterable[object]) -> None:
    if args.json:
        write_json_lines(args.json, records)


def write_json_or_text(args: argparse.Namespace, records: Iterable[object], lines: Iterable[str]) -> None:
    """Write the records if `--json` asks for them, and print the lines unless the JSON has standard output."""
    write_json(args, records)
    if args.json != "-":
        print("\n".join(lines))


def add_compilers(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--compiler",
        dest="compilers",
        action="append",
        default=[],
        metavar="[LABEL=]SPEC",
        help="dxc, dxc@VERSION, dxc@latest, clang or a path; may be repeated",
    )


def add_devices(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--device",
        dest="devices",
        action="append",
        default=[],
        metavar="[LABEL=]SPEC",
        help="[vulkan:|d3d12:]REGEX, icd:MANIFEST, warp, d3d12:LIBRARY.so, reference[:api=d3d12,wave=N] or "
        "offloader:PATH; may be repeated",
    )


def add_workers(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "-j",
        "--threads",
        "--workers",
        dest="workers",
        type=positive,
        metavar="N",
        help="how many commands run at once (default: one for each core)",
    )


def add_features(parser: Flags, meaning: str) -> None:
    parser.add_argument("--feature", dest="features", action="append", default=[], metavar="NAME", help=meaning)


def add_rule_filters(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--errors-only", action="store_true", help="leave out warnings")
    parser.add_argument(
        "--ignore", action="append", default=[], metavar="RULE", help="leave out a rule; may be repeated"
    )


def add_golden_images(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--golden-images", type=Path, metavar="DIR", help="the folder for %%goldenimage_dir")


def add_test_environment(parser: argparse.ArgumentParser) -> None:
    add_features(parser, "add a lit feature")
    add_golden_images(parser)
    add_timeout(parser)


def test_environment(args: argparse.Namespace) -> dict[str, Any]:
    """The API's keyword arguments for the flags of `add_test_environment` and `add_validation_layer`."""
    given = {name: getattr(args, name) for name in ("features", "golden_images", "timeout")}
    return given | {"validation": args.validation_layer}


def add_validation_layer(parser: argparse.ArgumentParser, tests: str = "the test") -> None:
    parser.add_argument("--validation-layer", action="store_true", help=f"fail {tests} on a validation error")


def add_no_cache(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--no-cache", action="store_true", help="keep no compiles or pipelines between runs")


def add_timeout(parser: argparse.ArgumentParser, work: str = "one test", default: float = 300) -> None:
    meaning = f"the time limit for {work} (default: {default:g}; 0 for none)"
    parser.add_argument("--timeout", type=seconds, metavar="SECONDS", help=meaning)


def check_writable(json: str | None, format: OutputFormat = JSON_LINES) -> None:
    """Refuse an unusable `--json` file now, so that the work is not done in vain."""
    if json and json != "-":
        check_output(Path(json), format)


def seconds(text: str) -> float:
    if not (value := float(text)) >= 0:
        raise argparse.ArgumentTypeError(f"expected a number of seconds, not {text!r}")
    return value


def positive(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"expected a positive whole number, not {text!r}")
    return int(text)
