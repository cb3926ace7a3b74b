import pytest

from shadertrial.routes.builds import Builder, TestBuilds
from shadertrial.routes.evaluation_order import order_may_matter
from shadertrial.routes.front_end import troublesome_constructs, unusual_constructs
from shadertrial.routes.syntax_tree import syntax_trees
from shadertrial.runner.options import Options
from shadertrial.runner.session import Session
from shadertrial.suite.testfile import TestFile

SOURCE = """// RUN: %dxc_target -T cs_6_0 %s
ConsumeStructuredBuffer<int> Queue;
RWStructuredBuffer<int> Out;
{before}
[numthreads(1, 1, 1)]
void main() {{
  int a[3] = {{0, 0, 0}}, i = 0, j = 0, x = 0;
  int3 v = 0;
  {{ {body} }}
}}
"""
FUNCTIONS = """
#define NEXT j++
static int g;
int set() { g = 10; return 1; }
int indirect() { return set(); }
int get() { return g; }
int count() { static int calls = 0; return ++calls; }
int square(int n) { int copy = n; copy *= n; return copy; }
void both(inout int a, out vector<int, 1> b) { a += 1; b = 2; }
struct Counter { int n; int next() { return ++n; } int peek() { return n; } };
"""


@pytest.fixture(scope="module")
def tree_of(dxc, tmp_path_factory):
    path = tmp_path_factory.mktemp("trees") / "a.hlsl"
    with Session(Options(workers=1, cache=False)) as session:

        def parse(before, body):
            path.write_text(SOURCE.format(before=before, body=body), encoding="utf-8")
            [tree] = syntax_trees(TestBuilds(Builder(session, [dxc]), TestFile.alone(path)))
            return tree

        yield parse


@pytest.mark.parametrize(
    "body",
    [
        "a[j] = j++;",
        "x = max(j++, j++);",
        "x = (j = 2) + j;",
        "g += indirect();",
        "x = get() - set();",
        "both(j, j);",
        "x = Queue.Consume() - Queue.Consume();",
        "if (j < ++j) x = 1;",
        "x = NEXT - NEXT;",
        "x = count() - count();",
        "Counter c = {0}; x = c.next() - c.peek();",
    ],
)
def test_a_change_beside_another_use(tree_of, body):
    assert order_may_matter(tree_of(FUNCTIONS, body))


@pytest.mark.parametrize(
    "body",
    [
        "for (int i = 0; i < 3; i++) a[i] = i;",
        "x = x + 1; x += x; a[j++] = x;",
        "int a = 1, b = a;",
        "if (i++ < 3) x = i;",
        "x = get() + g; g = set();",
        "both(i, j);",
        "x = square(i) + square(i);",
        "x = (i++, i);",
        "Counter c = {0}, d = {0}; x = c.next() - d.next() + square(j);",
        "Counter c = {0}; x = c.peek() - c.peek();",
        "InterlockedAdd(Out[0], Out[1]);",
    ],
)
def test_changes_in_sequence(tree_of, body):
    assert not order_may_matter(tree_of(FUNCTIONS, body))


@pytest.mark.parametrize(
    ("before", "body", "construct"),
    [
        ("#define WIDTH : 3\nstruct S { int n WIDTH; };", "", "a bit-field"),
        ("struct S { int n; }; typedef S Alias;", "x = ((Alias)i).n;", "a cast to or from a structure"),
        ("struct S { int n; }; struct T : S {};", "", "a base class"),
        ("int f(int n) { return 1; } int f(uint n) { return 2; }", "", "an overloaded function"),
        ("", "x *= 0.5;", "`*=` between unlike types"),
        ("", "x = (1 << 31) >> 31;", "`>>` on a literal without a type"),
        ("", "x = sizeof(int);", "`sizeof`"),
        ('_Static_assert(true, "");', "", "StaticAssertDecl"),
    ],
)
def test_what_the_front_end_decides_is_unusual(tree_of, before, body, construct):
    assert construct in unusual_constructs(tree_of(before, body))


def test_everyday_code_is_plain(tree_of):
    before = "struct S { int n; float2 f; }; ConstantBuffer<S> In; int twice(int n); int twice(int n) { return 2 * n; }"
    body = """S s = (S)0; s = In; float2x2 m = float2x2(1, 2, 3, 4); v.xy = v.zyx.yz; v[i] += twice(s.n);
    [unroll] for (; i < 2 * 2; i++) Out[i] = x > 0 ? abs(v.yz[0]) : mul(m, s.f).x + m._m00 + m[1][i];"""
    assert not list(unusual_constructs(tree_of(before, body)))


@pytest.mark.parametrize(
    ("before", "body", "construct"),
    [
        ("", "v.yz[0] = 1;", "a store to a part of a swizzle"),
        ("#define PART(of) (of.yz)", "PART(v).x++;", "a store to a part of a swizzle"),
        ("void set(out int n) { n = 1; }", "set(v.yz[i]);", "a store to a part of a swizzle"),
        ("static const int far = 40;", "v.x = int(1) << far;", "a shift of constants by more than their width"),
        ("StructuredBuffer<int> By;", "v.x = (By[0] << By[1]) + (v.y >> 40) + (int(1) << 4);", None),
        ("typedef row_major int2x2 Rows;", "", "a matrix's order that is a part of its type"),
        ("struct Holder { row_major int2x2 rows; };", "", None),
    ],
)
def test_what_two_compilers_may_get_wrong_alike_is_named(tree_of, before, body, construct):
    assert next(troublesome_constructs(tree_of(before, body), before + body), None) == construct
