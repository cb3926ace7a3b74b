import numpy as np
import pytest

from shadertrial.devices.reference.apis.vulkan import VULKAN
from shadertrial.devices.reference.intervals import Span

EXACT = {
    "Exp": np.exp, "Exp2": np.exp2, "Log": np.log, "Log2": np.log2, "Sin": np.sin, "Cos": np.cos, "Tan": np.tan,
    "Asin": np.arcsin, "Acos": np.arccos, "Atan": np.arctan, "Sinh": np.sinh, "Cosh": np.cosh, "Tanh": np.tanh,
    "Asinh": np.arcsinh, "Atanh": np.arctanh, "Sqrt": np.sqrt, "Radians": np.radians, "Degrees": np.degrees,
    "Length": np.linalg.norm, "Normalize": lambda x: x / np.linalg.norm(x),
}  # fmt: skip


def span(name, *operands, width=32):
    with np.errstate(all="ignore"):
        return {**VULKAN.accuracy.stated, **VULKAN.accuracy.inherited}[name](
            *(Span.of(np.array(each), width) for each in operands)
        )


@pytest.mark.parametrize("name", EXACT)
@pytest.mark.parametrize("width", [16, 32])
def test_an_interval_holds_the_exact_result_and_little_more(name, width):
    for values in np.random.default_rng(0).uniform(0.1, 0.9, (20, 3, 1)).astype(f"f{width // 8}"):
        found, exact = span(name, values, width=width), EXACT[name](values.astype(np.float64))
        assert (found.low <= exact).all() and (exact <= found.high).all()
        assert (found.high - found.low < np.abs(exact) * (0.6 if width == 16 else 0.03)).all()


def test_an_exact_sum_has_no_slack_and_an_inexact_one_has_two_results():
    exact, inexact = span("OpFAdd", [1.0], [2.0]), span("OpFAdd", [1.0], [2.0**-30])
    assert (exact.low, exact.high, inexact.low, inexact.high) == (3, 3, 1, 1 + 2.0**-23)


def test_the_stated_bounds():
    assert span("Exp2", [1.5]).high - 2**1.5 == pytest.approx(6 * 2.0**-22, abs=2.0**-22)
    assert span("Sin", [0.0]).high == 2.0**-11 and span("Sin", [0.0], width=16).high == 2.0**-7
    assert np.isnan(span("Sin", [4.0]).high) and np.isnan(span("OpFDiv", [1.0], [2.0**127]).high)


def test_matrices_are_columns_of_rows():
    left, right = np.arange(6.0).reshape(3, 2, 1), np.arange(12.0).reshape(4, 3, 1)
    assert (span("OpMatrixTimesMatrix", left, right).low[..., 0] == right[..., 0] @ left[..., 0]).all()
    assert (span("OpMatrixTimesVector", left, right[1]).low[:, 0] == right[1, :, 0] @ left[..., 0]).all()
    assert (span("OpVectorTimesMatrix", left[1], left).low[:, 0] == left[..., 0] @ left[1, :, 0]).all()
