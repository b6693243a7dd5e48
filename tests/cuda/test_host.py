"""Device arrays, signatures and the other things that a host program uses."""

import pickle
from concurrent.futures import ThreadPoolExecutor

import numba
import numpy as np
import pytest
from support.scripts import run_python

from glkernel import cuda
from glkernel.cuda._types import Signature

OFFSET = 1


@cuda.jit(device=True)
def shifted(x):
    return x + OFFSET


@cuda.jit
def bump(a):
    a[cuda.grid(1)] = shifted(a[cuda.grid(1)])


def test_copies_in_both_directions(default_device):
    host = np.arange(6)
    d = cuda.to_device(host)
    assert (d.shape, d.dtype, d.size, d.ndim, len(d), d.nbytes) == ((6,), host.dtype, 6, 1, 6, host.nbytes)
    twin = cuda.device_array_like(d)
    twin.copy_to_device(d)
    bump[2, 3](d)
    assert host.tolist() == twin.copy_to_host().tolist() == [0, 1, 2, 3, 4, 5]
    assert d.copy_to_host(host) is host and host.tolist() == [1, 2, 3, 4, 5, 6]
    assert cuda.to_device(host * 2, to=d) is d and d[-1] == 12
    assert cuda.device_array((2, 3), numba.int32).copy_to_host().dtype == np.int32
    with pytest.raises(TypeError, match="incompatible dtype"):
        d.copy_to_host(np.zeros(6))
    with pytest.raises(ValueError, match="incompatible shape"):
        d.copy_to_device(np.arange(5))
    assert cuda.is_available()


def test_views_write_through(default_device):
    expected = np.arange(12, dtype=np.float32).reshape(3, 4)
    d = cuda.to_device(expected)
    bump[1, 4](d[1])
    bump[1, 3](d[:, 2])
    bump.forall(5)(d.ravel()[7:])
    d[0, 0] = 9
    expected[1] += 1
    expected[:, 2] += 1
    expected.ravel()[7:] += 1
    expected[0, 0] = 9
    np.testing.assert_array_equal(d.reshape(4, 3), expected.reshape(4, 3))


def test_a_changed_global_or_constant_array_is_seen(default_device, monkeypatch):
    table = np.arange(3000, dtype=np.float32)

    @cuda.jit
    def look_up(out):
        out[0] = shifted(table[2999])

    out = np.zeros(1)
    look_up[1, 1](out)
    assert out[0] == 3000
    table[2999] = 5
    look_up[1, 1](out)
    assert out[0] == 6
    monkeypatch.setitem(globals(), "OFFSET", 10)
    look_up[1, 1](out)
    assert out[0] == 15


def test_signatures_and_numba_types_convert_numbers(default_device):
    @cuda.jit(numba.int32(numba.float32), device=True)
    def halved(x):
        return x / 2

    @cuda.jit(numba.void(numba.float32[:], numba.float32))
    def kernel(out, big):
        out[0], out[1], out[2], out[3] = big * big, halved(7), numba.uint8(300), numba.types.boolean(5)

    out = np.zeros(4, np.float32)
    kernel[1, 1](out, 1 << 20)
    assert out.tolist() == [2.0**40, 3, 44, 1]


@pytest.mark.parametrize(
    ("text", "result", "parameters"),
    [
        ("void(float32[:, ::1], int32, f8)", None, (None, "i4", "f8")),
        ("(int64[:], boolean)", None, (None, "?")),
        ("float32[:], uint8", None, (None, "u1")),
        ("types.int32(UniTuple(f4, 2), numba.f4)", "i4", (None, "f4")),
        ("UniTuple(f4, 2)(i8)", None, ("i8",)),
        ("void()", None, ()),
    ],
)
def test_reading_signatures(text, result, parameters):
    found = Signature.read(text)
    assert [d is not None and d.str for d in (found.result, *found.parameters)] == [
        d is not None and np.dtype(d).str for d in (result, *parameters)
    ]


def test_pickling_and_moving_between_devices(open_device):
    with open_device("webgl1"):
        kernel, d = pickle.loads(pickle.dumps((bump, cuda.to_device(np.arange(5)))))
        kernel[1, 5](d)
    with open_device("minimal"):
        kernel[1, 4](d)
    assert d.copy_to_host().tolist() == [2, 3, 4, 5, 5]


def test_threads_share_a_kernel(default_device):
    def work(size):
        a = np.zeros(size, np.int32)
        with default_device:
            for _ in range(20):
                bump.forall(size)(a)
        return (a == 20).all()

    with ThreadPoolExecutor(4) as pool:
        assert all(pool.map(work, [5, 7, 5, 300, 7, 11]))


def test_numba_is_not_imported():
    code = "import sys; from glkernel import cuda; sys.exit('numba' in sys.modules)"
    run_python("-c", code)


def test_an_unknown_order_is_refused(default_device):
    with pytest.raises(ValueError, match="order must be 'C' or 'F', not 'X'"):
        cuda.device_array(3, order="X")


def test_hints_on_what_to_copy(default_device):
    a, d = np.zeros(3), cuda.to_device(np.zeros(3))
    for argument in (cuda.In(a), cuda.Out(a), cuda.InOut(a), cuda.In(d)):
        bump[1, 3, cuda.per_thread_default_stream()](argument)
    assert (a.tolist(), d.copy_to_host().tolist()) == ([2] * 3, [1] * 3)


def test_a_store_to_a_view_that_repeats_an_element_is_refused(default_device):
    d = cuda.to_device(np.zeros(3))
    bump[1, 1](d[[2, 0]])
    with pytest.raises(ValueError, match="twice"):
        bump[1, 1](d[[1, 1]])
    assert d.copy_to_host().tolist() == [0, 0, 1]
