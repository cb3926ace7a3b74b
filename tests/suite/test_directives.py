import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from shadertrial.errors import InputError
from shadertrial.runner.script import parse_script
from shadertrial.suite.directives import Condition, parse_directives
from shadertrial.suite.local_config import FolderConfig


def test_each_condition_knows_its_line():
    text = "// RUN: a \\\r\n// RUN: b\r\n# XFAIL: A, B && \\\n# XFAIL: C\n\n# XFAIL: D\n# REQUIRES: E"
    directives = parse_directives(text, "a.test")
    assert directives.xfails == (Condition("A", 3), Condition("B && C", 3), Condition("D", 6))
    assert directives.requires == (Condition("E", 7),)
    assert [(line.text.split(), line.line) for line in directives.script] == [(["a", "b"], 1)]


@pytest.mark.parametrize(
    "line", ["XFAIL: A &", "XFAIL: (A", "XFAIL: A \\", "XFAIL: {{(}}", "REQUIRES: *", "DEFINE: x", "ALLOW_RETRIES: x"]
)
def test_an_error_has_its_line(line):
    with pytest.raises(InputError, match=r"^a\.test:2: "):
        parse_directives(f"RUN: echo\n{line}\n", "a.test")


KEYWORDS = ["RUN:", "XFAIL:", "REQUIRES:", "DEFINE:", "REDEFINE:", "END.", "ALLOW_RETRIES:"]
PIECES = [*"ab1 \\,()!*?|&<>;'\"=%", "&&", "{{", "}}", "%{x}", "%if ", "%{", "%}", "%else", "%s", "2>&1", "%(line+"]
LINES = st.tuples(st.sampled_from(KEYWORDS), st.lists(st.sampled_from(PIECES), max_size=8).map("".join)).map("".join)


@settings(derandomize=True, max_examples=600, deadline=None, database=None)
@given(st.lists(LINES, max_size=4))
def test_any_text_gives_a_script_or_a_located_error(lines):
    try:
        script = parse_directives("\n".join([*lines, "RUN: echo"]), "a.test").script
        parsed = parse_script(script, FolderConfig(features=frozenset(), substitutions=()), "a.test")
    except InputError as error:
        assert 1 <= error.line <= len(lines) + 1
    else:
        assert [line.line for line in parsed] == [line.line for line in script if line.keyword == "RUN:"]
