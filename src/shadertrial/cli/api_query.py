"""`shadertrial api-query`"""

from collections.abc import Sequence

from shadertrial.api._api_query import api_query
from shadertrial.cli.drop_in import run_tool
from shadertrial.devices.protocol import NoDeviceError
from shadertrial.records import Completed
from shadertrial.report.api_query import render_devices
from shadertrial.suite.llvm_options import Tool

API_QUERY = Tool("api-query", "List the devices, with their features and extensions", "", most_files=0)


def main(arguments: Sequence[str]) -> int:
    return run_tool(API_QUERY, arguments, lambda stdin: _query())


def _query() -> Completed:
    if not (devices := api_query()):
        raise NoDeviceError("No GPU devices found.")
    return Completed(stdout=render_devices(devices).encode())
