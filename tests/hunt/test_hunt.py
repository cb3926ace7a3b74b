"""Whole hunts, over the default DXC and its real bugs."""

import json
import math
from random import Random
from types import SimpleNamespace

import numpy as np
import pytest
from msgspec.structs import replace

from shadertrial import api
from shadertrial.cli import main
from shadertrial.generator import make_kernel, sweep_size, tree
from shadertrial.generator.features import features
from shadertrial.generator.samples import filled, initializer_in_lane
from shadertrial.generator.sweep import sweep_entries
from shadertrial.generator.types import INT, UINT16, UINT64, Array, Field, Numeric, Structure
from shadertrial.hunt.causes import Cause, Steering, essential_constructs
from shadertrial.hunt.checker import Checker
from shadertrial.hunt.folder import HuntFolder
from shadertrial.hunt.hunter import Hunter
from shadertrial.hunt.investigation import Failure, reduced
from shadertrial.hunt.programs import Recipe, generate
from shadertrial.hunt.records import Plan
from shadertrial.hunt.targets import reference_target
from shadertrial.records import Api, Kind
from shadertrial.routes.builds import Builder
from shadertrial.runner.choices import choose_options
from shadertrial.runner.session import Session
from shadertrial.toolchain.settings import load_settings

SEED = 1
PLAIN = ["matrix", "struct", "array", "wave", "static"]


def first_program_with(feature):
    numbers = (
        n
        for n in range(2 * sweep_size())
        if (entry := Recipe(SEED, n).sweep_entry) is not None and sweep_entries()[entry][0] == "abs"
    )
    return next(n for n in numbers if feature in generate(Recipe(SEED, n, frozenset(PLAIN)))[1])


def hunt_one(folder, number, avoid):
    return api.hunt(folder, seed=SEED, programs=1, shard=(number + 1, 10_000), avoid=avoid, workers=1).findings


@pytest.fixture(scope="module")
def shard():
    """The shard whose first program takes `abs` of an unsigned value, which DXC makes signed in SPIR-V."""
    return first_program_with("abs:uint:in:vector") + 1, 10_000


def test_a_bug_is_proved_reduced_and_reported_once(dxc, shard, tmp_path, capsys):
    folder = tmp_path / "found"
    words = ["hunt", f"--seed={SEED}", "--programs=1", f"--run-shard={shard[0]}", f"--num-shards={shard[1]}"]
    words += [*(f"--avoid={each}" for each in PLAIN), "-o", str(folder), "--json=-", "-j1"]
    assert main(words) == 1
    [finding] = map(json.loads, capsys.readouterr().out.splitlines())
    assert (finding["kind"], finding["blame"], finding["confidence"]) == ("wrong-code", "compiler", "confirmed")
    assert finding["constructs"] == ["abs"] and finding["lines"] <= 7
    test = folder / finding["test"]
    report = (test.parent / "report.md").read_text(encoding="utf-8")
    assert "abs(" in report and report.startswith("# [Vulkan][DXC] ") and "Condition: `DXC && Vulkan`" in report
    store = f"--store={tmp_path / 'results.db'}"
    assert main(["run", str(test), "--device=reference", store]) == 1
    assert main(["run", str(test), "--device=reference:api=d3d12", store]) == 0
    # The same program again, as the start of another sequence.
    again = api.hunt(folder, seed=SEED, programs=1, shard=(shard[0], shard[1] + 1), avoid=PLAIN, workers=1)
    assert again.programs == 1 and not any("abs" in each.constructs for each in again.findings)


def test_ctrl_c_keeps_what_was_found(dxc, shard, tmp_path):
    def interrupt(progress):
        if progress.findings:
            raise KeyboardInterrupt

    result = api.hunt(tmp_path, seed=SEED, shard=shard, programs=1, avoid=PLAIN, workers=1, observer=interrupt)
    assert result.interrupted
    assert (tmp_path / result.findings[0].test).is_file()


