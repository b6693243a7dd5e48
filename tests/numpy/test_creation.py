"""Making arrays, and asking about dtypes."""

import numpy as np
import pytest
from support.spellings import agrees, fails_alike, lines

import glkernel.numpy as xp


@lines("""
    np.zeros((3, 5)), np.ones(7, np.uint8), np.full((3, 5), 2), np.full(3, 2.7, np.int16), np.zeros(())
    np.full((5, 7), v), np.full_like(km, 2.5), np.zeros_like(z), np.ones_like([1, 2], shape=(3, 2))
    np.arange(7), np.arange(3, 40, 7), np.arange(5, -9, -3), np.arange(4, 1), np.arange(stop=3)
    np.arange(5.0), np.arange(0, 1, 0.1), np.arange(1000, 1001, 0.001)
    np.arange(1000, 1001, 0.01, np.float32), np.arange(0.5, 9, 1.5, np.int32), np.arange(9, 256, 2, np.uint8)
    np.arange(2**40, 2**40 + 9, 2, np.int64), np.arange(1, 2, 0.3, np.float64)
    np.arange(-(2**31), 2**31, 2**30 - 1), np.arange(k.max())
    np.linspace(-1, 2, 7), np.linspace(0, 1, 5, False, True), np.linspace(3, 4, 1), np.linspace(3, 4, 0)
    np.linspace(0, 100, 31, dtype=np.int32), np.linspace(1, 2j, 5), np.linspace(v, 3, 5, axis=1)
    np.linspace(-1e307, 1.5e307, 101, dtype=np.float64), np.linspace(0.1, 0.7, 13, dtype=np.float64)
    np.logspace(0, 3, 5, base=[2, 3]), np.geomspace(-1, -1000, 5)  # numpy 1.25
    np.meshgrid(v, k), np.meshgrid(v, w, k, indexing="ij", sparse=True), np.meshgrid(w)  # numpy 2.0
    x, y = np.meshgrid(v, w); x[0] = 1; x, v
    np.mgrid[0:3, 1:9:2], np.mgrid[0:1:5j, :3], np.ogrid[:3, -1:1:5j]  # numpy 2.0
    np.indices((3, 5)), np.indices((3, 5), sparse=True), np.fromfunction(lambda i, j: i / (j + 1), (3, 5))
    m[np.ix_([0, 3], k)], np.r_[v, 1, 0:1:3j], np.r_[2:5, k], np.c_[w, m]
    np.eye(3), np.eye(5, 7, 2, bool), np.eye(3, k=-9), np.identity(2, np.int8), np.tri(5, 3, -1)
    np.tril(t, 1), np.triu(km, -2), np.triu(w), np.tril_indices(5, 1, 3), np.triu_indices(4, 1)
    np.diag(w), np.diag(k, -2), np.diag(m, 3), np.diagflat(n[:2], 1), sq[np.diag_indices(5)]
    t.diagonal(-1, 2, 0), m.diagonal(9), km.trace(), np.trace(t, 1, 1, 2)
    np.fill_diagonal(m, 9); np.fill_diagonal(n, [1, 2]); m, n
    d = m.diagonal(); m[1, 1] = 4; d
    c = np.ascontiguousarray(m.T); c[0] = 1; np.ascontiguousarray(n)[0] = 2; m, n
""")
def test_results_are_numpys(default_device, line):
    agrees(line)


@lines("""
    np.zeros(-1)
    np.zeros(2.5)
    np.full(3, v)
    np.arange(0, 5, 0)
    np.arange(np.nan)
    np.arange(3, dtype=bool)
    np.linspace(0, 1, -1)
    np.geomspace(0, 1)
    np.meshgrid(v, indexing="yx")
    np.diag(t)
    np.diagonal(m, 0, 1, 1)
    m.diagonal()[0] = 1; m
    np.fill_diagonal(t, 0)
""")
def test_errors_are_numpys(default_device, line):
    fails_alike(line)


def test_ranges_are_rounded_once(default_device):
    assert np.array_equal(xp.linspace(-1, 1, 11).numpy(), np.linspace(-1, 1, 11, dtype=np.float32))
    assert np.array_equal(xp.linspace(0, 49, 50, dtype=xp.float64).numpy(), np.arange(50))
    assert np.array_equal(xp.arange(0.3, 97, 0.7).numpy(), np.float32(np.arange(0.3, 97, 0.7)))
    assert np.array_equal(xp.arange(2**30, 2**30 + 9, 2).numpy(), np.arange(2**30, 2**30 + 9, 2))


def test_new_arrays_take_no_memory(default_device):
    before = default_device.memory_used
    made = [xp.zeros((997, 1009)), xp.arange(10**6), xp.linspace(0, 1, 10**6), xp.triu(xp.eye(997))]
    assert default_device.memory_used <= before and made


def test_device_is_the_one_named_or_the_models(open_device):
    other = open_device("minimal")
    made = [make(3, device=other) for make in (xp.zeros, xp.arange, xp.eye)]
    made += [xp.linspace(0, 1, device=other), xp.from_dlpack(np.ones(3), device=other)]
    made += [xp.ones_like(made[0]), xp.tril(made[2]), xp.diag(made[1]), xp.pad(made[1], 1)]
    made += [xp.diff(made[1], prepend=0), xp.linspace(0, made[0]), xp.polyval(made[0], 2)]
    assert [array.device for array in made] == [other] * len(made)


def test_questions_about_dtypes(default_device):
    assert xp.result_type(xp.zeros(1, xp.int8), xp.uint8, 3) == np.result_type(np.int8, np.uint8)
    assert xp.result_type(xp.int32, 1.5) == xp.float32 and xp.result_type(float, xp.float32) == xp.float64
    assert xp.can_cast(xp.zeros(1, xp.int16), xp.float32) and not xp.can_cast(xp.int32, xp.float32)
    assert xp.finfo(xp.zeros(1, xp.complex64)).eps == np.finfo(np.float32).eps
    assert xp.iinfo(xp.arange(1)).max == 2**31 - 1
    assert xp.isdtype(xp.uint8, ("bool", "integral")) and not xp.isdtype(xp.bool, "numeric")
    with pytest.raises(ValueError, match="real floating"):
        xp.isdtype(xp.uint8, "float")
    info = xp.__array_namespace_info__()
    assert info.default_device() is default_device and info.default_dtypes()["indexing"] == xp.int32
    assert sorted(info.dtypes(kind="real floating")) == ["float32", "float64"]
