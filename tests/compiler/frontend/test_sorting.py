"""`sorted` and `list.sort` on both sides of the length at which they become a loop, against CPython's."""

from typing import NamedTuple

import numpy as np
import pytest

import glkernel as gk
from glkernel import thread

ROWS = 11


def rows(length, seed=0):
    """With many ties. A falling row needs every sweep."""
    a = np.random.default_rng(seed).choice(np.float32([-0.0, *np.arange(-9, 9) / 4, np.inf]), (ROWS, length))
    a[0], a[1] = np.arange(length), -np.arange(length)
    return a


@pytest.mark.parametrize("length", [25, 26, 27, 67])
def test_equal_items_keep_their_order(device, length):
    @gk.kernel
    def ordered(a, falling):
        return sorted(a[thread.x, :length], reverse=falling)

    a = rows(length)
    for falling in (False, True):
        expected = np.float32([sorted(row, reverse=falling) for row in a])
        assert ordered(a, falling, shape=ROWS).tobytes() == expected.tobytes()


class Sample(NamedTuple):
    value: float
    place: int


def by_key(row):
    return sorted(range(37), key=lambda i: abs(row[i]), reverse=True)


def by_tuple_key(row):
    return sorted(range(37), key=lambda i: (row[i] > 0, -i % 3))


def named_tuples(row):
    return [sample.place for sample in sorted(Sample(row[i], -i) for i in range(37))]


def in_place_in_a_loop(row):
    items = [int(min(x, 9.0) * 4) for x in row[:37]]
    for turn in range(int(abs(row[0])) + 1):
        items[turn] = 3 - items[36]
        items.sort()
    return items


def in_a_branch(row):
    items = list(row[:37])
    if row[0] < 0:
        items.sort(reverse=True)
    return items


def constants(row):
    return [x + row[0] for x in sorted([i * 7 % 11 for i in range(37)], key=lambda x: x % 4, reverse=True)]


@pytest.mark.parametrize(
    "function", [by_key, by_tuple_key, named_tuples, in_place_in_a_loop, in_a_branch, constants]
)
def test_a_long_sort_follows_python(default_device, function):
    a = rows(37, 1)
    a[:, 0] = np.arange(ROWS) % 5 - 2
    found = gk.kernel(lambda a: function(a[thread.x]))(a, shape=ROWS)
    np.testing.assert_array_equal(found, [function(row) for row in a])


def test_bytes_stay_bytes(default_device):
    a = np.random.default_rng(2).integers(256, size=(ROWS, 37), dtype=np.uint8)
    found = gk.kernel(lambda a: sorted(np.uint8(x) for x in a[thread.x, :37]))(a, shape=ROWS)
    np.testing.assert_array_equal(found, np.sort(a), strict=True)


@pytest.mark.parametrize("size", [15, 31])
def test_the_median_of_a_window(default_device, size):
    @gk.kernel
    def median(a):
        window = [a[thread.y + j, thread.x + i] for j in range(size) for i in range(size)]
        return sorted(window)[size * size // 2]

    a = np.random.default_rng(size).random((size + 6, size + 12), np.float32)
    expected = np.median(np.lib.stride_tricks.sliding_window_view(a, (size, size)), axis=(2, 3))
    np.testing.assert_array_equal(median(a, shape=expected.shape), expected)
