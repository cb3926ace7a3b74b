"""`shadertrial toolchain`"""

import argparse

from shadertrial.api._toolchain import install_release, install_toolchain, list_toolchain, remove_toolchain
from shadertrial.report.toolchain import describe_packages, describe_removal


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "action", nargs="?", choices=("install", "list", "remove"), default="list", help="what to do (default: list)"
    )
    parser.add_argument(
        "name",
        nargs="?",
        default="",
        metavar="NAME",
        help="one of Microsoft's releases: dxc, dxc@VERSION or warp (default: install the pinned packages, remove all)",
    )


def run(args: argparse.Namespace) -> int:
    if args.action == "remove":
        print(describe_removal(remove_toolchain(args.name)))
        return 0
    if args.action == "install" and args.name:
        install_release(args.name)
    elif args.action == "install":
        install_toolchain()
    print(describe_packages(list_toolchain()))
    return 0
