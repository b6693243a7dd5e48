"""Vector code as its users write it, on devices. numpy itself gives the expected values."""

import pickle

import numpy as np
import pytest
from support.oracle import each_thread, integers, quarters

import glkernel as gk
from glkernel import thread

WEIGHTS = quarters(3, 3, seed=1).astype(np.float64)
PALETTE = integers(257, 3, low=0, high=255).astype(np.uint8)
CURVE = np.cumsum(abs(quarters(41, seed=2)) + 0.25) - 50


def assert_like_numpy(kernel, *args, shape, rtol=2e-5):
    expected, found = each_thread(kernel.__wrapped__, args, shape), kernel.check(*args, shape=shape)
    for ours, theirs in zip(
        *(x if isinstance(found, tuple) else [x] for x in (found, expected)), strict=True
    ):
        assert ours.shape == theirs.shape
        np.testing.assert_allclose(ours, theirs, rtol=rtol, atol=rtol)
    return found


@gk.kernel
def normals(corners):
    a, b, c = corners[thread.x]
    n = np.cross(b - a, c - a)
    return n / np.linalg.norm(n)


@gk.kernel
def everything(image, points):
    y, x = thread.index
    total = np.zeros(3)
    for point in points:
        if point[0] > image[y, x]:
            total += point * y
    return (
        total,
        (image[y : y + 3, x : x + 3] * WEIGHTS).sum(),
        image[y + 1 : y + 4, x - 1 : x + 4].sum(),
        ((points - total) ** 2).sum(axis=1).argmin(),
        np.outer(points[y], image[y, x : x + 2]),
        PALETTE[y * 37 + x],
    )


def test_every_device(any_device):
    assert_like_numpy(everything, quarters(7, 13), quarters(17, 3, seed=3), shape=(5, 11))


def test_normals(default_device):
    assert_like_numpy(normals, quarters(13, 3, 3), shape=13)


@gk.kernel
def matrices(m):
    one = m[thread.y, thread.x]
    return one.T, (one[:, :, None] * np.arange(5)).astype(int), one[:2] > 0, abs(one[:, :2]).astype(np.uint8)


def test_results_with_several_axes(device):
    assert_like_numpy(matrices, quarters(2, 5, 3, 3), shape=(2, 5))


@gk.kernel(precision="full")
def in_full(m, k):
    one = m[thread.x]
    return one @ one.T + WEIGHTS[0, :2], k[thread.x].cumsum() * 2**40


def test_full_precision(wide_device):
    wide, whole = assert_like_numpy(
        in_full, quarters(7, 2, 3) / np.float64(3), integers(7, 3), shape=7, rtol=1e-12
    )
    assert (wide.dtype, whole.dtype) == (np.float64, np.int64)


def test_searching_sorting_and_solving(default_device):
    @gk.kernel
    def mixed(m, rows):
        one, row = m[thread.x], rows[thread.x]
        found = np.interp(row[0] * 9, CURVE, row), np.searchsorted(CURVE, row[1]), row.std()
        return *found, np.median(one), np.sort(one[0]), np.linalg.solve(one + 9 * np.eye(3), row[:3])

    assert_like_numpy(mixed, quarters(11, 3, 3), quarters(11, 41, seed=4), shape=11)


@pytest.mark.parametrize("edge", ["clamp", "zero"])
def test_sampling_a_colour_image_gives_its_channels(default_device, edge):
    colour = gk.kernel(lambda image: gk.sample(image, thread.x * 0.75 - 1, 1.25, edge=edge) * 2)
    grey = gk.kernel(lambda image: gk.sample(image[:, :, thread.x], thread.y * 0.75 - 1, 1.25, edge=edge) * 2)
    image = quarters(5, 7, 3)
    assert np.array_equal(colour.check(image, shape=11), grey.reference(image, shape=(11, 3)))


@gk.kernel
def blur(image):
    return (image[thread.y : thread.y + 3, thread.x : thread.x + 3] * WEIGHTS).sum()


def test_a_window_needs_no_loop_unless_it_reaches_an_edge(default_device):
    image = quarters(7, 13)
    assert "for (" not in str(blur.explain(image, shape=(5, 11)).stages["glsl"])
    with pytest.raises(ValueError, match="cut short at the edge") as caught:
        blur(image, shape=(5, 12))
    assert caught.value.thread == (0, 11)


def test_a_table_travels_with_its_kernel_and_its_changes_reach_a_pipeline(default_device):
    table = np.arange(1031.0)
    look_up = gk.kernel(lambda i: table[i[thread.x]].sum())
    twice = gk.pipeline(lambda i: look_up.launch(i, shape=len(i)))
    index = integers(7, 2, low=0, high=1030)
    assert np.array_equal(pickle.loads(pickle.dumps(look_up))(index, shape=7), index.sum(1))
    for _ in range(2):
        assert np.array_equal(twice(index), table[index].sum(1))
        table *= 2
