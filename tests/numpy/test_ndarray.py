"""Views and writes, numpy's protocols, and what a plain `gk.Array` shares with `xp.ndarray`."""

import copy
import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import glkernel as gk
import glkernel.numpy as xp
from glkernel import cuda, ops, thread
from glkernel._runtime.array import Array as Resident

pytestmark = pytest.mark.usefixtures("default_device")
A = np.arange(35, dtype=np.float32).reshape(5, 7)


@gk.kernel
def doubled(a):
    return a[thread.index] * 2


@pytest.mark.parametrize("upload", [xp.asarray, gk.asarray])
def test_writes_reach_the_base_and_its_views_but_no_pending_result(upload):
    def program(a):
        column, pending, element, kept = a.T[2], a + 1, a[1, 2], a.copy()
        column += 100
        a[0, 0], a[4, 6] = a[4, 6], a[0, 0]
        a[1:] = a[:-1]
        a[a[:, 0].argmax()][3:5] = 5
        a[a > 120] = -1
        a[[0, 2, 0], [1, 1, 1]] = [7, 8, 9]
        return a, column, pending, element, kept

    for got, expected in zip(program(upload(A)), program(A.copy()), strict=True):
        assert_array_equal(got, expected)


def test_a_reshape_is_a_view_exactly_where_numpys_is():
    def program(a):
        a.reshape(-1)[::3] = -1
        a.T.reshape(-1)[:] = -2
        a[:, :6].reshape(5, 2, 3)[:, 1] = -3
        a[:, :6].reshape(10, 3)[:] = -4
        for made in (a.copy(order="F"), np.zeros_like(a, order="F")):
            made.T.reshape(-1)[1] = 7
            a += made
        rows = a[3:]
        rows.shape = 7, 2
        rows[:, 1] += type(a)((7,), dtype=a.dtype).shape[0]
        return a

    assert_array_equal(program(xp.asarray(A)), program(A.copy()))


def test_a_write_that_would_be_lost_raises():
    plain = gk.asarray(A)
    with pytest.raises(ValueError, match="no view"):
        plain.reshape(-1)[0] = 1
    with pytest.raises(ValueError, match="read-only"):
        xp.asarray(A).imag[0] = 1
    alone = gk.asarray(A).reshape(-1)
    alone[0] = 9
    assert alone.numpy()[0] == 9 and plain.numpy()[0, 0] == 0


def test_a_total_is_replaced_in_place_as_numpys_scalars_are():
    total = kept = xp.asarray(A.astype(np.int32)).sum()
    total /= 2
    array = alias = xp.asarray(1.0)
    array += 1
    assert (int(kept), float(total), float(alias)) == (595, 297.5, 2)


@pytest.mark.parametrize(
    "statement",
    [
        "a + a[:, :3]", "a[5]", "a[0, 0, 0]", "a[..., ...]", "a[1.0]", "a[[0, 5]]", "a[[0.5]]", "a[::0]",
        "a[a[0] > 0]", "a[[0, 1], [0, 1, 2]]", "a[i]", "a[0] = a", "a[0] += a", "i += 0.5", "a & 1",
        "-(a > 0)", "i ** -1", "i ** (i - 3)", "i + 2**40", "a.sum(axis=2)", "a.sum(axis=(0, 0))",
        "a[:0].max()", "a.reshape(4, -1)", "a.transpose(0)", "bool(a)", "len(a[0, 0, ...])", "range(a[0, 0])",
        "a[i > 3] = [1, 2]",
    ],
)  # fmt: skip
def test_errors_are_numpys_and_come_at_once(statement):
    with pytest.raises(Exception) as expected:
        exec(statement, {"a": A.copy(), "i": A.astype(np.int32)})
    kind = next(kind for kind in expected.type.__mro__ if not kind.__name__.startswith(("_", "UFunc")))
    with pytest.raises(kind):
        exec(statement, {"a": xp.asarray(A), "i": xp.asarray(A, np.int32)})


def test_numpys_functions_stay_on_the_device_or_name_the_way_out(monkeypatch):
    a = xp.asarray(A)
    with monkeypatch.context() as patch:
        patch.setattr(Resident, "download", None)
        results = np.sqrt(a), np.sum(a, axis=0), A - a, np.float32(2) * a, np.maximum.reduce(a), a == A
        assert np.shape(a) == (5, 7) and repr(a) == "glkernel.numpy.ndarray(shape=(5, 7), dtype=float32)"
        for lacking in (np.spacing, np.linalg.eig, np.subtract.reduce, np.packbits):
            with pytest.raises(TypeError, match=r"np\.asarray"):
                lacking(a)
        for owner, name in ((a, "tobytes"), (xp, "packbits")):
            with pytest.raises(AttributeError, match=r"np\.asarray"):
                getattr(owner, name)
    assert {type(result) for result in results} == {xp.ndarray}
    for got, expected in zip(results, (np.sqrt(A), A.sum(0), 0 * A, 2 * A, A[4], A == A), strict=True):
        assert_allclose(got, expected, rtol=1e-6)


