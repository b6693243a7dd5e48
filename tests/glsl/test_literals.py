"""Every float literal survives Firefox's translator. tests/browsers has the real one."""

import itertools

import numpy as np
import pytest
from support.literals import awkward_constants, literals_in, whole_library
from support.shader_library import assert_same_floats

import glkernel as gk
from glkernel import thread
from glkernel._common.files import GLSL
from glkernel._compiler.codegen import library
from glkernel._ir.target.profile import Target

EVERYTHING = frozenset({"div", "sqrt", "rsqrt", "pow2", "exp2", "log2"})


def changed(source):
    """The literals that are other floats once printed with 8 digits, or that are read as zero."""
    return {x for x in literals_in(source) if np.float32(f"{x:.8g}") != x or 0 < x < 1e-37}


def test_changed_literals_are_seen():
    assert len(changed("x1.x * 1022.81116 + .123046875 + 1.17549436e-38 + 1e-38 + 0.5  // 1000.00006")) == 4


def test_the_library():
    trusts = [frozenset(), EVERYTHING, EVERYTHING - {"sqrt"}]
    for dialect, integers, trusted in itertools.product(["es100", "es300"], ["float", "int"], trusts):
        source = whole_library(Target(dialect, integers, trusted=trusted))
        assert len(literals_in(source)) > 150
        assert not changed(source)


@pytest.mark.parametrize("path", [*GLSL.glob("*.frag"), *GLSL.glob("*.vert")], ids=lambda path: path.name)
def test_shaders_that_are_not_linked(path):
    assert not changed(path.read_text())


def test_an_inline_function_with_such_a_literal_is_linked(monkeypatch, open_rig):
    rig, x = open_rig("portable"), np.float32([1, 2, -4])
    monkeypatch.setattr(library, "_load", library._load.__wrapped__)
    monkeypatch.setattr(library, "_lines", lambda: ["inline float gk_f(float x) { return x * 1022.81116; }"])
    linked = rig.library()
    found = rig.run(linked, f"colour = {linked.call('f', 4, ['in0'])};", [x])
    assert_same_floats(found, x * np.float32(1022.81116))
    assert not changed(linked.source())


def test_constants_in_kernels(any_device, monkeypatch):
    values, executor, sources = awkward_constants(40), any_device._runtime.executor, []
    table, create_shader = tuple(values.tolist()), executor.create_shader
    monkeypatch.setattr(
        executor, "create_shader", lambda *pair: sources.append(pair[1]) or create_shader(*pair)
    )

    @gk.kernel
    def look_up():
        return table[thread.x]

    assert_same_floats(look_up(shape=len(table)), values)
    assert max(len(literals_in(source)) for source in sources) > 90
    assert not any(map(changed, sources))