def test_a_hang_is_reduced(dxc):
    """DXC's DXIL back end never finishes with a static array of structures that is assigned to itself."""
    word = Numeric(INT)
    type = Array(Structure("S", (Field("m", word),)), 2)
    static = tree.Variable(type, "s", tree.Space.STATIC)
    declaration = tree.Declare(static, initializer_in_lane(type, np.array([[1], [2]]), 0))
    outputs = tuple(tree.Output(filled(word, number)) for number in range(4))
    hangs = tree.Program((declaration,), (), (tree.Evaluate(tree.Assign(type, static, static)), *outputs), {}, 1, 1)
    recipe = SimpleNamespace(program=lambda: hangs)
    with Session(choose_options(load_settings(), workers=1, timeout=2)) as session:
        checker, target, kernel = Checker(session), reference_target(session, dxc, Api.DIRECTX), make_kernel(hangs)
        assert isinstance(checker.compile(make_kernel(replace(hangs, body=outputs)), target, ()), bytes)
        outcome = checker.compile(kernel, target, (), hasty=True)
        assert outcome.kind is Kind.TIMEOUT
        failure = Failure(
            recipe=recipe, kernel=kernel, features=features(hangs), target=target, flags=(), outcome=outcome
        )
        smallest = reduced(checker, failure, deadline=math.inf)
    assert "s = s;" in smallest.kernel.source and "Out" not in smallest.kernel.source
    assert "static" in smallest.features


@pytest.mark.parametrize(("exit", "is_open"), [("if (In[i] == 7) return; else", True), ("", False)])
def test_only_a_loop_with_a_return_leaves_reconvergence_open_in_dxil(dxc, compile_hlsl, exit, is_open):
    source = f"""
        StructuredBuffer<uint> In : register(t0);
        RWStructuredBuffer<uint> Out : register(u1);
        [numthreads(4, 1, 1)] void main(uint i : SV_DispatchThreadID) {{
          [unroll] for (uint turn = 0; turn < 2; turn++) {{
            uint n = 0;
            while (true) {{ if (n++ >= i) break; {exit} Out[i] = WaveActiveCountBits(true); }}
          }}
        }}"""
    loaded = tree.Variable(Numeric(INT), "In", tree.Space.STRUCTURED)
    kernel = make_kernel(tree.Program((), (), (tree.Output(loaded),), {"In": np.zeros((1, 4), np.int32)}, 4, 1))
    with Session(choose_options(load_settings(), workers=1)) as session:
        assert Checker(session).depends_on_reconvergence(kernel, compile_hlsl(source, "-Od", spirv=False)) == is_open


def test_a_file_of_the_users_is_not_overwritten(dxc, tmp_path, capsys):
    (tmp_path / "hunt.json").write_text("mine")
    assert main(["hunt", "--programs=1", "-o", str(tmp_path)]) == 2
    assert "hunt.json" in capsys.readouterr().err
    assert (tmp_path / "hunt.json").read_text() == "mine"


def test_scaffolding_makes_no_new_cause():
    def cause(*constructs):
        return Cause(component="DXC", symptom="wrong value", constructs=frozenset(constructs))

    assert cause("swizzled store").explains(cause("swizzled store", "loop"))
    assert not cause("bit-field").explains(cause("bit-field", "static"))
    assert cause("<").explains(cause(">=", "+"))
    assert not cause("loop").explains(cause("loop", "if"))


def test_how_a_loop_decides_to_exit_makes_no_new_cause():
    def cause(*features):
        return Cause(component="DXC", symptom="wrong value", constructs=essential_constructs({"loop", "if", *features}))

    assert cause("break", "<").explains(cause("continue", "return", "!=", "*", "[unroll]"))
    assert not cause("break").explains(cause("break", "wave", "WaveActiveSum"))


def test_a_width_tells_apart_bugs_of_storage_and_not_of_an_operation():
    def cause(*constructs):
        return Cause(component="DXC", symptom="wrong value", constructs=frozenset(constructs))

    assert cause("abs").explains(cause("abs", "type:16-bit"))
    assert not cause("bit-field").explains(cause("bit-field", "type:16-bit"))


