"""Arguments as people really hold them, and the mistakes that they make."""

import array
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from PIL import Image

import glkernel as gk
from glkernel import thread
from glkernel._runtime.gl import GLExecutor


@gk.kernel
def double(a):
    return a[thread.index] * 2.0


@gk.kernel
def affine(a, scale=2.0, *, offset=(0, 0.5)):
    return a[thread.x] * scale + offset[0] + offset[1]


class Tensor:
    """Has only what a CPU tensor of PyTorch or JAX offers numpy."""

    def __init__(self, data):
        self._data = data

    def __array__(self, dtype=None, copy=None):
        return self._data


class Capsule:
    def __init__(self, data):
        self.__dlpack__, self.__dlpack_device__ = data.__dlpack__, data.__dlpack_device__


def read_only(data):
    data = data.copy()
    data.flags.writeable = False
    return data


def misaligned(data):
    return np.frombuffer(b"\0" + data.tobytes(), data.dtype, offset=1).reshape(data.shape)


def field_of_records(data):
    records = np.zeros(data.shape, [("flag", "u1"), ("value", "f4")])
    records["value"] = data
    return records["value"]


HOLDERS = {
    "transposed": lambda a: np.ascontiguousarray(a.T).T,
    "strided": lambda a: np.repeat(a, 3, axis=1)[:, ::3],
    "reversed": lambda a: a[::-1, ::-1].copy()[::-1, ::-1],
    "read-only": read_only,
    "misaligned": misaligned,
    "field": field_of_records,
    **{name: lambda a, name=name: a.astype(name) for name in ">f4 >i4 f2 f8 longdouble i1 u2 i8 u8".split()},
    "list": lambda a: a.tolist(),
    "rows": list,
    "data frame": pd.DataFrame,
    "image": lambda a: Image.fromarray(a.astype(np.uint8)),
    "tensor": Tensor,
    "dlpack": Capsule,
    "memoryview": memoryview,
}


@pytest.mark.parametrize("shape", [(5, 7), (67, 260)])
@pytest.mark.parametrize("holder", HOLDERS)
def test_any_holder_gives_the_same_result(default_device, holder, shape):
    clean = np.random.default_rng(1).integers(0, 100, shape).astype(np.float32)
    assert_array_equal(double(HOLDERS[holder](clean), shape=shape), clean * 2, strict=True)


def test_other_holders(default_device, tmp_path):
    row = np.arange(5, dtype=np.float32)
    mapped = np.lib.format.open_memmap(tmp_path / "a.npy", "w+", ">f8", (5,))
    mapped[:] = row
    table = pd.DataFrame({"x": row[::-1], "label": list("abcde")}).iloc[::-1]
    for held in (mapped, table["x"], table["x"].astype("Int64"), range(5), array.array("d", row)):
        assert_array_equal(double(held, shape=5), row * 2)
    assert_array_equal(double(np.broadcast_to(row, (9001, 5)), shape=(9001, 5)), np.tile(row * 2, (9001, 1)))
    colours = np.arange(30, dtype=np.uint8).reshape(2, 5, 3)
    assert_array_equal(double(Image.fromarray(colours), shape=(2, 5, 3)), colours * 2)


def test_a_one_bit_image_holds_ordinary_bools(device):
    mask = np.arange(35).reshape(5, 7) % 3 == 0
    image = Image.fromarray(mask)
    assert_array_equal(double.check(image, shape=mask.shape), mask * 2)
    assert gk.asarray(image).numpy().tobytes() == mask.tobytes()


def test_wide_input_keeps_its_values(any_device):
    assert_array_equal(double(np.array([1, 2, 3, 4], np.float64), shape=4), [2, 4, 6, 8])


def test_empty_and_zero_dimensional(device):
    assert_array_equal(double(np.zeros((0, 3)), shape=(0, 3)), np.zeros((0, 3), np.float32), strict=True)
    assert_array_equal(double(np.array(1.5), shape=()), np.array(3, np.float32), strict=True)
    assert_array_equal(affine([1.0], np.array(4.0), shape=1), [4.5])
    with pytest.raises(IndexError):
        double(np.zeros(0), shape=1)


def test_arguments_go_by_position_or_name_with_defaults(default_device):
    a = np.arange(3.0)
    assert_array_equal(affine(a, shape=3), a * 2 + 0.5)
    assert_array_equal(affine(scale=3, a=a, shape=[3]), a * 3 + 0.5)
    assert_array_equal(affine(a, np.float16(4), offset=(np.uint8(200), True), shape=np.int64(3)), a * 4 + 201)
    assert_array_equal(affine(a, Fraction(1, 4), shape=np.array([3])), a / 4 + 0.5)


