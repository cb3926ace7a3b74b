import json

from shadertrial.cli import main


def test_it_lists_what_is_there_with_its_features(capsys, dxc, lavapipe):
    assert main(["doctor", "--compiler", dxc.path, "--device", f"icd:{lavapipe}"]) == 0
    words = capsys.readouterr().out.split()
    assert {"DXC", "llvmpipe", "Lavapipe-26", "Int64"} <= set(words)


def test_it_says_what_is_missing(capsys):
    assert main(["doctor", "--compiler", "missing/dxc", "--device", "reference", "--json", "-"]) == 1
    compiler, device = map(json.loads, capsys.readouterr().out.splitlines())
    assert "does not exist" in compiler["problem"]
    assert "Reference" in device["features"]
