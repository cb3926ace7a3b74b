import pytest

from shadertrial.routes.evaluation_order import order_may_matter

FUNCTIONS = """
static int g;
int set() { g = 10; return 1; }
int indirect() { return set(); }
int get() { return g; }
void both(inout int a, out vector<int, 1> b) { a += 1; b = 2; }
"""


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
    ],
)
def test_a_change_beside_another_use(body):
    assert order_may_matter(f"{FUNCTIONS} void main() {{ {body} }}")


@pytest.mark.parametrize(
    "body",
    [
        "for (int i = 0; i < 3; i++) a[i] = i;",
        "x = x + 1; x += x; a[j++] = x;",
        "int a = 1, b = a;",
        "if (i++ < 3) x = i;",
        "x = get() + g; g = set();",
        "both(i, j);",
    ],
)
def test_changes_in_sequence(body):
    assert not order_may_matter(f"{FUNCTIONS} void main() {{ {body} }}")