def test_float_scalars_keep_their_special_values(device):
    for scale in (np.inf, -np.inf, np.nan, 1e300, -3.25):
        with np.errstate(over="ignore"):
            assert_array_equal(affine([1.0], scale, shape=1), [np.float32(scale) + 0.5])


def test_a_sweep_over_sizes_and_values_compiles_a_handful_of_shaders(monkeypatch):
    with gk.Device() as device:
        compiled, create = [], GLExecutor.create_shader
        monkeypatch.setattr(GLExecutor, "create_shader", lambda *args: compiled.append(1) or create(*args))
        for n in range(1, 300):
            assert_array_equal(affine(np.ones(n), n / 2, offset=(n, 0.0), shape=n), np.full(n, 1.5 * n))
        assert 1 <= len(compiled) <= 6
    device.close()


@pytest.mark.parametrize(
    ("value", "error", "words"),
    [
        (np.array([1.0, None]), TypeError, "dtype object"),
        (["a", "b"], TypeError, "dtype .U1"),
        ("ab", TypeError, "is str"),
        (None, TypeError, "is NoneType"),
        ({"x": 1}, TypeError, "is dict"),
        (np.zeros(2, "datetime64[s]"), TypeError, "datetime64"),
        (np.timedelta64(1, "s"), TypeError, "timedelta64"),
        (np.ma.array([1.0, 2.0], mask=[0, 1]), TypeError, "masked"),
        ([np.ma.array([1.0, 2.0], mask=[0, 1])], TypeError, "masked"),
        ([[1, 2], [3]], ValueError, "ragged"),
        (np.array([0, 2**31]), OverflowError, "2147483648"),
        (np.array([0, 2**32 - 1], np.uint32), OverflowError, "4294967295"),
        ([1, -(10**30)], OverflowError, "does not fit"),
        ([2**63, -1], OverflowError, "9223372036854775808"),
        (-(2**31) - 1, OverflowError, "-2147483649"),
        (np.zeros((1,) * 9), gk.LimitError, "9 axes"),
        ((1.0,) * 2000, gk.LimitError, "2000 values"),
    ],
)
def test_a_bad_argument_is_named(default_device, value, error, words):
    for method in (double, double.reference):
        with pytest.raises(error, match=f"argument 'a'.*{words}"):
            method(value, shape=2)


@pytest.mark.parametrize(
    ("shape", "error"),
    [
        (2.0, TypeError),
        ("3", TypeError),
        (True, TypeError),
        ((2, (1, 2)), TypeError),
        (np.ones((2, 2), int), TypeError),
        (-1, ValueError),
        ((1,) * 7, gk.LimitError),
        (2**40, gk.LimitError),
    ],
)
def test_a_bad_shape_is_refused(default_device, shape, error):
    with pytest.raises(error, match="shape"):
        double([1.0], shape=shape)


def test_a_call_that_does_not_match_says_so(default_device):
    with pytest.raises(TypeError, match=r"affine\(a, scale, offset\): too many"):
        affine([1.0], 2.0, 3.0, shape=1)
    with pytest.raises(TypeError, match="missing.*'a'"):
        affine(shape=1)
    with pytest.raises(TypeError, match="'scal'"):
        affine([1.0], scal=2, shape=1)
    with pytest.raises(TypeError, match="shape"):
        affine([1.0], [1.0, 2.0])


def test_an_input_shorter_than_the_launch_raises(any_device):
    with pytest.raises(IndexError, match=r"thread \(5,\)"):
        double(np.ones(5), shape=6)


def test_what_cannot_fit_is_refused_before_anything_is_allocated():
    with gk.Device(max_texture_size=64) as device:
        with pytest.raises(gk.LimitError, match=r"16385 elements.*64 x 64"):
            affine(np.ones(8), shape=64 * 64 * 4 + 1)
        with pytest.raises(gk.LimitError, match="1000000000000 elements"):
            double(np.broadcast_to(1, (10**6, 10**6)), shape=(1, 1))
        assert device.memory_used == 0
        assert_array_equal(double(np.ones(64 * 64 * 4), shape=64 * 64 * 4), np.full(64 * 64 * 4, 2))
