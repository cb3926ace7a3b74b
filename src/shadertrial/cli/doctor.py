"""`shadertrial doctor`."""

import argparse
import sys

from shadertrial.api._doctor import doctor
from shadertrial.cli import flags
from shadertrial.report.colour import Paint
from shadertrial.report.inventory import describe_inventory


def add_arguments(parser: argparse.ArgumentParser) -> None:
    flags.add_compilers(parser)
    flags.add_devices(parser)
    parser.add_argument("-v", "--verbose", action="store_true", help="name every Vulkan extension")
    flags.add_json(parser)


def run(args: argparse.Namespace) -> int:
    flags.check_writable(args.json)
    inventory = doctor(compilers=args.compilers, devices=args.devices)
    lines = describe_inventory(inventory, Paint(sys.stdout), extensions=args.verbose)
    flags.write_json_or_text(args, [*inventory.compilers, *inventory.devices], lines)
    return int(not inventory.ready)
