import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from shadertrial.compilers.arguments import parse_command_line


@pytest.mark.parametrize(
    "text",
    [
        "-T cs_6_0 -Fo a.o a.hlsl",
        "/Tcs_6_0 /Foa.o a.hlsl /Zi",
        "a.hlsl -fvk-bind-register t0 0 1 2 -HV 2021 -T cs_6_0 -Fo old.o -Fo a.o",
        "-D X=1 -I inc /Iinc/more -T cs_6_0 -Fo a.o -- a.hlsl",
    ],
)
def test_spellings(text, tmp_path):
    line = parse_command_line(text.split(), tmp_path)
    assert (line.inputs, line.outputs, line.value("T")) == (["a.hlsl"], ["a.o"], "cs_6_0")


def test_an_absolute_path_is_no_option(tmp_path):
    assert parse_command_line(["/home/a.hlsl", "/Od"], tmp_path).inputs == ["/home/a.hlsl"]


@settings(derandomize=True, deadline=None, database=None)
@given(st.lists(st.sampled_from(["-Fo", "--", "-", "/", "-vkbr", "", "-a=b"]) | st.text(max_size=8), max_size=8))
def test_no_word_is_lost(tmp_path_factory, words):
    line = parse_command_line(words, tmp_path_factory.getbasetemp())
    assert [word for option in line.options for word in option.words] == words
