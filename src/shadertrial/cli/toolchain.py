"""`shadertrial toolchain`"""

import argparse

from shadertrial.api._toolchain import install_toolchain, list_toolchain, remove_toolchain
from shadertrial.report.toolchain import describe_packages, describe_removal


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "action", nargs="?", choices=("install", "list", "remove"), default="list", help="what to do (default: list)"
    )


def run(args: argparse.Namespace) -> int:
    if args.action == "remove":
        print(describe_removal(remove_toolchain()))
        return 0
    if args.action == "install":
        install_toolchain()
    print(describe_packages(list_toolchain()))
    return 0
