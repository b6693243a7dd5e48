import numpy as np
import pytest
from support.ops import filled
from support.pages import Page

import glkernel as gk
from glkernel import ops


def summary(xp, a, b):
    counts = xp.histogram(a, 5, (-3, 3))[0]
    return xp.mean(a, axis=0), xp.argmax(a), xp.cumsum(b), xp.sort(b), counts, xp.matmul(a, b)


@pytest.mark.browser
def test_an_exported_pipeline_of_operations_takes_similar_sizes(default_device, tmp_path):
    @gk.pipeline
    def summarise(a, b):
        return summary(ops, a, b)

    examples = np.zeros((19, 37), np.float32), np.zeros(37, np.float32)
    gk.export(summarise, tmp_path / "summarise.js", *examples, profile="webgl1-minimal")
    a, b = filled((23, 41), np.float32, 0), filled(41, np.float32, 1)
    page = Page(tmp_path)
    try:
        results = page.run("return (await load('summarise'))()(a, b);", a=a, b=b)
    finally:
        page.close()
    for result, expected in zip(results, summary(np, a, b), strict=True):
        np.testing.assert_allclose(result, expected, rtol=5e-7)


@pytest.mark.browser
def test_an_exported_pipeline_of_operations_keeps_wide_dtypes(default_device, tmp_path):
    def wide(xp, a, times):
        return xp.mean(a, dtype=np.float64), xp.sort(xp.cumsum(times, dtype=np.int64))

    pipeline = gk.pipeline(lambda a, times: wide(ops, a, times))
    gk.export(pipeline, tmp_path / "wide.js", np.zeros(11), np.zeros(11, np.int64))
    a, times = np.geomspace(1e299, 1e300, 13), (-3) ** np.arange(27, 40)
    page = Page(tmp_path)
    try:
        mean, ordered = page.run("return (await load('wide'))()(a, times);", a=a, times=times)
    finally:
        page.close()
    np.testing.assert_allclose(mean, a.mean(), rtol=2.0**-44)
    np.testing.assert_array_equal(ordered, wide(np, a, times)[1], strict=True)


def test_compaction_cannot_be_exported(tmp_path):
    @gk.pipeline
    def matches(a):
        return ops.flatnonzero(a)

    with pytest.raises(gk.Error, match="record"):
        gk.export(matches, tmp_path / "matches.js", np.ones(5))


@pytest.mark.browser
def test_an_exported_pipeline_sorts_and_counts_a_long_array(default_device, tmp_path):
    def ordered(xp, a):
        return xp.sort(a), xp.histogram(a, 7, (-3, 3), weights=a)[0]

    a = filled(131_101, np.float32, 2)
    gk.export(gk.pipeline(lambda a: ordered(ops, a)), tmp_path / "ordered.js", a)
    page = Page(tmp_path)
    try:
        results = page.run("return (await load('ordered'))()(a);", a=a)
    finally:
        page.close()
    for result, expected in zip(results, ordered(np, a), strict=True):
        np.testing.assert_array_equal(result, expected)
