"""The probe tells the truth about real devices, and notices faults planted in its shader."""

import numpy as np
import pytest

from glkernel._runtime.probes import probe


def probe_with(device, monkeypatch, old, new):
    executor = device._runtime.executor
    create_shader = executor.create_shader

    def planted(vertex, fragment):
        assert old in fragment
        return create_shader(vertex, fragment.replace(old, new))

    monkeypatch.setattr(executor, "create_shader", planted)
    with executor.active():
        return probe(executor, device._runtime.target.dialect)


@pytest.mark.parametrize("form", ["webgl1", "webgl2", "browser-webgl1", "browser-webgl2"])
def test_what_the_probe_reports_is_so(open_rig, form):
    rig = open_rig(form)
    quirks = rig.device._runtime.quirks
    assert quirks.highp and quirks.int32

    a, b = np.random.default_rng(0).uniform(1, 1000, (2, 20_011)).astype(np.float32)
    assert ("div" in quirks.trusted) == (rig.run(rig.library(), "colour = in0 / in1;", [a, b]) == a / b).all()
    roots = rig.run(rig.library(), "colour = sqrt(in0);", [a])
    if (roots == np.sqrt(a)).all():
        assert "sqrt" in quirks.trusted

    count = "colour = vec4(0); for (int i = 0; i < 1000000; i++) { if (colour.x >= in0.x) break; colour++; }"
    [reached] = rig.run(rig.library(), count, [[200_000]])
    assert reached == (quirks.loop_budget or 200_000)


@pytest.mark.parametrize(
    ("lost", "old", "new"),
    [
        ({"div"}, "result = a / b;", "result = a * (gk_special.x / b * gk_special.x) * 0.99999994;"),
        ({"sqrt"}, "? sqrt(a)", "? sqrt(a) * 1.0000005"),
        ({"sqrt"}, "sqrt(whole * whole", "sqrt(whole * whole - 2.0 * float(column == 300.0)"),
        ({"rsqrt"}, "? inversesqrt(a)", "? inversesqrt(a) * 1.000001"),
        ({"rsqrt"}, "inverses = inversesqrt(vec4(-", "inverses = inversesqrt(vec4("),
        ({"sqrt"}, "roots = sqrt(vec4(-", "roots = sqrt(vec4("),
        ({"exp2"}, "exp2(a - b)", "exp2(a - b) * (1.0 + 1e-6 * fract(a))"),
        ({"pow2", "exp2"}, "exp2(a - b)", "exp2(a - b) * 0.99999994"),
        ({"log2"}, "abs(log2(a))", "abs(log2(a) + 1e-6)"),
        ({"log2"}, "logs = log2(vec4(-", "logs = log2(vec4("),
    ],
)
def test_a_worse_built_in_loses_its_trust(default_device, monkeypatch, lost, old, new):
    assert (
        probe_with(default_device, monkeypatch, old, new).trusted
        == default_device._runtime.quirks.trusted - lost
    )


def test_narrow_floats_are_found(default_device, monkeypatch):
    narrow = "result = floor(a / 8192.0) - floor(b / 8192.0);"
    assert not probe_with(default_device, monkeypatch, "result = a - b;", narrow).highp


def test_integers_kept_in_floats_are_found(default_device, monkeypatch):
    quirks = probe_with(
        default_device, monkeypatch, "n = gk_ints[0];", "n = ivec4(vec4(gk_ints[0] / 2)) * 2;"
    )
    assert quirks.highp and not quirks.int32


def test_a_loop_budget_is_measured(default_device, monkeypatch):
    assert probe_with(default_device, monkeypatch, "i < 1000000", "i < 1000").loop_budget == 1000
