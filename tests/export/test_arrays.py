"""Pipelines that are written with `glkernel.numpy`."""

import numpy as np
from numpy.testing import assert_allclose

import glkernel as gk
import glkernel.numpy as xp

RNG = np.random.default_rng(18)


def sharpen(m, image, amount):
    u = image.copy()
    for _ in range(3):
        u[1:-1, 1:-1] = 0.25 * (u[:-2, 1:-1] + u[2:, 1:-1] + u[1:-1, :-2] + u[1:-1, 2:])
    detail = (image - u)[::-1] * m.linspace(0, 1, image.shape[1], dtype=m.float32)
    return m.clip(image + amount * detail, 0, 1), (detail**2).mean(axis=0)


def test_slices_and_reductions_take_other_sizes(each_visit):
    each_visit.export(
        gk.pipeline(lambda a, b: sharpen(xp, a, b)), np.zeros((5, 6), np.float32), 1.0, name="f"
    )
    image = RNG.random((29, 2053), np.float32)
    results = each_visit.run("return f(image, 1.5);", image=image)
    for got, expected in zip(results, sharpen(np, image, 1.5), strict=True):
        assert_allclose(got, expected, atol=1e-6)


def summarize(m, a, shift):
    rows = m.concatenate([m.roll(a, shift, 1), m.tril(a)])
    padded = m.pad(rows, 1, "reflect") @ m.eye(a.shape[1] + 2, k=1, dtype=m.float32)
    return m.gradient(padded, axis=0), m.convolve(a[0], [1, 2, 1]).astype(m.float32), m.median(a[:, :4], 1)


def test_joins_borders_and_products_take_other_sizes(visit):
    visit.export(gk.pipeline(lambda a, b: summarize(xp, a, b)), np.zeros((5, 6), np.float32), 1, name="f")
    a = RNG.random((7, 11), np.float32)
    for got, expected in zip(visit.run("return f(a, -3);", a=a), summarize(np, a, -3), strict=True):
        assert_allclose(got, expected, atol=1e-6)
