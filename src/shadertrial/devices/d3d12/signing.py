"""The runtime refuses DXIL whose container has no hash. Compilers leave it out when they find no validator."""

import functools
from pathlib import Path

from shadertrial.devices.protocol import DeviceError
from shadertrial.shaders.dxil_container import read_container, with_hash
from shadertrial.toolchain.programs import find_program


def signed(module: bytes) -> bytes:
    """The module, signed by DXC's validator if there is one, and otherwise hashed without being validated."""
    if read_container(module).signed:
        return module
    if validator := _validator():
        module = _validate(validator, module)
    # Before 1.8.2502, a dxv without the dxil library validates and does not sign.
    return module if read_container(module).signed else with_hash(module)


@functools.cache
def _validator() -> Path | None:
    return find_program("dxv")


def _validate(validator: Path, module: bytes) -> bytes:
    import subprocess
    import tempfile

    with tempfile.TemporaryDirectory(prefix="shadertrial-", ignore_cleanup_errors=True) as folder:
        source, output = Path(folder, "unsigned.dxil"), Path(folder, "signed.dxil")
        source.write_bytes(module)
        process = subprocess.run(
            [validator, source.name, "-o", output.name],
            cwd=folder,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            check=False,
        )
        if process.returncode:
            raise DeviceError(f"The DXIL validator refused the shader.\n{process.stdout.decode(errors='replace')}")
        return output.read_bytes() if output.exists() else module