def test_which_hint_a_branch_has_makes_no_new_cause():
    def cause(*constructs):
        return Cause(component="DXC", symptom="crash in compiler", constructs=frozenset({"switch", *constructs}))

    assert cause("[branch]").explains(cause("[flatten]"))
    assert not cause("[branch]").explains(cause())


def test_a_bug_with_one_repair_at_two_widths_is_reported_once(dxc, tmp_path):
    """DXC's SPIR-V reads an unsigned bit-field of 16 or 64 bits as if it were signed."""
    with Session(choose_options(load_settings(), workers=1)) as session:
        target, plan = reference_target(session, dxc, Api.VULKAN), Plan(seed=SEED, deadline=math.inf)
        hunter = Hunter(Builder(session, (dxc,)), [target], HuntFolder(tmp_path), plan, lambda _: {}, lambda _: None)
        for type in (Numeric(UINT16), Numeric(UINT64)):
            local = tree.Variable(Structure("S", (Field("b", type, bits=2),)), "s")
            declaration = tree.Declare(local, tree.Construct(local.type, (filled(type, 2),)))
            program = tree.Program((), (), (declaration, tree.Output(tree.Member(type, local, "b"))), {}, 1, 1)
            kernel = make_kernel(program)
            outcome = hunter.checker.execute(kernel, target, hunter.checker.compile(kernel, target, ()))
            assert outcome.kind is Kind.WRONG_VALUE
            hunter._record(
                Failure(
                    recipe=None, kernel=kernel, features=features(program), target=target, flags=(), outcome=outcome
                )
            )
    assert len(hunter.state.causes) == 2
    assert [each.name for each in tmp_path.iterdir() if each.is_dir()] == ["dxc-wrong-code-bit-field-type-16-bit"]


def test_wrong_values_that_only_look_alike_are_two_bugs():
    def cause(wrong_operation, *constructs):
        finding = SimpleNamespace(wrong_operation=wrong_operation)
        return Cause(component="DXC", symptom="wrong value", constructs=frozenset(constructs), finding=finding)

    repair = "OpSDiv done as OpUDiv"
    assert not cause("", "cbuffer", "type:16-bit").has_the_repair_of(cause("", "cbuffer", "type:64-bit"))
    assert not cause(repair, "/").has_the_repair_of(cause(repair, "/", "bit-field"))


def test_a_bug_in_both_formats_is_reported_once(dxc, tmp_path):
    """DXC's front end drops a store to an element of a swizzle."""
    avoid = [*PLAIN, "enum", "template", "type:vector1"]
    result = next(
        found
        for number in range(2, 3000, 3)
        if "store:index:of:Swizzle" in generate(Recipe(SEED, number, frozenset(avoid)))[1]
        and (found := hunt_one(tmp_path / str(number), number, avoid))
        and found[0].kind == "wrong-code"
    )
    [finding] = result
    assert "swizzled store" in finding.constructs


def test_steering_does_not_shut_off_a_rare_construct():
    pattern, counts = frozenset({"wave", "matrix"}), {"wave": 2, "matrix": 200, "swizzle": 1000}
    bans = [Steering(counts).features_to_ban([pattern], Random(seed)) for seed in range(100)]
    assert 30 < bans.count({"wave"}) < 70


def test_steering_does_not_widen_to_what_most_programs_have():
    cause, counts = Cause(component="", symptom=""), {"struct": 500, "local:scalar": 1000}
    programs = [frozenset({"struct", "local:scalar", f"{place}:holds:struct"}) for place in ("cbuffer", "static")]
    for each in programs:
        cause.learn(each, counts)
    assert cause.patterns == programs


def test_steering_widens_as_a_cause_recurs_and_gives_up_the_rarest_feature():
    cause = Cause(component="", symptom="")
    cause.learn(frozenset({"abs", "abs:uints", "abs:vector", "type:uint"}), {})
    cause.learn(frozenset({"abs", "abs:uints", "abs:scalar", "type:uint64_t"}), {})
    assert cause.patterns == [{"abs", "abs:uints"}]
    assert Steering({"abs": 900, "abs:uints": 3}).features_to_ban(cause.patterns, Random(0)) == {"abs:uints"}
