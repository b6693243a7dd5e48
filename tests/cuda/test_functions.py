"""Kernels and device functions that were not simply written under `@cuda.jit`."""

import enum

import numba
import numpy as np
import pytest
from numba.extending import register_jitable
from support.scripts import run_script

import glkernel as gk
from glkernel import cuda

TEMPLATE = "def scale(a):\n    a[cuda.grid(1)] *= {}"


def test_exec_with_the_text_in_a_variable():
    decoy, text, namespace = TEMPLATE.format(3), TEMPLATE.format(5), {"cuda": cuda}
    exec(decoy, namespace)
    exec(text, namespace)
    cuda.jit(namespace["scale"])[1, 3](a := np.arange(3))
    assert a.tolist() == [0, 5, 10]


def test_exec_with_the_text_gone_and_another_in_its_place():
    decoy, namespace = TEMPLATE.format(3), {"cuda": cuda}
    exec(decoy.replace("3", "7"), namespace)
    with pytest.raises(gk.CompileError, match="keep the string"):
        cuda.jit(namespace["scale"])


def test_in_numbas_place_every_text_is_kept(tmp_path):
    script = """
        import numpy as np
        from glkernel import cuda

        cuda.replace_numba()
        made = [eval(f"lambda x: x * {n}") for n in (3, 5)]
        exec("def scale(a): a[0] = made[0](a[0]) + made[1](%d)" % len(made))
        cuda.jit(scale)[1, 1](a := np.array([7]))
        assert a[0] == 31
    """
    run_script(tmp_path, script)


def test_numbas_cpu_functions_are_device_functions():
    @register_jitable
    def store(a, i, value):
        if value > 0:
            a[i] = value
            return

    tripled, wrapped = numba.njit(lambda x: 3 * x), numba.njit("uint8(int64)")(lambda x: 50 * x)

    @cuda.jit
    def kernel(a):
        i = cuda.grid(1)
        store(a, i, wrapped(tripled(i)))

    kernel[1, 5](a := np.full(5, -1))
    assert a.tolist() == [wrapped(3 * i) or -1 for i in range(5)]


def test_enums():
    Side, Code = enum.Enum("Side", {"left": 5, "right": 7}), enum.IntEnum("Code", {"low": 2, "high": 11})

    def body(side, code, out):
        out[0], out[1], out[2] = side is Side.left, side != Side["left"], side.value
        out[3] = (Code.low if code > out[0] + 3 else Code["high"]) + code

    kernel = cuda.jit(body)
    for side, code in zip(Side, Code, strict=True):
        kernel[1, 1](side, code, found := np.zeros(4))
        body(side, code, expected := np.zeros(4))
        assert found.tolist() == expected.tolist()


def test_a_ufunc_with_an_output():
    @cuda.jit
    def kernel(a, b, out):
        i = cuda.grid(1)
        np.subtract(a[i], b, out[i])
        np.maximum(out[i, 1], 2, out[i, 1])

    a, b = np.arange(15.0).reshape(3, 5, 1), np.arange(7, dtype=np.int32)
    kernel[1, 3](a, b, out := np.zeros((3, 5, 7)))
    expected = a - b
    expected[:, 1] = np.maximum(expected[:, 1], 2)
    assert out.tolist() == expected.tolist()
    with pytest.raises(ValueError, match="cannot broadcast an axis of 2 to 7"):
        kernel[1, 3](a, b[:2], out)
    with pytest.raises(gk.CompileError, match="gives a float64, which 'out' cannot hold"):
        kernel[1, 3](a, b, out.astype(int))


def test_a_device_function_may_be_decorated_again_as_a_kernel(default_device):
    @cuda.jit(device=True)
    def double(a):
        a[cuda.grid(1)] *= 2

    a = np.arange(3)
    cuda.jit(double)[1, 3](a)
    cuda.jit(device=False)(double)[1, 3](a)
    assert a.tolist() == [0, 4, 8]
