"""Device arrays in the hands of numpy and pandas."""

import contextlib

import dask.array as da
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from pandas.testing import assert_frame_equal, assert_series_equal

import glkernel as gk
from glkernel import cuda, thread

VALUES = np.float32([4, 5, 6])
BOTH_KINDS = pytest.mark.parametrize("upload", [gk.asarray, cuda.to_device])


@gk.kernel
def ahead(a):
    return a[thread.x + 1]


@pytest.mark.parametrize("compare", [np.array_equal, np.array_equiv])
def test_a_comparison_raises_the_fault(device, compare):
    failed, good = ahead.launch(VALUES, shape=3), ahead.launch(VALUES, shape=2)
    for pair in ((failed, VALUES), (VALUES, failed), (good, failed), (failed, np.ma.array(VALUES))):
        with pytest.raises(gk.KernelError, match="index 3"):
            compare(*pair)
    assert compare(good, [5, 6]) and compare(a1=good, a2=good) and not compare(good, [5, 7])


@pytest.mark.filterwarnings("ignore")
def test_no_function_of_numpy_returns_after_a_read_failed(default_device, monkeypatch):
    failed, reads, read = ahead.launch(VALUES, shape=3), [], gk.Array.numpy
    monkeypatch.setattr(gk.Array, "numpy", lambda array: reads.append(array) or read(array))
    swallowed, tried = [], 0
    for module in (np, np.linalg, np.fft):
        for name, function in vars(module).items():
            if not hasattr(function, "_implementation") or name.startswith("save"):
                continue
            for args in ((failed,), (failed, VALUES.copy()), (VALUES.copy(), failed)):
                reads.clear()
                with contextlib.suppress(Exception):
                    function(*args)
                    swallowed += [name] * len(reads)
                tried += bool(reads)
    assert tried > 200 and not swallowed


def test_a_comparison_raises_once_the_device_is_closed():
    with gk.Device() as device:
        array = gk.asarray(VALUES)
    device.close()
    with pytest.raises(gk.DeviceError, match="closed"):
        np.array_equal(array, VALUES)
    assert np.shape(array) == (3,)


def test_a_pipeline_cannot_compare_its_arrays(default_device):
    @gk.pipeline
    def unless_equal(a):
        return a if np.array_equal(a, VALUES) else ahead.launch(a, shape=2)

    with pytest.raises(gk.CompileError, match="read an array"):
        unless_equal(VALUES)


@BOTH_KINDS
def test_numpy_and_other_libraries_take_them_as_before(default_device, upload):
    array = upload(VALUES)
    assert np.mean(array) == 5
    assert_array_equal(np.concatenate([array, VALUES]), [4, 5, 6] * 2)
    joined = np.concatenate([array, da.from_array(VALUES)])
    assert isinstance(joined, da.Array)
    assert_array_equal(joined, [4, 5, 6] * 2)
    assert_array_equal(da.from_array(VALUES, chunks=2).map_blocks(upload, dtype="f4").compute(), VALUES)


def test_dask_slices_a_cuda_array(default_device):
    assert_array_equal((da.from_array(cuda.to_device(VALUES), chunks=2) + 1).compute(), VALUES + 1)


def frames(upload):
    column, matrix = upload(VALUES), upload(np.arange(6, dtype=np.int32).reshape(3, 2))
    frame = pd.DataFrame({"a": [1.0, 2.0, 3.0]})
    frame["c"] = column
    frame["flag"] = upload(VALUES > 4)
    frame.loc[:, "d"] = column
    frame[["p", "q"]] = matrix
    frame.insert(0, "e", column)
    yield frame.assign(f=column, g=frame["a"] + column, h=frame["a"].where(frame["flag"], column))
    yield from (pd.DataFrame(column), pd.DataFrame({"c": column}), pd.DataFrame(matrix))


@BOTH_KINDS
def test_pandas_takes_the_values(default_device, upload):
    for ours, numpys in zip(frames(upload), frames(np.asarray), strict=True):
        assert_frame_equal(ours, numpys)
    assert_series_equal(pd.Series(upload(VALUES)), pd.Series(VALUES))


def test_pandas_raises_the_fault(default_device):
    frame = pd.DataFrame({"a": VALUES})
    with pytest.raises(gk.KernelError, match="index 3"):
        frame["c"] = ahead.launch(VALUES, shape=3)
    assert list(frame) == ["a"]


@BOTH_KINDS
def test_iterating(default_device, upload):
    assert list(upload(VALUES)) == [4, 5, 6]
    assert [np.asarray(row).tolist() for row in upload(np.eye(2))] == [[1, 0], [0, 1]]
    with pytest.raises(TypeError, match="0-d"):
        iter(upload(np.array(1.0)))
