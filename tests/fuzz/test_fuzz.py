"""A seeded slice of the fuzzer on every device, and proof that it notices bugs."""

import collections
import dataclasses
import zlib

import pytest

import glkernel as gk
from fuzz.generator import generate
from fuzz.judge import judge
from fuzz.shrinker import shrink
from glkernel import frontend, ir
from glkernel.ir import walk
from glkernel.passes import facts, ranges


def assert_agree(seeds, device):
    tally = collections.Counter()
    for seed in seeds:
        case = generate(seed)
        finding = judge(case, device, tally)
        assert finding is None, f"seed {seed}: {finding}\n{case}"
    return tally


def test_interpreter_agrees_with_cpython():
    assert assert_agree(range(200), None)["threads run by CPython"] > 2000


def test_device_agrees_with_both(any_device):
    """Each kind of device gets programs of its own."""
    first = zlib.crc32(f"{any_device.profile} {any_device.integers} {any_device.backend}".encode()) % 10**6
    tally = assert_agree(range(first, first + (20 if any_device.backend == "gl" else 10)), any_device)
    assert tally["device threads compared exactly"] > 50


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
    monkeypatch.setattr(ranges, "decide", lambda op, *rest: facts.decide({"lt": "le"}.get(op, op), *rest))


def swap_lanes(monkeypatch, device):
    create_shader = device._executor.create_shader
    monkeypatch.setattr(
        device._executor,
        "create_shader",
        lambda vertex, text: create_shader(vertex, text.replace(".w", ".z")),
    )


PLANTED = {
    "frontend: >= becomes >": (in_frontend(swap("ge", "gt")), "CPython"),
    "frontend: continue and break are ignored": (
        in_frontend(
            lambda s: (
                ir.If(ir.Const(False, ir.BOOL), (s,))
                if isinstance(s, ir.Exit) and s.label.name == "continue"
                else s
            )
        ),
        "CPython",
    ),
    "passes: negative indices clamp": (in_passes(lambda s: swap("wrap_index", "min")(s)), "device"),
    "passes: a range starts at zero": (in_passes(start_at_zero), "device"),
    "passes: checks are dropped": (
        in_passes(lambda s: ir.If(s.ok, ()) if isinstance(s, ir.Check) else s),
        "device misses",
    ),
    "range analysis: < is taken for <=": (prove_too_much, "device"),
    "shader: the last lane reads the third": (swap_lanes, "device differs"),
}


@pytest.mark.parametrize("name", PLANTED)
def test_planted_bug_is_found(name, monkeypatch):
    plant, kind = PLANTED[name]
    device = None if kind == "CPython" else gk.Device()
    plant(monkeypatch, device)
    findings = (judge(generate(seed), device) for seed in range(150))
    assert any(finding and finding.kind.startswith(kind) for finding in findings)


def test_shrinking_leaves_little_but_the_bug(monkeypatch):
    in_frontend(swap("bitxor", "bitor"))(monkeypatch, None)

    def fails(case):
        return getattr(judge(case), "kind", "") == "CPython differs"

    large = next(case for case in map(generate, range(500)) if len(case.source) > 700 and fails(case))
    small = shrink(large, fails)
    assert fails(small) and len(small.calls) == 1
    assert len(small.source) < 200 and ("^" in small.source or "~" in small.source)
