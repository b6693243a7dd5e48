"""Sorting, searching and sets."""

import numpy as np
from support.spellings import ARRAYS, agrees, fails_alike, lines

import glkernel.numpy as xp


@lines("""
    np.sort(m, 0), np.sort(m, None), np.sort(odd), km.argsort(kind="stable"), np.sort(none)
    m[1:].sort(); c = np.round(z); c[0, :3] += odd[:3]; c.imag[1] = odd; m, np.sort(c)
    np.searchsorted(np.sort(z[1]), z)
    np.lexsort((v, k)), np.lexsort(km), np.partition(v, 2)[2], np.argpartition(v, [1, -2])[-2]
    km.nonzero(), np.flatnonzero(mask), np.argwhere(mask), np.argwhere(zero_d)
    np.searchsorted(rising, m), rising.searchsorted(rising[3], "right"), np.searchsorted(np.sort(odd), odd)
    np.searchsorted(k, km, sorter=np.argsort(k)), np.searchsorted(np.sort(u8[0]), [-1, 300])
    np.searchsorted(np.array([2**30, 2**30 + 1, 2**30 + 2]), 2**30 + 0.5), np.searchsorted(v[:0], v)
    np.digitize(m, rising), np.digitize(km, [2, 0, -1], right=True)
    np.unravel_index(m.argmax(), m.shape), np.unravel_index(k, (2, 3), "F")
    np.ravel_multi_index((k, k), (5, 7))
    np.unique(km, True, True, True), np.unique(odd, return_counts=True), np.unique(none, True)  # numpy 2.1
    np.unique(mask, True, True, True, axis=1)  # numpy 2.1
    tuple(np.unique_all(odd)), tuple(np.unique_counts(k)), tuple(np.unique_inverse(mask))  # numpy 2.1
    np.isin(km, k), np.isin(odd, odd[:3], invert=True), np.isin(k, [1, 3]), np.isin(v, [])
    np.union1d(k, km), np.intersect1d(k, km), np.setdiff1d(km, k), np.setxor1d(k, km)
""")
def test_results_are_numpys(default_device, line):
    agrees(line)


@lines("""
    np.sort(big), np.isin(big, big[:3])
""")
def test_large_ints_where_the_device_has_none(open_device, line):
    with open_device("minimal"):
        agrees(line)


@lines("""
    np.sort(zero_d)
    np.sort(m, 2)
    np.sort(m, kind="bubble")
    np.lexsort((v, w))
    np.partition(v, 7)
    np.searchsorted(m, 1)
    np.searchsorted(v, 1, "middle")
    np.digitize(v, v)
    np.unravel_index(k, (2, 1))
    np.ravel_multi_index((k, k), (5, 1))
""")
def test_errors_are_numpys(default_device, line):
    fails_alike(line)


def test_descending_order_is_stable(default_device):
    keys = ARRAYS["km"]
    assert np.array_equal(xp.argsort(keys, descending=True).numpy(), np.argsort(-keys, kind="stable"))
    assert np.array_equal(xp.sort(keys, axis=0, descending=True).numpy(), -np.sort(-keys, axis=0))
