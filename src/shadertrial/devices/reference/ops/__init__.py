"""The operations, a module for each family. Importing a module registers its handlers."""

from shadertrial.devices.reference.ops import (  # noqa: F401
    atomic,
    composite,
    constant,
    control,
    conversion,
    dxil_arithmetic,
    dxil_resources,
    floating,
    glsl,
    image,
    integer,
    pixel,
    pointer,
    quad,
    sampling,
    variable,
    wave,
)
from shadertrial.devices.reference.ops.table import OTHER_SIGNEDNESS, operation, traits_of

__all__ = ["OTHER_SIGNEDNESS", "operation", "traits_of"]
