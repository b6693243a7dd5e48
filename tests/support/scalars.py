"""A kernel's source, run by CPython on numpy's own scalars: the standard for full precision."""

import contextlib
import itertools
import warnings

import numpy as np
from support.oracle import each_thread

import glkernel as gk
from glkernel._ir import ELEMENTS
from glkernel._ir.verify import verify

DTYPES = tuple(ELEMENTS)
#: One of each sort, with an int that is negative and one that fits in no type of eight bits.
PYTHON_NUMBERS = (True, 3, -2, 300, 0.1, 1.5 - 2j)


def samples(dtype):
    """A few ordinary numbers and the type's extremes."""
    dtype = np.dtype(dtype)
    if dtype.kind in "iu":
        ends = np.iinfo(dtype)
        return np.array([1, 5, 2, ends.max, ends.max - 6, ends.min or 7, -3 if ends.min else 100], dtype)
    values = {
        "b": [1, 0, 1, 1, 0, 0, 1],
        "f": [0.1, -2.5, 3, 1000.7, -0.0, np.inf, np.nan],
        "c": [0.1 + 2j, -2.5, 3j, 1 - 1j, 0.5, 4 + 0.25j, -1 - 1j],
    }
    return np.array(values[dtype.kind], dtype)


def kernel_of(body, precision="full", **options):
    """`x` and `y` are this thread's elements of `a` and `b`, or else those scalars themselves."""
    lines = ["i = thread.x", "x = a[i] if a.ndim else a", "y = b[i] if b.ndim else b", *body.split("\n")]
    text = "def function(a, b):\n" + "".join(f"    {line}\n" for line in lines)
    for name in "ab":
        text = text.replace(f"{name}.ndim", f"isinstance({name}, np.ndarray)")
    return gk.from_source(text, precision=precision, **options)


@contextlib.contextmanager
def _as_numpy_2():
    """numpy 1 has the same promotion behind a switch."""
    if np.__version__ >= "2":
        yield
        return
    np._set_promotion_state("weak")
    try:
        yield
    finally:
        np._set_promotion_state("legacy")


def in_numpy(kernel, *arguments, shape):
    with warnings.catch_warnings(), np.errstate(all="ignore"), _as_numpy_2():
        warnings.simplefilter("ignore")
        return each_thread(kernel.__wrapped__, arguments, shape)


def assert_alike(found, expected, ulps=0):
    """The same dtypes, and values that are equal but for so many units in the last place of a float."""
    for ours, theirs in zip(*[r if isinstance(r, tuple) else (r,) for r in (found, expected)], strict=True):
        assert ours.dtype == theirs.dtype
        if ulps and ours.dtype.kind in "fc":
            np.testing.assert_allclose(ours, theirs, rtol=ulps * float(np.finfo(ours.dtype).eps))
        else:
            np.testing.assert_array_equal(ours, theirs)


def assert_like_numpy(kernel, *arguments, shape, ulps=0):
    verify(kernel._prepare(arguments, {}, shape)[0].kernel)
    assert_alike(kernel.reference(*arguments, shape=shape), in_numpy(kernel, *arguments, shape=shape), ulps)


def pairs(operands):
    return itertools.product(operands, repeat=2)
