"""`shadertrial doctor`."""

import argparse
import sys

from shadertrial.api._doctor import doctor
from shadertrial.cli import flags
from shadertrial.report.colour import Paint
from shadertrial.report.inventory import describe_inventory
from shadertrial.report.jsonl import write_json_lines


def add_arguments(parser: argparse.ArgumentParser) -> None:
    flags.add_compilers(parser)
    flags.add_devices(parser)
    parser.add_argument("-v", "--verbose", action="store_true", help="name every Vulkan extension")
    flags.add_json(parser)


def run(args: argparse.Namespace) -> int:
    flags.check_writable(args.json)
    inventory = doctor(compilers=args.compilers, devices=args.devices)
    if args.json:
        write_json_lines(args.json, [*inventory.compilers, *inventory.devices])
    if args.json != "-":
        print("\n".join(describe_inventory(inventory, Paint(sys.stdout), extensions=args.verbose)))
    return int(not inventory.ready)
