"""Microsoft's conformance values for DXIL's operations, read in place from DXC's `ShaderOpArithTable.xml`.

Each row has a shader over one structured buffer, whose elements hold the inputs and then the outputs.
"""

import operator
import re
from functools import reduce
from itertools import cycle, islice

import numpy as np
import pytest
from defusedxml import ElementTree

from shadertrial.devices.reference.program import Program
from shadertrial.pipeline.model import Buffer, Format
from tests.devices.reference.kernels import pipeline

_SCALARS = {
    "float": "f4", "half": "f2", "float16_t": "f2", "int": "i4", "int32_t": "i4", "uint": "u4", "uint32_t": "u4",
    "dword": "u4", "int16_t": "i2", "uint16_t": "u2",
}  # fmt: skip
_LANES, _WAVE = 96, 32
_MASKS = (lambda lane: 1, lambda lane: lane % 2 == 0, lambda lane: lane % 3 == 0)
_COMBINATIONS = {
    "Sum": (operator.add, 0), "Product": (operator.mul, 1), "And": (operator.and_, -1), "Or": (operator.or_, 0),
    "Xor": (operator.xor, 0), "Max": (max, -(2**40)), "Min": (min, 2**40), "CountBits": (operator.add, 0),
}  # fmt: skip


def pytest_generate_tests(metafunc):
    source = metafunc.config.getoption("--dxc-source", None)
    rows = []
    if source:
        path = metafunc.config.invocation_params.dir / source / "tools/clang/unittests/HLSLExec/ShaderOpArithTable.xml"
        for table in ElementTree.parse(path).getroot():
            for row in table.iter("Row"):
                fields = {
                    each.get("Name").split(".")[1].lower(): [value.text for value in each] or each.text for each in row
                }
                rows.append(pytest.param(fields, id=f"{table.get('Id')}-{row.get('Name')}"))
    metafunc.parametrize("row", rows or [pytest.param(None, marks=pytest.mark.skip("give --dxc-source DIR"))])


def element_type(source, name):
    body = re.search(rf"struct\s+{name}\s*{{(.*?)}}", source, re.DOTALL)[1]
    fields = re.findall(r"(\w+?)([234]?)\s+(\w+)\s*;", body)
    return np.dtype([(name, _SCALARS[type], (int(count or 1),)) for type, count, name in fields], align=True)


def number(text, dtype):
    text = text.strip()
    if dtype.kind != "f":
        return np.array(int(text, 0) % (1 << 8 * dtype.itemsize), f"u{dtype.itemsize}").view(dtype)
    if text.lower().startswith("0x"):
        return np.array(int(text, 16), f"u{dtype.itemsize}").view(dtype)
    if text.endswith("denorm"):
        return np.finfo(dtype).smallest_normal / (-2 if text[0] == "-" else 2)
    return np.array(float(text)).astype(dtype)


def column(texts, dtype):
    return np.array([[number(each, dtype.base) for each in text.split(",")] for text in texts], dtype.base)


@pytest.fixture
def execute(row, compile_hlsl, dxc, request):
    profile, flags = row.get("target", "cs_6_0"), (row.get("arguments") or "").split()
    if "input" in row:  # The one row that leaves its flags to the harness.
        profile, flags = "cs_6_6", ["-enable-16bit-types"]
    compiler = request.getfixturevalue("dxc2607") if profile == "cs_6_9" else dxc
    module = compile_hlsl(row["text"], *flags, profile=profile, compiler=compiler, spirv=False)

    def execute(*arrays):
        buffers = [
            Buffer(name=f"b{n}", format=Format.HEX8, data=(each.tobytes(),), stride=each.itemsize)
            for n, each in enumerate(arrays)
        ]
        done = Program(pipeline(*buffers), module).run().buffers
        return [np.frombuffer(each.data[0], array.dtype) for each, array in zip(done, arrays, strict=True)]

    return execute


def test_row(row, execute):
    types = [element_type(row["text"], name) for name in re.findall(r"RWStructuredBuffer<(\w+)>", row["text"])]
    with np.errstate(all="ignore"):
        if "expected1" in row:
            check_values(row, execute, *types)
        elif "input" in row:
            check_packing(row, execute, types)
        else:
            check_waves(row, execute, *types)


