"""The operations on `gk.Array`s of wide dtypes, and with `dtype=`, against numpy."""

import warnings

import numpy as np
import pytest

import glkernel as gk
from glkernel import geometry, ops
from glkernel._algorithms import merge

#: Nanoseconds in 2026, of which a float64 tells only every 256th apart.
NOW = 1_790_000_000_123_456_789
INDICES = {"argmin", "argmax", "argsort", "flatnonzero"}
#: What emulated float64 arithmetic promises.
CLOSE = 2.0**-44


def held(values):
    return gk.asarray(values, values.dtype)


def extremes(dtype, shape, seed=0, nan=True):
    """Every bit counts: random ones, neighbours, ties, and the ends of the range."""
    rng, dtype, size = np.random.default_rng(seed), np.dtype(dtype), np.prod(shape)
    bits = np.frombuffer(rng.bytes(size // 3 * dtype.itemsize), f"u{dtype.itemsize}")
    if dtype.kind == "f":
        info = np.finfo(dtype)
        special = [0.0, -0.0, np.inf, -np.inf, info.max, info.min, info.smallest_subnormal, np.nan, -np.nan]
    else:
        special = [0, 1, np.iinfo(dtype).min, np.iinfo(dtype).max, np.iinfo(dtype).max - 1]
    pool = np.concatenate([bits.view(dtype), (bits ^ 1).view(dtype), np.array(special * 3, dtype)])
    pool = pool if nan else pool[pool == pool]
    return rng.permutation(np.resize(pool[::-1], size)).reshape(shape)


def moderate(dtype, shape, seed=0):
    """Ints of every size, and positive floats, whose sums cancel nothing."""
    if np.dtype(dtype).kind in "iu":
        return extremes(dtype, shape, seed)
    real, imag = np.random.default_rng(seed).uniform(1, 2, (2, *np.atleast_1d(shape)))
    scale = 1e150 if np.finfo(dtype).bits == 64 else 1
    return (scale * (real + 1j * imag if np.dtype(dtype).kind == "c" else real)).astype(dtype)


def assert_equal(result, expected):
    """Float sums may differ by rounding."""
    found, expected = result.numpy(), np.asarray(expected)
    assert (found.dtype, found.shape) == (expected.dtype, expected.shape)
    if found.dtype.kind in "fc":
        np.testing.assert_allclose(found, expected, rtol=max(CLOSE, 4 * float(np.finfo(found.dtype).eps)))
    else:
        np.testing.assert_array_equal(found, expected)


def assert_like_numpy(name, *args, exact=False, **options):
    result, expected = getattr(ops, name)(*args, **options), getattr(np, name)
    expected = expected(*[np.asarray(arg) for arg in args], **options)
    if name in INDICES:
        expected = expected.astype(np.int32)
    if exact:
        np.testing.assert_array_equal(result.numpy(), expected, strict=True)
    else:
        assert_equal(result, expected)


def assert_sorts(values, axis=-1):
    array, expected = held(values), np.sort(values, axis, stable=True)
    assert_like_numpy("argsort", array, axis=axis, stable=True)
    found = ops.sort(array, axis).numpy()
    np.testing.assert_array_equal(found, expected, strict=True)
    if values.dtype.kind == "f":
        assert np.signbit(found[found == 0]).sum() == np.signbit(values[values == 0]).sum()
        stable = ops.sort(array, axis, stable=True).numpy()
        np.testing.assert_array_equal(stable, expected, strict=True)
        np.testing.assert_array_equal(np.signbit(stable[stable == 0]), np.signbit(expected[expected == 0]))


def assert_histogram(a, bins, **options):
    counts, edges = ops.histogram(a, bins, **options)
    on_host = {name: np.asarray(v) if isinstance(v, gk.Array) else v for name, v in options.items()}
    expected, expected_edges = np.histogram(np.asarray(a), bins, **on_host)
    np.testing.assert_array_equal(edges.numpy(), expected_edges, strict=True)
    assert_equal(counts, expected if options.keys() - {"range"} else expected.astype(np.int32))


@pytest.mark.parametrize("dtype", ["i1", "u4", "i8", "f8", "c8"])
def test_sums(default_device, dtype):
    array = held(moderate(dtype, (3, 67)))
    assert_like_numpy("sum", array, axis=1)
    assert_like_numpy("cumsum", array, axis=1)


def test_means(default_device):
    assert_like_numpy("mean", held(NOW + np.arange(201).reshape(3, 67)), axis=1)
    for dtype in ("f2", "f8", "c8"):
        assert_like_numpy("mean", held(moderate(dtype, (3, 67))), axis=1)
    assert_like_numpy("mean", moderate("f8", (3, 67)), axis=1, dtype=np.float64)


def test_float16_is_added_up_in_float32(default_device):
    ones = held(np.ones(4099, np.float16))
    assert_like_numpy("sum", ones, exact=True)
    assert_equal(ops.cumsum(ones), np.arange(1, 4100).astype(np.float16))


@pytest.mark.parametrize(
    ("source", "dtype"),
    [("f8", "f8"), ("f4", "f8"), ("i8", "i8"), ("u1", "i8"), ("i8", "u1"), ("f8", "?"), ("f4", "c8")],
)
def test_a_named_dtype_takes_numpy_data_as_passed(default_device, source, dtype):
    assert_like_numpy("sum", moderate(source, (3, 67)), axis=1, dtype=dtype)


def test_nothing_is_narrowed_on_the_way_to_a_named_dtype(default_device):
    assert_like_numpy("sum", [2.0**24 + 1, 0.5], dtype=np.int32)
    assert_like_numpy("sum", [2**40, 2**41], dtype=np.float32)
    assert_like_numpy("sum", held(np.array([2**40 + 3, -(2**40)])), dtype=np.int32)
    assert_like_numpy("cumsum", [2**62, 1, 2**62 - 2], dtype=np.int64)


def test_numpy_input_is_narrowed_unless_a_width_is_named(default_device):
    assert ops.sum(np.ones(5)).dtype == ops.matmul(np.ones(5), np.ones(5, int)).dtype == np.float32
    assert ops.matmul(np.ones(5, complex), np.ones(5, int)).dtype == np.complex64


@pytest.mark.parametrize("profile", ["minimal", "webgl1", "webgl2", "opengl"])
def test_on_every_profile(open_device, profile):
    with open_device(profile):
        assert_like_numpy("sum", np.full(65_537, 2**31 - 1, np.int32), dtype=np.int64)
        assert_like_numpy("sum", moderate("f8", (3, 67)), axis=1, dtype=np.float64)
        assert_like_numpy("sort", held(extremes("f8", 67)), exact=True)


@pytest.mark.parametrize("dtype", ["i2", "u8", "f8"])
def test_extremes(default_device, dtype):
    values = np.concatenate([extremes(dtype, (1, 67)), extremes(dtype, (2, 67), nan=False)])
    if dtype == "f8":
        values[2] = np.where(np.isinf(values[2]), 0, values[2])
    for name in ("min", "max", "argmin", "argmax"):
        assert_like_numpy(name, held(values), axis=1, exact=True)


def test_the_first_zero_is_the_extreme(default_device):
    zeros = np.zeros((3, 67))
    zeros[0, 0] = zeros[1, 1:] = -0.0
    for extreme, index in ((ops.min, ops.argmin), (ops.max, ops.argmax)):
        assert np.signbit(extreme(held(zeros), axis=1)).tolist() == [True, False, False]
        assert not index(held(zeros), axis=1).numpy().any()


@pytest.mark.parametrize("dtype", ["i1", "f2", "u4", "u8", "f8"])
def test_sorts(default_device, dtype):
    assert_sorts(extremes(dtype, 67))


@pytest.mark.parametrize("dtype", ["u4", "u8", "f8"])
def test_merge_sorts(open_device, monkeypatch, dtype):
    monkeypatch.setattr(merge, "_FEWEST", 1)
    monkeypatch.setattr(merge, "_MOST_PLANES", 4)
    with open_device("webgl1"):
        assert_sorts(extremes(dtype, (131, 3)), axis=0)


def test_compaction(default_device):
    values = extremes("f8", 67)
    assert_like_numpy("flatnonzero", held(values))
    assert_like_numpy("flatnonzero", held(np.array([0, 1j, 0, 2], np.complex64)))
    assert_like_numpy("compress", held(values), NOW + np.arange(67), exact=True)
    assert_like_numpy("compress", np.arange(67) % 3 * 1e-300, held(moderate("c16", 67)), exact=True)


def test_bincount(default_device):
    keys, weights = np.random.default_rng(0).integers(0, 13, 67), moderate("f8", 67)
    assert_equal(ops.bincount(held(keys)), np.bincount(keys).astype(np.int32))
    assert_like_numpy("bincount", held(keys), weights, minlength=17)
    assert_like_numpy("bincount", keys, held(NOW + keys), minlength=17)
    with pytest.raises(ValueError, match="not negative"):
        ops.bincount(held(keys - 2**40))
    with pytest.raises(gk.LimitError):
        ops.bincount(held(keys + 2**40))


def test_histogram_of_floats(default_device):
    edges = np.linspace(1e300, 1.0000001e300, 8)
    values = np.concatenate([edges, np.nextafter(edges, 0), np.nextafter(edges, np.inf), extremes("f8", 43)])
    assert_histogram(held(values), 7, range=(edges[0], edges[-1]))
    assert_histogram(held(values), [-np.inf, -1e-300, 0.0, 5e-324, np.inf])
    assert_histogram(held(moderate("f8", 67)), 7, density=True)
    assert_histogram(moderate("f8", 67), 7, weights=held(moderate("f8", 67, seed=1)))
    assert_histogram(held(moderate("f2", 67)), 7)


def test_histogram_of_ints(default_device):
    times = held(NOW + 101 * np.arange(67))
    assert_histogram(times, NOW + np.array([0, 101, 102, 3000, 6565]))
    assert_histogram(times, 3, range=(NOW + 1, NOW + 6000))
    assert_histogram(times, 3, weights=np.arange(67, dtype=np.int16))
    assert_histogram(held(extremes("u8", 67)), np.array([0, 2**63, 2**64 - 1], np.uint64))
    assert_histogram(held(extremes("i1", 67)), 7)


@pytest.mark.parametrize(
    ("left", "right"), [("f8", "f8"), ("i8", "i4"), ("i1", "i1"), ("f2", "f2"), ("u2", "f4"), ("c8", "f4")]
)
def test_matmul(default_device, left, right):
    assert_like_numpy("matmul", held(moderate(left, (3, 13))), moderate(right, (13, 5), seed=1))


def test_a_long_dot_product(default_device):
    assert_like_numpy("matmul", extremes("u8", 2053), held(extremes("u8", 2053, seed=1)))


@pytest.mark.parametrize("dtype", ["u2", "f8"])
def test_empty_arrays(default_device, dtype):
    empty = held(np.zeros((0, 3), dtype))
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", RuntimeWarning)
        for name in ("sum", "mean", "cumsum", "sort"):
            assert_like_numpy(name, empty, axis=0)
    assert_like_numpy("matmul", np.zeros((2, 0), np.float32), empty)
    assert_histogram(empty, 3, weights=np.zeros((0, 3)))


def test_complex_numbers_have_no_order(default_device):
    z = held(np.ones(3, np.complex64))
    for name in ("min", "max", "argmin", "argmax", "sort", "argsort", "histogram"):
        with pytest.raises(TypeError, match=f"{name} needs real numbers"):
            getattr(ops, name)(z)
    for refused in (lambda: ops.sum(z, dtype=float), lambda: ops.bincount([0, 1, 2], z)):
        with pytest.raises(TypeError, match="needs real numbers"):
            refused()


def summary(a, counts, xp=ops):
    """`a` is a numpy array, so the first two narrow it and the others do not."""
    narrowed = xp.max(a, axis=1), xp.sum(a, axis=1, dtype=np.float32)
    totals = xp.cumsum(a, axis=1, dtype=np.float64)
    wide = xp.mean(totals, axis=1), xp.sort(totals), xp.matmul(totals, a.reshape(-1, 3))
    return *narrowed, *wide, xp.sum(counts, axis=1, dtype=np.int64), xp.histogram(totals, 7, (0, 99))[1]


def test_in_a_pipeline(default_device):
    recorded = gk.pipeline(lambda a, counts: summary(a, counts))
    for seed in range(3):
        a, counts = moderate("f8", (3, 67), seed) / 1e150, extremes("i8", (3, 67), seed)
        largest, *others = summary(a, counts, np)
        expected = largest.astype(np.float32), *others
        for result, wanted in zip(recorded.launch(a, counts), expected, strict=True):
            assert_equal(result, wanted)


def test_geometry_takes_wide_arrays(default_device):
    x = 1e9 + 1e-6 * np.arange(13)
    points = np.stack([x, x], axis=1)
    assert geometry.Boxes(held(np.tile(points, 2))).intersecting(held(x[[3, 3, 5, 5]])).tolist() == [3, 4, 5]
    square = x[[[3, 3], [7, 3], [7, 7], [3, 7]]]
    assert geometry.Points(held(points)).within([square]).tolist() == [4, 5, 6]
