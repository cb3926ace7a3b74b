"""Random compute tests, no two alike, whose expected values are worked out here."""

import operator
import random
from pathlib import Path

_OPERATORS = {"+": operator.add, "-": operator.sub, "*": operator.mul, "^": operator.xor, ">>": operator.rshift}
_VARIABLES = "abc"
_GROUP = 64

_TEST = """\
#--- source.hlsl
StructuredBuffer<uint> In : register(t0);
RWStructuredBuffer<uint> Out : register(u1);
RWStructuredBuffer<uint> All : register(u2);

[numthreads({group}, 1, 1)]
void main(uint id : SV_DispatchThreadID) {{
  uint a = In[id % {group}], b = id, c = id * 3;
{statements}
  All[id] = a ^ b ^ c;
  if (id < {group})
    Out[id] = a ^ b ^ c;
}}
#--- pipeline.yaml
---
Shaders:
  - Stage: Compute
    Entry: main
DispatchParameters:
  DispatchGroupCount: [{groups}, 1, 1]
Buffers:
  - {{Name: In, Format: UInt32, Stride: 4, Data: {data}}}
  - {{Name: Out, Format: UInt32, Stride: 4, FillSize: {checked_bytes}}}
  - {{Name: All, Format: UInt32, Stride: 4, FillSize: {all_bytes}}}
  - {{Name: Expected, Format: UInt32, Stride: 4, Data: {expected}}}
Results:
  - {{Result: Values, Rule: BufferExact, Actual: Out, Expected: Expected}}
DescriptorSets:
  - Resources:
    - {{Name: In, Kind: StructuredBuffer, DirectXBinding: {{Register: 0, Space: 0}}, VulkanBinding: {{Binding: 0}}}}
    - {{Name: Out, Kind: RWStructuredBuffer, DirectXBinding: {{Register: 1, Space: 0}}, VulkanBinding: {{Binding: 1}}}}
    - {{Name: All, Kind: RWStructuredBuffer, DirectXBinding: {{Register: 2, Space: 0}}, VulkanBinding: {{Binding: 2}}}}
...
#--- end

# RUN: split-file %s %t
# RUN: %dxc_target -T cs_6_0 -Fo %t.o %t/source.hlsl
# RUN: %offloader %t/pipeline.yaml %t.o
"""


def kernel_test(chance: random.Random, statements: int, invocations: int = _GROUP) -> str:
    """Each statement is two instructions, and feeds the result, so that no compiler can drop it."""
    data = [chance.getrandbits(32) for _ in range(_GROUP)]
    lanes = [{"a": value, "b": index, "c": index * 3} for index, value in enumerate(data)]
    lines = []
    for _ in range(statements):
        target, source = chance.sample(_VARIABLES, 2)
        inner, outer = chance.choice(("*", ">>")), chance.choice("+-^")
        constant = chance.randrange(1, 32) if inner == ">>" else chance.getrandbits(32) | 1
        lines.append(f"  {target} {outer}= {source} {inner} {constant}u;")
        for lane in lanes:
            lane[target] = _OPERATORS[outer](lane[target], _OPERATORS[inner](lane[source], constant)) % 2**32
    return _TEST.format(
        group=_GROUP,
        groups=invocations // _GROUP,
        statements="\n".join(lines),
        data=data,
        expected=[lane["a"] ^ lane["b"] ^ lane["c"] for lane in lanes],
        checked_bytes=4 * _GROUP,
        all_bytes=4 * invocations,
    )


def distinct_tests(folder: Path, count: int) -> None:
    chance = random.Random(count)
    for number in range(count):
        _write(folder / f"{number // 50}" / f"{number}.test", kernel_test(chance, chance.randrange(4, 40)))


def one_test(folder: Path, statements: int, invocations: int = _GROUP) -> None:
    _write(folder / "kernel.test", kernel_test(random.Random(0), statements, invocations))


def _write(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, encoding="utf-8")