def check_values(row, execute, dtype):
    inputs = [row[key] for key in sorted(row) if key.startswith("input")]
    expected = [row[key] for key in sorted(row) if key.startswith("expected")]
    data = np.zeros(len(inputs[0]), dtype)
    for name, texts in zip(dtype.names, inputs, strict=False):
        data[name] = column(texts[: len(data)], dtype[name])
    (done,) = execute(data)
    outputs = [name for name in dtype.names if not re.match("input|acc|ref|source", name)]
    mode = (row.get("arguments") or "").removeprefix("-denorm ")
    if mode == "any":  # The two lists are the results with denormals flushed and kept, and either will do.
        assert np.any([accepted(row, done[outputs[0]], texts) for texts in expected], axis=0).all()
        return
    for name, texts in zip(outputs, expected, strict=False):
        assert accepted(row, done[name], texts, may_flush=mode != "preserve").all(), (name, done[name].ravel(), texts)


def accepted(row, actual, texts, may_flush=True):
    """Whether each value is within the row's tolerance, as DXC's `HlslTestUtils.h` judges that."""
    expected, tolerance = column(texts[: len(actual)], actual.dtype), float(row["tolerance"])
    if actual.dtype.kind != "f":
        return actual == expected
    bits, kind = f"i{actual.itemsize}", row["type"].lower()
    if kind == "epsilon":
        near = np.abs(actual.astype(float) - expected) < tolerance
    else:
        ulps = tolerance if kind == "ulp" else np.finfo(actual.dtype).nmant - tolerance
        near = np.abs(actual.view(bits).astype(np.int64) - expected.view(bits)) <= ulps
    tiny = (np.abs(expected) < np.finfo(np.float32).smallest_normal) & (np.signbit(actual) == np.signbit(expected))
    flushed = tiny & (actual == 0) & may_flush
    return near | flushed | (actual == expected) | (np.isnan(actual) & np.isnan(expected))


def check_packing(row, execute, types):
    """The table has only inputs. They are packed with and without clamping, and then unpacked again."""
    words = np.array([int(each, 0) % 2**32 for each in row["input"]], np.uint32).reshape(-1, 4)
    given = np.zeros(len(words), types[0])
    given[types[0].names[0]] = words
    _, packed, unpacked = execute(given, *(np.zeros(len(words), each) for each in types[1:]))
    for name, output in zip(packed.dtype.names, unpacked.dtype.names, strict=True):
        values, field = words.astype(f"i{int(name[-2:]) // 8}"), np.dtype("u1" if "Uint" in name else "i1")
        fields = (np.clip(values, np.iinfo(field).min, np.iinfo(field).max) if "Clamped" in name else values).astype(
            field
        )
        assert packed[name].tolist() == fields.view("<u4").tolist(), name
        assert unpacked[output].tolist() == fields.tolist(), output


def check_waves(row, execute, dtype):
    """The table has only inputs. Lanes of a wave cooperate if they take the same branch, and have the same key."""
    sets = [row[key] for key in row if key.startswith(("inputset", "values"))]
    source, target = dtype.names[-2:]
    for texts in sets:
        for mask in _MASKS:
            data = np.zeros(_LANES, dtype)
            data[source] = column(islice(cycle(texts), _LANES), dtype[source])
            data["mask"] = [[mask(lane)] for lane in range(_LANES)]
            if "keys" in row:
                data["key"] = column(islice(cycle(row["keys"]), _LANES), dtype["key"])
            teams = [(lane // _WAVE, mask(lane), "keys" in row and int(data["key"][lane, 0])) for lane in range(_LANES)]
            wanted = [wave_result(row, data[source].ravel().tolist(), teams, lane) % 2**32 for lane in range(_LANES)]
            assert execute(data)[0][target].ravel().view("u4").tolist() == wanted


def wave_result(row, values, teams, lane):
    name = row["name"]
    team = [values[other] for other in range(lane if "Prefix" in name else _LANES) if teams[other] == teams[lane]]
    if name.endswith("AllEqual"):
        return len(set(team)) == 1
    if name.endswith(("AnyTrue", "AllTrue")):
        return (any if name.endswith("AnyTrue") else all)(team)
    if name.endswith("CountBits"):
        threshold = re.search(r"CountBits\([\w.]+ > (\d+)", row["text"])
        team = [value > int(threshold[1]) if threshold else value != 0 for value in team]
    combine, identity = next(each for ending, each in _COMBINATIONS.items() if name.endswith(ending))
    return reduce(combine, team, identity)
