"""Every thread knows exactly where it is, whatever the launch's proportions."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.oracle import assert_same

import glkernel as gk
from glkernel import thread


@gk.kernel
def position():
    """The flat index, by way of each axis."""
    flat = 0
    for index, extent in zip(thread.index, thread.shape, strict=True):
        flat = flat * extent + index
    return float(flat)


@gk.kernel
def copy(a):
    return a[thread.index]


def numbered(shape):
    return np.arange(np.prod(shape), dtype=np.float32).reshape(shape)


def test_volume_of_17_by_5_by_101(any_device):
    @gk.kernel
    def coordinates():
        return thread.z, thread.y * 1.0, np.uint8(thread.x)

    assert_same(coordinates(shape=(101, 5, 17)), tuple(np.indices((101, 5, 17))))


@pytest.mark.parametrize(
    "shapes",
    [
        [(1,), (2,), (3,), (4,), (5,), (8191,), (65537,)],
        [(1, 1), (1, 1021), (1021, 1), (33, 33), (41, 41), (2, 20000), (20000, 2), (17, 8209)],
        [(1, 1, 1), (7, 1, 13), (1, 31, 1), (53, 47, 3)],
        [(2, 3, 1, 5, 7, 11), (1, 1, 1, 1, 1, 1)],
    ],
    ids=lambda shapes: f"rank {len(shapes[0])}",
)
def test_primes_ones_and_thin_shapes(any_device, shapes):
    for shape in shapes:
        assert_same(position(shape=shape), numbered(shape))
        assert_same(copy(numbered(shape), shape=shape), numbered(shape))


def test_empty_launch(device):
    assert_same(position(shape=(3, 0)), numbered((3, 0)))


@pytest.fixture(scope="module", params=[("webgl1", "int"), ("webgl1", "float"), ("webgl1-minimal", "float")])
def cramped(request):
    profile, integers = request.param
    device = gk.Device(profile, integers=integers, max_texture_size=61)
    yield device
    device.close()


@settings(max_examples=40, derandomize=True, deadline=None, database=None)
@given(
    st.lists(st.integers(1, 15), min_size=1, max_size=3) | st.tuples(st.integers(1, 3), st.integers(1, 1200))
)
def test_any_shape_under_a_lowered_texture_size(cramped, shape):
    shape = tuple(shape)
    with cramped:
        assert_same(position(shape=shape), numbered(shape))
        assert_same(copy(numbered(shape), shape=shape), numbered(shape))


def test_what_cannot_fit_is_refused_with_the_numbers(cramped):
    most = 61 * 61 * (4 if cramped.limits.float_textures else 1)
    with cramped:
        assert_same(position(shape=most), numbered(most))
        with pytest.raises(gk.LimitError, match=rf"(?s){most + 1}.*61"):
            position(shape=most + 1)


def test_row_of_five_million(device):
    a = numbered(5_000_000)
    assert np.array_equal(position(shape=a.shape), a)
    assert np.array_equal(copy(a, shape=a.shape), a)


def test_remainders_of_the_first_two_to_the_24_thread_ids(device):
    """`floor((i + 0.5) / d)` fails from 5,386,999, and `i % 1000` elsewhere gives -1 at 10,773,999."""

    @gk.kernel
    def remainder():
        return np.uint8(thread.x % 1000 % 251)

    expected = np.resize((np.arange(1000) % 251).astype(np.uint8), 2**24)
    assert np.array_equal(remainder(shape=2**24), expected)


@pytest.mark.parametrize(
    ("integers", "shape"),
    [
        ("float", (2**24 // 41 + 1, 41)),
        ("float", (1021, 33, 499)),
        ("int", (2**26,)),
        ("int", (4099, 41, 401)),
    ],
    ids=str,
)
def test_tens_of_millions_of_threads(integers, shape):
    @gk.kernel
    def fingerprint():
        total = 0
        for axis, index in enumerate(thread.index):
            total += index % 83 * (axis + 1)
        return np.uint8(total)

    expected = np.uint8(0)
    for axis, extent in enumerate(shape):
        expected = np.add.outer(expected, np.resize(np.arange(83, dtype=np.uint8) * (axis + 1), extent))
    device = gk.Device(integers=integers)
    with device:
        assert np.array_equal(fingerprint(shape=shape), expected)
    device.close()


def test_index_past_two_to_the_24_does_not_hit_a_neighbour(device):
    @gk.kernel
    def copy_by_index(a):
        i = thread.x
        return a[i]

    a = np.resize(np.arange(251, dtype=np.uint8), 2**24 + 100_000)
    if device.integers == "int":
        assert np.array_equal(copy_by_index(a, shape=len(a)), a)
    else:
        with pytest.raises((OverflowError, gk.LimitError), match="16777216|16,777,216|2\\*\\*24|4096"):
            copy_by_index(a, shape=len(a))


@pytest.mark.parametrize("shape", [(9,), (1031,), (7, 9), (101, 5, 13)], ids=str)
def test_padding_texels_are_left_untouched(device, shape, monkeypatch):
    executor, draw, drawn = device._runtime.executor, device._runtime.executor.draw, []
    layout = position.launch(shape=shape)._resident.placement.layout
    whole = (0, 0, layout.width, layout.height)
    marker = np.full(
        (layout.height * layout.width, 4), 77, np.float32 if layout.encoding.format == "rgba32f" else np.uint8
    )

    def prefill_and_draw(call):
        executor.write(call.targets[0], whole, marker)
        query = draw(call)
        drawn.append(np.empty_like(marker))
        executor.read(call.targets[0], whole, drawn[-1])
        return query

    monkeypatch.setattr(executor, "draw", prefill_and_draw)
    assert_same(position(shape=shape), numbered(shape))
    (texels,) = drawn
    untouched = (texels == 77).all(axis=1)
    assert untouched[layout.texels :].all() and not untouched[: layout.texels].any()
    assert layout.texels < len(texels)


@pytest.mark.parametrize("columns", [1, 2, 3, 5, 1021])
def test_padding_lanes_cause_no_fault(any_device, columns):
    @gk.kernel
    def touchy(a, n):
        assert thread.x < n
        return a[thread.y, a[thread.y, thread.x] % 7] + 1.0 * (5000 // (n - thread.x))

    a = np.tile(np.arange(columns), (3, 1))
    assert_same(touchy(a, columns, shape=a.shape), a % 7 + 5000 // (columns - a))