def test_out_and_where():
    a, host = xp.asarray(A), np.ones((5, 7), np.float32)
    assert np.add(a, 1, out=a, where=a > 3) is a
    host += a
    assert_array_equal(host, A + (A > 3) + 1)


def test_a_plain_array_still_gives_numpy_where_it_did():
    x = gk.asarray(A)
    for result in (x == 3, x != x, np.sqrt(x), x + A, A * x, x * np.float32(2), np.float32(2) * x, x < A):
        assert type(result) is np.ndarray
    for result in (np.sum(x, axis=0), np.transpose(x), np.reshape(x, -1), np.clip(x, 0, 1), next(iter(x))):
        assert type(result) is np.ndarray
    assert_array_equal(np.asmatrix(A.T) * x, A.T @ A)
    assert type(doubled.launch(x)) is type(ops.sum(x)) is type(x.reshape(-1)) is gk.Array
    assert {type(result) for result in (x * 2, x + x, x[1:], x.mean(), x > 3, x.T)} == {xp.ndarray}


@pytest.mark.parametrize("upload", [xp.asarray, gk.asarray])
def test_masked_arrays_take_it(upload):
    assert np.ma.masked_less(upload(A), 9).tolist() == np.ma.masked_less(A, 9).tolist()
    assert_array_equal(np.ma.array(A) + upload(A), A + A)


def test_a_scalar_does_not_count_for_the_shape_of_a_launch():
    @gk.kernel
    def lowered(top, a):
        return a[thread.index] - top

    a = xp.asarray(A)
    assert_array_equal(lowered(a.max(), a), A - A.max())


def test_kernels_operations_and_cuda_take_pending_views():
    @cuda.jit
    def copy_row(source, target):
        target[cuda.grid(1)] = source[cuda.grid(1)]

    a, row = xp.asarray(A), np.zeros(7, np.float32)
    launched, total = doubled.launch((a + 1)[::2]), ops.sum(a.T * 2, axis=1)
    assert type(launched) is type(total) is xp.ndarray
    assert_array_equal(launched, (A[::2] + 1) * 2)
    assert_array_equal(total, A.sum(0) * 2)
    assert_array_equal(doubled.check(a.T), A.T * 2)
    for base in (a[1], gk.asarray(A[1])):
        for _ in range(2):
            base += 1
            with gk.Device("webgl2", backend="gl"):
                copy_row[1, 7](base, row)
        assert_array_equal(row, A[1] + 2)


def test_a_scalar_is_a_key_a_count_and_a_number_to_round():
    def program(labels):
        top, mean = labels.max(), labels.mean()
        keys = len(set(labels)), top in {4}, {3: "three"}.get(labels[1])
        products = [0] * top, top * (1, 2), ([1, 2] * labels[:2]).tolist()
        return keys, products, round(mean), float(round(mean, 1))

    labels = np.array([1, 3, 4, 1, 4, 3, 4, 0], np.int32)
    assert program(xp.asarray(labels)) == program(labels)


def test_python_gets_values_from_it():
    from IPython.lib.pretty import pretty

    a = xp.asarray(A)
    assert [float(x) for x in a[1]] == a[1].tolist() == A[1].tolist()
    assert (a.item(8), a.item(1, 2), f"{a.mean():.2f}", 34 in a, 35 in a) == (8, 9, "17.00", True, False)
    assert "abc"[xp.asarray(1)] == "b" and str(a[0]) == str(A[0]) and pretty(a) == f"{a!r}\n{A}"
    assert pretty(gk.asarray(A)).endswith(str(A))
    assert "shape=(1009, 1013)" in pretty(xp.broadcast_to(a[0, 0], (1009, 1013)))
    for twin in (pickle.loads(pickle.dumps(a[1:])), copy.copy(a[1:]), copy.deepcopy(a[1:])):
        twin += 1
        assert type(twin) is xp.ndarray and np.array_equal(twin, A[1:] + 1)
    assert_array_equal(np.from_dlpack(a), A)
