from argparse import Namespace
from pathlib import Path

from shadertrial.cli.wildcards import expand_wildcards


def test_paths_are_expanded_and_patterns_over_test_names_are_not():
    for name in ("b[1].log", "a.log", "c.txt"):
        Path(name).touch()
    args = Namespace(sources=["*.log", "b[1].*", "-", "none*"], paths=[Path("?.txt")], tests=["*.log"])
    expand_wildcards(args)
    assert args.sources == ["a.log", "b[1].log", "b[1].log", "-", "none*"]
    assert (args.paths, args.tests) == ([Path("c.txt")], ["*.log"])
