import itertools

import pytest

from shadertrial.lint.linter import Linter
from shadertrial.runner.options import Options
from shadertrial.runner.session import Session
from shadertrial.suite.testfile import TestFile

GOOD = """\
#--- source.hlsl
StructuredBuffer<int2> In : register(t0);
RWStructuredBuffer<int> Out : register(u1);
[numthreads(1, 1, 1)]
void main() {
  Out[0] = In[0].x + In[1].y;
}
//--- pipeline.yaml
Shaders:
  - Stage: Compute
    Entry: main
Buffers:
  - Name: In
    Format: Int32
    Stride: 8
    Data: [ 1, 2, 3, 4 ]
  - Name: Out
    Format: Int32
    FillSize: 4
  - Name: Expected
    Format: Int32
    Data: [ 5 ]
Results: [ { Result: Sum, Rule: BufferExact, Actual: Out, Expected: Expected } ]
DescriptorSets:
  - Resources:
    - Name: In
      Kind: StructuredBuffer
      DirectXBinding: { Register: 0, Space: 0 }
      VulkanBinding: { Binding: 0 }
    - Name: Out
      Kind: RWStructuredBuffer
      DirectXBinding: { Register: 1, Space: 0 }
      VulkanBinding: { Binding: 1 }
#--- end
# RUN: split-file %s %t
# RUN: %dxc_target -T cs_6_5 -Fo %t.o %t/source.hlsl
# RUN: %offloader %t/pipeline.yaml %t.o
"""


@pytest.fixture
def variant():
    """`variant(old, new, old, new..., directives="")` is the text of a good test with those changes."""

    def make(*changes, directives=""):
        text = GOOD.replace("#--- end\n", f"#--- end\n{directives}\n" if directives else "#--- end\n")
        for old, new in zip(changes[::2], changes[1::2], strict=True):
            assert text.count(old) == 1, old
            text = text.replace(old, new)
        return text

    return make


@pytest.fixture(scope="package")
def linter(dxc):
    with Session(Options(workers=1, cache=False)) as session:
        yield Linter(session, [dxc])


@pytest.fixture
def review(linter, tmp_path):
    numbers = itertools.count()

    def run(text, reference=False):
        path = tmp_path / f"{next(numbers)}.test"
        path.write_text(text, encoding="utf-8")
        return linter.review(TestFile.alone(path), reference=reference)

    return run


@pytest.fixture
def found(review):
    """For each defect of a text: its rule, its severity, the line that it points at, and the initials of its APIs."""

    def run(text, reference=False):
        result, lines = review(text, reference), text.splitlines()
        assert not result.gaps
        return [
            (each.rule, each.severity, lines[each.line - 1].strip(), "".join(sorted(api[0] for api in each.apis)))
            for each in result.defects
        ]

    return run
