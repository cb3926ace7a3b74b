"""The flags of the commands that read the store."""

import argparse

from shadertrial.cli.flags import add_store


def add_source(parser: argparse.ArgumentParser) -> None:
    add_store(parser)
    parser.add_argument(
        "--branch", metavar="NAME", help="use this branch's runs, not main's; '#12' for a pull request's, '*' for all"
    )
