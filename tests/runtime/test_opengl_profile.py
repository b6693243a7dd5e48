"""The "opengl" profile, on this driver and on Mesa made to look like lesser ones."""

import numpy as np
import pytest
from fuzz.generator import generate
from fuzz.judge import judge
from support.scripts import run_python
from support.shader_library import Rig

import glkernel as gk
from glkernel._runtime.device import has_opengl_profile
from glkernel._runtime.probes import probe

REPORT = """
import glkernel as gk
from glkernel._runtime.device import has_opengl_profile
print(has_opengl_profile())
try:
    with gk.Device("opengl", backend="gl") as device:
        cubes = gk.kernel(lambda n: (n + gk.thread.x) ** 3 / 2, precision="full")(2**17, shape=2)
        print(sorted(device._runtime.target.native), cubes.tolist())
except gk.DeviceError as error:
    print(error)
"""


def test_only_this_profile_has_the_drivers_wide_types(open_device):
    assert has_opengl_profile() and "float64" in open_device("opengl")._runtime.target.native
    assert open_device("opengl")._runtime.target.has_bit_operators
    assert not open_device("webgl2")._runtime.target.native


def test_a_type_that_the_driver_gets_wrong_is_emulated(open_device, monkeypatch):
    executor = open_device("opengl")._runtime.executor
    create_shader = executor.create_shader
    monkeypatch.setattr(
        executor,
        "create_shader",
        lambda v, f: create_shader(v, f.replace("(a * b)", "(a * b + b)")),
    )
    with executor.active():
        assert not probe(executor, "gl400").native


def test_a_driver_that_regroups_doubles_is_not_trusted_with_them(open_device, monkeypatch):
    executor = open_device("opengl")._runtime.executor
    create_shader = executor.create_shader
    monkeypatch.setattr(
        executor, "create_shader", lambda v, f: create_shader(v, f.replace("(sum - a) - b", "b - b"))
    )
    with executor.active():
        found = probe(executor, "gl400")
    assert "float64" in found.native and "doubles" not in found.trusted


@pytest.mark.parametrize(
    ("variable", "value", "expected"),
    [
        (
            "MESA_EXTENSION_OVERRIDE",
            "-GL_ARB_gpu_shader_int64",
            f"True\n['float64'] {[2**50 / 1, (2**17 + 1) ** 3 / 2]}",
        ),
        ("MESA_GL_VERSION_OVERRIDE", "3.3", "False\nthe profile 'opengl' needs OpenGL 4, but "),
    ],
    ids=["no int64", "no GL 4"],
)
def test_a_lesser_driver(monkeypatch, variable, value, expected):
    monkeypatch.setenv(variable, value)
    monkeypatch.setenv("MESA_SHADER_CACHE_DISABLE", "true")  # Its keys leave the overrides out.
    is_mesa = "Mesa" in gk.adapters()[0].version  # No other driver heeds these variables.
    assert run_python("-c", REPORT).stdout.startswith(expected if is_mesa else "True\n['float64'")


@pytest.mark.parametrize(("theme", "programs"), [("mixed", 10), ("faults", 3), ("bits", 1), ("lists", 1)])
def test_random_kernels_agree_with_python(open_device, theme, programs):
    for seed in range(400, 400 + programs):
        case = generate(seed, theme=theme)
        assert judge(case, open_device("opengl")) is None, f"seed {seed}\n{case}"


def test_the_whole_library_is_valid_there(open_device):
    """GLSL 4.00 reserves more words than ES 3.00, and converts between more types."""
    for name in ("opengl", "opengl-no-int64"):
        rig = Rig(open_device(name))
        library = rig.library()
        for function in library._functions.values():
            library._link(function)
        assert rig.run(library, "colour = in0;", [[2.5]]) == [2.5]
        rig.close()


def test_it_is_not_for_the_web(tmp_path):
    with pytest.raises(ValueError, match="no browser has the profile 'opengl'"):
        gk.Device("opengl", backend="browser")
    with pytest.raises(ValueError, match="'webgl2', not 'opengl', which no browser has"):
        gk.export(gk.kernel(lambda a: a[0]), tmp_path / "k.js", np.zeros(3), shape=3, profile="opengl")
