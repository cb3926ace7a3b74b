"""Each pass alone, and all of them together with no compiler in the way."""

import random
import re
import struct

import pytest

from shadertrial.pipeline.load import load_pipeline
from shadertrial.reduce.candidate import Candidate, Source, changed, tidy
from shadertrial.reduce.passes import CODE_AND_DATA, aggregates, expressions, inlining, resources, structure, vectors
from shadertrial.reduce.search import Search
from shadertrial.reduce.syntax import dangles
from shadertrial.suite.comments import without_comments

PIPELINE = b"""
Shaders: [{Stage: Compute, Entry: main}]
Buffers: [{Name: In, Format: Int32, Stride: 16, Data: [1, 2, 3, 4, 5, 6, 7, 8]}]
DescriptorSets: []
"""
SHADER = """
#define TWICE(x) ((x) + (x))
typedef int4 Wide;
cbuffer Constants : register(b0) { float scale; int2 spare : packoffset(c1); }
[[vk::binding(1)]] StructuredBuffer<int4> In : register(t0, space1);
struct Pair { int a; int b[2]; int sum() { return a + b[0]; } };
namespace inner { enum Mode { ON, OFF }; template <typename T> T same(T x) { return x; } }
int pick(inout int x, int y = 2) { x++; return x > y ? x : y; }
[numthreads(4, 1, 1)]
void main(uint3 id : SV_DispatchThreadID) {
  Wide v = {1, 2, 3, 4}, w = int4(In[1].xy, 0, id.x);
  [unroll] for (int i = 0; i < 2; i++) { if (i) v.x = TWICE(w.y); else { pick(v.y); } }
  switch (id.y) { case 1: v.z = (int)scale; break; default: do { v.w--; } while (v.w); }
}
"""


def case_of(text):
    source = Source("a.hlsl", tidy(without_comments(text).encode()))
    return Candidate(sources=(source,), entries=frozenset({b"main"}), pipeline=load_pipeline(PIPELINE, "pipeline"))


def words(case):
    return "".join(case.sources[0].text.decode().split())


def offers(function, text):
    case = case_of(text)
    return {words(changed(case, [change])) for change in function(case)}


@pytest.mark.parametrize(
    ("function", "before", "after"),
    [
        (structure.statements, "void main() { a(); b(); }", "void main() { b(); }"),
        (structure.control_flow, "void main() { if (c) { a(); } else b(); }", "void main() { b(); }"),
        (structure.control_flow, "void main() { for (int i = 0; i < 2; i++) a(i); }",
         "void main() { int i = 0; a(i); }"),
        (structure.parameters, "void f(int a, int b) {} void main() { f(1, 2); }",
         "void f(int b) {} void main() { f(2); }"),
        (structure.list_items, "void main() { int a, b; }", "void main() { int a; }"),
        (expressions.operands, "void main() { a = f(b, c * d); }", "void main() { a = c * d; }"),
        (expressions.constants, "void main() { a = f(b); }", "void main() { a = f(1); }"),
        (inlining.variables, "void main() { int t = a + b; c = t * 2; }", "void main() { c = (a + b) * 2; }"),
        (inlining.assignments, "void main() { int t = a; f(); t += t * 2; }",
         "void main() { f(); int t = a + (a * 2); }"),
        (inlining.functions, "int f(int x) { g(x); return -x; } void main() { a = f(b); }",
         "void main() { g(b); a = (-b); }"),
        (inlining.aliases, "#define F(x, y) x##1 + y\nvoid main() { a = F(b, g(c, d)); }",
         "void main() { a = b1 + g(c, d); }"),
        (vectors.lanes, "void main(uint3 i : SV_GroupID) { int3 v = int3(1, i.y, 3); a = v.xz; }",
         "void main(uint3 i : SV_GroupID) { int v = int(i.y); a = v; }"),
    ],
)  # fmt: skip
def test_a_pass_offers(function, before, after):
    assert "".join(after.split()) in offers(function, before)


def test_unused_declarations_go_with_all_that_only_they_use():
    case = case_of(
        "cbuffer C : register(b0) { int c; }\nstruct S { int a; };\nS f() { return c; }\nvoid main() { S s = f(); }"
    )
    assert words(changed(case, list(structure.unused(case)))) == "voidmain(){}"


def test_data_follows_the_lane_and_the_element():
    case = case_of("StructuredBuffer<int4> In; void main() { a = In[1].z; }")
    case = changed(case, [list(vectors.lanes(case))[2]])
    case = changed(case, list(resources.used_elements(case)))
    assert words(case) == "StructuredBuffer<int>In;voidmain(){a=In[0];}"
    assert (case.pipeline.buffers[0].data, case.pipeline.buffers[0].stride) == ((struct.pack("<i", 7),), 4)


def test_a_use_without_its_declaration_needs_no_compiler_to_refuse():
    case = case_of("int a; int x; void main() { a = v.x; }")
    assert dangles(case, case_of("int x; void main() { a = v.x; }"))
    assert dangles(case, case_of("int a; int x;"))
    assert not dangles(case, case_of("int a; void main() { a = v.x; }"))


def searched(case, judge, workers=1):
    search = Search(case, workers, float("inf"), lambda progress: None)
    search.run(CODE_AND_DATA, judge)
    search.close()
    return search.best


def test_the_result_does_not_depend_on_the_number_of_workers():
    def judge(case):
        return case if re.search(rb"v\.w--", case.sources[0].text) else None

    results = [searched(case_of(SHADER), judge, workers) for workers in (1, 5)]
    assert results[0] == results[1]
    assert results[0].lines <= 5 and not results[0].pipeline.buffers


@pytest.mark.parametrize("seed", range(0, 30, 5))
def test_the_search_ends_on_any_text_whatever_the_judge_says(seed):
    chance = random.Random(seed)
    tokens = re.findall(r"\w+|\n|\S", SHADER + "é")
    text = " ".join(chance.choice(tokens) if chance.random() < seed / 150 else token for token in tokens)
    case = case_of(text.replace("# define TWICE (", "#define TWICE("))
    best = searched(case, lambda candidate: candidate if chance.random() < 0.1 else None)
    assert best.size() <= case.size()
    assert best.sources[0].text.decode().encode() == best.sources[0].text


def test_a_struct_of_one_member_and_an_array_become_plain_variables():
    case = case_of("struct S { int a; };\nstatic S s[2];\nvoid main() { s[1].a = s[0].a; }")
    for changes in (aggregates.structs, aggregates.arrays):
        case = changed(case, list(changes(case)))
    assert case.sources[0].text == b"static int s;\nvoid main() { s = s; }\n"
