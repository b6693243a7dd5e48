"""The "opengl" profile, on this driver and on Mesa made to look like lesser ones."""

import numpy as np
import pytest
from support.scripts import run_python

import glkernel as gk
from glkernel._runtime.device import has_opengl_profile
from glkernel._runtime.probes import probe

REPORT = """
import glkernel as gk
from glkernel._runtime.device import has_opengl_profile
print(has_opengl_profile())
try:
    with gk.Device("opengl", backend="gl", adapter="llvmpipe") as device:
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
        lambda v, f: create_shader(v, f.replace("(a * b)", "(NUMBER(float(a * b)))")),
    )
    with executor.active():
        assert not probe(executor, "gl400").native


@pytest.mark.parametrize(
    ("variable", "value", "expected"),
    [
        (
            "MESA_EXTENSION_OVERRIDE",
            "-GL_ARB_gpu_shader_int64",
            f"True\n['float64'] {[2**50 / 1, (2**17 + 1) ** 3 / 2]}",
        ),
        ("MESA_GL_VERSION_OVERRIDE", "3.3", "False\nthe profile 'opengl' needs OpenGL 4, but llvmpipe"),
    ],
    ids=["no int64", "no GL 4"],
)
def test_a_lesser_driver(monkeypatch, variable, value, expected):
    monkeypatch.setenv(variable, value)
    monkeypatch.setenv("GLKERNEL_ADAPTER", "llvmpipe")
    assert run_python("-c", REPORT).stdout.startswith(expected)


def test_it_is_not_for_the_web(tmp_path):
    with pytest.raises(ValueError, match="no browser has the profile 'opengl'"):
        gk.Device("opengl", backend="browser")
    with pytest.raises(ValueError, match="'webgl2', not 'opengl', which no browser has"):
        gk.export(gk.kernel(lambda a: a[0]), tmp_path / "k.js", np.zeros(3), shape=3, profile="opengl")
