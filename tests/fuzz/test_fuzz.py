"""A seeded slice of the fuzzer on every device, and proof that it notices bugs."""

import collections
import dataclasses
import itertools
import re
import zlib

import pytest

import glkernel as gk
from fuzz import thresholds
from fuzz.generator import generate
from fuzz.judge import judge
from fuzz.shrinker import shrink
from glkernel import _ir as ir
from glkernel._compiler import frontend
from glkernel._compiler.passes import evaluator, facts, flatten, ranges
from glkernel._ir import walk
from glkernel._ir.graph import Graph


def assert_agree(seeds, device, theme="mixed"):
    tally = collections.Counter()
    for seed in seeds:
        case = generate(seed, theme=theme)
        finding = judge(case, device, tally)
        assert finding is None, f"seed {seed}: {finding}\n{case}"
    return tally


def test_interpreter_agrees_with_cpython():
    assert assert_agree(range(150), None)["threads run by CPython"] > 1000


def test_device_agrees_with_both(any_device):
    """Each kind of device gets programs of its own."""
    first = zlib.crc32(f"{any_device.profile} {any_device.integers} {any_device.backend}".encode()) % 10**6
    tally = assert_agree(range(first, first + (12 if any_device.backend == "gl" else 8)), any_device)
    assert tally["device threads compared exactly"] > 50


@pytest.mark.parametrize(
    ("theme", "programs"), [("faults", 6), ("bits", 2), ("large", 1), ("runs", 1), ("lists", 3)]
)
def test_device_agrees_on_each_theme(device, theme, programs):
    first = zlib.crc32(f"{device.profile} {device.integers}".encode()) % 10**6
    tally = assert_agree(range(first, first + programs), device, theme)
    assert tally["threads run by CPython"] > 0


@pytest.mark.parametrize("theme", ["mixed", "faults"])
def test_device_agrees_with_every_branch_real(any_device, theme):
    first = zlib.crc32(f"{any_device.backend} {any_device.profile} {any_device.integers}".encode()) % 10**6
    with thresholds.lowered(any_device):
        assert assert_agree(range(first, first + 3), any_device, theme)["threads run by CPython"] > 0


def test_a_fault_lost_in_a_loop_is_found(monkeypatch, default_device):
    """The bug is that a failed thread leaves with the values of an exit that it did not take."""
    close = Graph.close

    def forgetful(graph, region, stop, exits):
        failed = exits.get(flatten.FAILED)
        if region.abort is not None and failed.op == "or" and failed.args[0] is region.abort:
            exits = {**exits, flatten.FAILED: failed.args[1]}
        return close(graph, region, stop, exits)

    case = generate(11, theme="faults")
    assert judge(case, default_device) is None
    monkeypatch.setattr(Graph, "close", forgetful)
    assert judge(case, default_device).kind == "device misses a fault"


def rewritten(kernel, change):
    def rewrite(body):
        return tuple(change(walk.map_children(statement, rewrite)) for statement in body)

    return dataclasses.replace(kernel, body=rewrite(kernel.body))


def in_frontend(change):
    def plant(monkeypatch, device):
        translate = frontend.translate

        def mistranslate(*args, **options):
            right = translate(*args, **options)
            return dataclasses.replace(right, kernel=rewritten(right.kernel, change))

        monkeypatch.setattr(frontend, "translate", mistranslate)

    return plant


def in_passes(change):
    def plant(monkeypatch, device):
        analyse = ranges.analyse
        monkeypatch.setattr(
            ranges, "analyse", lambda kernel, *rest: analyse(rewritten(kernel, change), *rest)
        )

    return plant


def swap(right, wrong):
    return lambda s: dataclasses.replace(s, op=wrong) if getattr(s, "op", "") == right else s


def start_at_zero(statement):
    return (
        dataclasses.replace(statement, start=ir.Const(0, ir.INT))
        if isinstance(statement, ir.For)
        else statement
    )


def prove_too_much(monkeypatch, device):
    monkeypatch.setattr(evaluator, "decide", lambda op, *rest: facts.decide({"lt": "le"}.get(op, op), *rest))


def swap_lanes(monkeypatch, device):
    create_shader = device._runtime.executor.create_shader
    monkeypatch.setattr(
        device._runtime.executor,
        "create_shader",
        lambda vertex, text: create_shader(vertex, text.replace(".w", ".z")),
    )


def drop_checks(statement):
    return ir.If(statement.ok, ()) if isinstance(statement, ir.Check) else statement


def ignore_continue(statement):
    jumps = isinstance(statement, ir.Exit) and statement.label.name == "continue"
    return ir.If(ir.Const(False, ir.BOOL), (statement,)) if jumps else statement


#: How to plant each bug, who must disagree, and a pattern that spares the time for unrelated programs.
PLANTED = {
    "frontend: >= becomes >": (in_frontend(swap("ge", "gt")), "CPython", ">="),
    "frontend: continue does nothing": (in_frontend(ignore_continue), "CPython", "continue"),
    "passes: negative indices do not wrap": (in_passes(swap("wrap_index", "min")), "device", r"\[-1"),
    "passes: ranges start at zero": (in_passes(start_at_zero), "device", r"range\(-1"),
    "passes: checks are dropped": (in_passes(drop_checks), "device misses", "assert"),
    "range analysis: < is taken for <=": (prove_too_much, "device", r"\) if \S+ < \d+ else"),
    "shader: the last lane reads the third": (swap_lanes, "device differs", r"a\[thread"),
}


@pytest.mark.parametrize("name", PLANTED)
def test_planted_bug_is_found(name, monkeypatch, default_device):
    plant, kind, pattern = PLANTED[name]
    cases = (case for seed in range(3000) if re.search(pattern, (case := generate(seed, 3)).source))
    device = None if kind == "CPython" else gk.Device(verify=False)
    with monkeypatch.context() as patch:
        plant(patch, device)
        suspects = itertools.islice(cases, 60)
        witness = next((c for c in suspects if getattr(judge(c, device), "kind", "").startswith(kind)), None)
    assert witness is not None
    assert judge(witness, default_device) is None


def test_shrinking_leaves_little_but_the_bug(monkeypatch):
    in_frontend(swap("bitxor", "bitor"))(monkeypatch, None)

    def fails(case):
        return getattr(judge(case), "kind", "") == "CPython differs"

    large = next(case for case in map(generate, range(500)) if len(case.source) > 700 and fails(case))
    small = shrink(large, fails)
    assert fails(small) and len(small.calls) == 1
    assert len(small.source) < 200 and ("^" in small.source or "~" in small.source)
