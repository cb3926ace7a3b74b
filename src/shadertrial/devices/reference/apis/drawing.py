"""Each API's conventions for drawing, under the pipeline state that offload-test-suite sets."""

from msgspec import Struct


class Conventions(Struct, frozen=True, kw_only=True):
    y_up: bool
    """Whether clip space's Y grows toward the first row of the target."""
    counter_clockwise_front: bool
    """Whether a triangle faces the front if its vertices run counter-clockwise in the image."""
    pixel_centre: float
    """Where a pixel is sampled, from its upper left corner."""
    subpixel_bits: int
    """The fewest bits after the binary point that a vertex's place in the target may be rounded to."""
    top_left_rule: bool
    """Whether a sample on an edge has to go to the triangle of which that is a top or a left edge."""
    reciprocal_w: bool
    """Whether the position that a pixel shader reads has 1/w in place of w."""
    equal_depth_passes: bool
    """Whether the depth test is "less or equal". If not, it is "less"."""
    sized_points: bool
    """Whether the vertex shader has to give a point's size. If not, a point is one pixel wide."""
    links_by_semantic: bool
    """Whether inputs are found by semantic, and a pipeline is refused if one has no source. If not, by location."""
    packed_vertices: bool
    """Whether a vertex is as long as its attributes together. If not, it ends where the last attribute does."""
    defined_output: bool
    """Whether outputs that do not fit have a defined effect: a target without one is left alone, a value that it cannot
    hold is rounded toward zero or clamped, and a layer or a viewport that does not exist counts as the first."""


VULKAN_DRAWING = Conventions(
    y_up=True,  # The suite gives the viewport a negative height.
    counter_clockwise_front=True,
    pixel_centre=0.5,
    subpixel_bits=4,  # "Required Limits": subPixelPrecisionBits
    top_left_rule=False,  # "Basic Polygon Rasterization" asks only that one of two neighbours gets the sample.
    reciprocal_w=True,  # "Built-In Variables": FragCoord
    equal_depth_passes=True,
    sized_points=True,
    links_by_semantic=False,
    packed_vertices=False,
    defined_output=False,
)

DIRECT3D_DRAWING = Conventions(
    y_up=True,  # The functional specification, 15.6
    counter_clockwise_front=True,
    pixel_centre=0.5,  # 3.3.1
    subpixel_bits=8,  # 3.4.1
    top_left_rule=True,  # 3.4.2.1
    reciprocal_w=False,  # 16.3
    equal_depth_passes=False,
    sized_points=False,  # 3.4.6
    links_by_semantic=True,
    packed_vertices=True,
    defined_output=True,  # 3.2.2, 3.2.3.13 and 16.9.1
)
