"""`out=`, of kernels, pipelines and `Array.numpy`."""

import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import glkernel as gk
from glkernel import thread

SHAPE = 5, 7
VALUES = np.arange(35, dtype=np.float32).reshape(SHAPE)


@gk.kernel
def same(a):
    return a[thread.index]


@gk.kernel
def mirror(a):
    return a[thread.y, a.shape[1] - 1 - thread.x]


@gk.kernel
def pair(a):
    return a[thread.index] + 1, a[thread.index] * 2


@gk.kernel
def gather(a, where):
    return a[where[thread.x]]


@gk.pipeline
def piped(a):
    return same.launch(a, shape=a.shape)


@gk.pipeline
def piped_pair(a):
    return pair.launch(a, shape=a.shape)


CALLS = {
    "kernel": lambda a, out: same(a, shape=a.shape, out=out),
    "pipeline": lambda a, out: piped(a, out=out),
    "array": lambda a, out: gk.asarray(a).numpy(out=out),
}
PAIRS = {
    "kernel": lambda out: pair(VALUES, shape=SHAPE, out=out),
    "pipeline": lambda out: piped_pair(VALUES, out=out),
}


def marked(shape=SHAPE, dtype=np.float32):
    return np.full(shape, 99, dtype)


def read_only():
    array = marked()
    array.flags.writeable = False
    return array


@pytest.mark.parametrize("dtype", ["float32", "int32", "uint8", "bool"])
def test_any_strides_are_filled_and_nothing_beside_them(any_device, dtype):
    for rows, columns in [(4, 4), (5, 7), (101, 212), (7, 8219), (6007, 3)]:
        data = np.random.default_rng(rows).integers(-99, 99, (rows, columns)).clip(0).astype(dtype)
        array = gk.asarray(data)
        for select in (
            lambda room: room.ravel()[1 : data.size + 1].reshape(data.shape),  # noqa: B023
            lambda room: room[::-2, 1::2],
            lambda room: room.reshape(room.shape[::-1]).T[::2, ::2],
        ):
            room, expected = np.ones((2, 2 * rows, 2 * columns), dtype)
            select(expected)[...] = data
            out = select(room)
            assert array.numpy(out=out) is out
            assert_array_equal(room, expected)


@pytest.mark.parametrize("call", CALLS)
def test_it_is_filled_and_returned(any_device, call):
    out = marked()
    assert CALLS[call](VALUES, out) is out
    assert_array_equal(out, VALUES)
    assert_array_equal(CALLS[call](VALUES, None), VALUES)


def test_results_of_every_form(default_device):
    out = marked(())
    assert gk.kernel(lambda: 2.5)(shape=(), out=out) is out and out == 2.5
    assert same(VALUES[:0], shape=(0, 7), out=marked((0, 7))).shape == (0, 7)
    out = marked((5, 2), np.int32)
    gk.kernel(lambda: [thread.x, -thread.x])(shape=5, out=out)
    assert_array_equal(out, np.outer(range(5), [1, -1]))


@pytest.mark.filterwarnings("ignore::PendingDeprecationWarning")
def test_subclasses_and_unaligned_memory(default_device, tmp_path):
    data = np.arange(101 * 212, dtype=np.float32).reshape(101, 212)
    for out in (
        np.memmap(tmp_path / "result", np.float32, "w+", shape=data.shape),
        np.matrix(marked(data.shape)),
        np.zeros(data.nbytes + 1, np.uint8)[1:].view(np.float32).reshape(data.shape),
    ):
        assert same(data, shape=data.shape, out=out) is out
        assert_array_equal(out, data)


def test_it_may_be_an_input(any_device):
    a = np.arange(101 * 212, dtype=np.float32).reshape(101, 212)
    expected = a[:, ::-1].copy()
    assert_array_equal(mirror(a, shape=a.shape, out=a), expected)


@pytest.mark.parametrize("call", PAIRS)
def test_a_tuple_of_results(default_device, call):
    interleaved = marked((*SHAPE, 2))
    out = interleaved[..., 0], interleaved[..., 1]
    assert PAIRS[call](out) is out
    assert_array_equal(interleaved, np.stack([VALUES + 1, VALUES * 2], axis=-1))


def test_the_functions_own_parameter_wins(default_device):
    @gk.kernel
    def add(a, out):
        return a[thread.index] + out[thread.index]

    @gk.pipeline
    def add_piped(a, out):
        return add.launch(a, out=out, shape=SHAPE)

    out = marked()
    assert_array_equal(add(VALUES, out=out, shape=SHAPE), VALUES + 99)
    assert_array_equal(add_piped(VALUES, out=out), VALUES + 99)
    assert (out == 99).all()


@pytest.mark.parametrize("call", CALLS)
@pytest.mark.parametrize(
    ("make", "error", "message"),
    [
        (lambda: marked((7, 5)), ValueError, r"shape, \(5, 7\), but has \(7, 5\)"),
        (lambda: marked((1, 5, 7)), ValueError, "shape"),
        (lambda: marked(dtype=np.float64), TypeError, "dtype, float32, but has float64"),
        (lambda: marked(dtype=np.dtype("f4").newbyteorder()), TypeError, "dtype"),
        (read_only, ValueError, "read-only"),
        (lambda: np.lib.stride_tricks.as_strided(marked(), strides=(0, 4)), ValueError, "broadcast"),
        (lambda: marked().tolist(), TypeError, "numpy array, not list"),
        (lambda: (marked(),), TypeError, "numpy array, not tuple"),
        (lambda: gk.asarray(marked()), TypeError, "numpy array, not glkernel.Array"),
        (lambda: np.ma.array(marked()), TypeError, "masked"),
    ],
)
def test_a_wrong_one_is_refused_and_untouched(default_device, call, make, error, message):
    out = make()
    with pytest.raises(error, match=message):
        CALLS[call](VALUES, out)
    assert (np.asarray(out) == 99).all()


@pytest.mark.parametrize("call", PAIRS)
def test_a_wrong_tuple_is_refused_and_untouched(default_device, call):
    good = marked()
    for out, error, message in [
        (good, TypeError, "2 in all, not numpy.ndarray"),
        ((good,), ValueError, "2 in all, but has 1"),
        ((good, marked(), marked()), ValueError, "but has 3"),
        ((good, marked(3)), ValueError, r"out\[1\] must have the result's shape"),
        ((good, good[::-1]), ValueError, r"out\[0\] and out\[1\] overlap"),
    ]:
        with pytest.raises(error, match=message):
            PAIRS[call](out)
        assert (good == 99).all()


def test_a_fault_leaves_it_untouched(any_device):
    @gk.pipeline
    def second_fails(a, where):
        return same.launch(a, shape=3), gather.launch(a, where, shape=3)

    a, where, out = VALUES[0], np.array([0, 7, 1]), (marked(3), marked(3))
    for call in [
        lambda: gather(a, where, shape=3, out=out[0]),
        lambda: gather.launch(a, where, shape=3).numpy(out=out[0]),
        *[lambda: second_fails(a, where, out=out)] * 2,
    ]:
        with pytest.raises(IndexError, match="index 7"):
            call()
        assert (np.array(out) == 99).all()


@pytest.mark.parametrize("columns", [2052, 2053])
def test_there_is_no_temporary_of_its_size(default_device, columns):
    a = np.ones((2003, columns), np.float32)
    out = same(a, shape=a.shape).T.copy().T
    tracemalloc.start()
    try:
        for target in (out, a):
            same(a, shape=a.shape, out=target)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < a.nbytes / 4
