"""`cuda.reduce`, and numba's `vectorize` and `guvectorize` for CUDA."""

import functools

import numba
import numpy as np
import pytest
from numba.np.ufunc import GUVectorize, Vectorize
from numpy.testing import assert_array_equal

from glkernel import cuda
from glkernel.cuda import _ufuncs


@pytest.fixture(autouse=True)
def cuda_target(default_device, monkeypatch):
    """As after `replace_numba`, which would outlast the test."""
    monkeypatch.setattr(Vectorize, "target_registry", {"cuda": _ufuncs.CUDAVectorize})
    monkeypatch.setattr(GUVectorize, "target_registry", {"cuda": _ufuncs.CUDAGUFuncVectorize})


def test_reduce():
    a = np.random.default_rng(0).integers(-99, 99, 4099, np.int32)
    total, res = cuda.reduce(lambda a, b: a + b), cuda.to_device(np.int32([5, 7]))
    assert total(a) == a.sum() and type(total(a)) is np.int32
    assert total(cuda.to_device(a), size=67, init=3) == a[:67].sum() + 3
    assert total(a[:1]) == a[0] and total(a[:0], init=4) == 4
    assert total(a, res=res) is None and list(res) == [a.sum(), 7]
    with pytest.raises(TypeError, match="one axis"):
        total(a.reshape(1, -1))


def first_odd(a, b):
    return a if a % 2 else b


def test_reductions_keep_the_order():
    a = np.arange(0, 134, 2, np.int32)
    a[[61, 65, 66]] += 1
    ufunc = numba.vectorize("i4(i4, i4)", target="cuda")(first_odd)
    assert cuda.reduce(first_odd)(a) == ufunc.reduce(a[-7:]) == functools.reduce(first_odd, a)


def scaled(x, y):
    return 3 * x - y


def test_vectorize_broadcasts_and_chooses_a_signature():
    f = numba.vectorize(["f4(f4, f4)", numba.int16(numba.int32, numba.int32)], target="cuda")(scaled)
    x, y = np.arange(21, dtype=np.float32).reshape(3, 1, 7), np.arange(5, dtype=np.float32)[:, None]
    assert_array_equal(f(x, y), scaled(x, y), strict=True)
    i = np.int32([1, 20_000, -7])
    assert_array_equal(f(i, 2), scaled(i, 2).astype(np.int16), strict=True)
    assert f(x[:0], y).shape == (0, 5, 7)
    on_device = f(cuda.to_device(x), y)
    assert cuda.is_cuda_array(on_device)
    assert_array_equal(on_device, scaled(x, y))
    d, out = cuda.to_device(y), np.empty_like(y)
    assert f(d[::-1], d, out=d) is d and f(y[::-1], y, out=out) is out
    assert_array_equal([d, out], [scaled(y[::-1], y)] * 2)
    for error, message, call in [
        (TypeError, r"no matching signature for \(float64, float32\)", lambda: f(np.ones(3), y)),
        (TypeError, "several signatures", lambda: f(1, 2)),
        (TypeError, "takes 2 arguments", lambda: f(x)),
        (ValueError, "broadcast", lambda: f(x, x[..., :2])),
        (ValueError, "output shape", lambda: f(x, y, out=out)),
        (TypeError, "output is float64", lambda: f(y, y, out=np.empty((5, 1)))),
        (TypeError, "needs a list of signatures", lambda: numba.vectorize(target="cuda")(scaled)),
    ]:
        with pytest.raises(error, match=message):
            call()


def affine(matrix, vector, offset, product, largest):
    for i in range(matrix.shape[0]):
        product[i] = offset
        for j in range(matrix.shape[1]):
            product[i] += matrix[i, j] * vector[j]
    largest[0] = max(product[0], product[-1])


def test_guvectorize():
    def make(signature="void(f4[:, :], f4[:], f4, f4[:], f4[:])", layout="(m,n),(n),()->(m),()"):
        return numba.guvectorize([signature], layout, target="cuda")(affine)

    f, random = make(), np.random.default_rng(0)
    matrices = random.integers(-9, 9, (2, 1, 3, 5)).astype(np.float32)
    vectors = random.integers(-9, 9, (7, 5), np.int16)
    expected = (matrices @ vectors[..., None])[..., 0] + 0.5
    product, largest = f(matrices, vectors, 0.5)
    assert_array_equal(product, expected, strict=True)
    assert_array_equal(largest, expected[..., [0, -1]].max(axis=-1), strict=True)
    assert_array_equal(f(matrices[0, 0], vectors[0], np.float32([0.5]))[0], expected[0, 0], strict=True)
    outputs = cuda.device_array_like(product), np.empty_like(largest)
    f(cuda.to_device(matrices), vectors, 0.5, *outputs)
    assert_array_equal(outputs[0], product)
    assert_array_equal(outputs[1], largest)
    for error, message, call in [
        (ValueError, "axis n must have length 5", lambda: f(matrices, vectors[:, :3], 1)),
        (ValueError, r"must end in the axes \(m, n\)", lambda: f(vectors[0], vectors, 1)),
        (TypeError, "no matching signature", lambda: f(matrices, np.ones(5), 1)),
        (TypeError, "2 outputs or none", lambda: f(matrices, vectors, 1, product)),
        (TypeError, "use void", lambda: make("f4(f4[:, :], f4[:], f4, f4[:], f4[:])")),
        (TypeError, "an array for each output", lambda: make("void(f4[:, :], f4[:], f4, f4[:], f4)")),
        (NameError, "axis k", lambda: make(layout="(m,n),(n),()->(k),()")),
    ]:
        with pytest.raises(error, match=message):
            call()
