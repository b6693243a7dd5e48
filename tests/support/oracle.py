"""Expected values from plain CPython, with none of glkernel's own arithmetic."""

import functools
import inspect

import numpy as np

from glkernel._common.intrinsics import current_thread


def each_thread(function, arguments, shape):
    """The arrays that come of calling `function` once for every thread."""
    shape = (shape,) if isinstance(shape, int) else shape
    values = []
    for index in np.ndindex(shape):
        token = current_thread.set((index, shape))
        try:
            values.append(function(*arguments))
        finally:
            current_thread.reset(token)
    columns = zip(*values, strict=True) if isinstance(values[0], tuple) else [values]
    outputs = tuple(np.array(column).reshape(shape + np.shape(column[0])) for column in columns)
    return outputs if isinstance(values[0], tuple) else outputs[0]


def in_python(kernel, *args, shape, **keywords):
    """Call the kernel's function for every thread, on float64 and int64 arrays."""
    wide = [
        a.astype({"f": float, "b": bool}.get(a.dtype.kind, int)) if isinstance(a, np.ndarray) else a
        for a in args
    ]
    return each_thread(functools.partial(kernel.__wrapped__, **keywords), wide, shape)


def assert_same(actual, expected):
    """Equal in shape and in every value. NaN equals NaN."""
    assert isinstance(actual, tuple) == isinstance(expected, tuple)
    for got, wanted in (
        zip(actual, expected, strict=True) if isinstance(actual, tuple) else [(actual, expected)]
    ):
        assert np.shape(got) == np.shape(wanted)
        np.testing.assert_array_equal(got, wanted)


def assert_like_python(kernel, *args, shape, **keywords):
    """The device and `reference` both give exactly what CPython does, and `check` is content."""
    expected = in_python(kernel, *args, shape=shape, **keywords)
    assert_same(kernel.reference(*args, shape=shape, **keywords), expected)
    assert_same(kernel.check(*args, shape=shape, **keywords), expected)


def quarters(*shape, seed=0):
    """Small multiples of 1/4: sums and products of a few of them are exact in float32."""
    return np.random.RandomState(seed).randint(-24, 25, shape).astype(np.float32) / 4


def integers(*shape, low=-20, high=20, seed=0):
    return np.random.RandomState(seed).randint(low, high + 1, shape, dtype=np.int64).astype(np.int32)


def line_of(function, text):
    """The number of the one line of `function` that holds `text`."""
    lines, first = inspect.getsourcelines(function)
    (number,) = (first + n for n, line in enumerate(lines) if text in line)
    return number
