"""Quantiles, moments, histograms, and functions of sampled data."""

import pytest
from support.spellings import agrees, fails_alike, lines, run

import glkernel.numpy as xp


@lines("""
    np.median(m), np.median(t[:2], (0, 2), keepdims=True), np.median(holes, 0)
    np.median(km[:4], 0), np.median(none)
    np.quantile(m, 0.3), np.percentile(t, [[0, 100], [12.5, 50]], 1), np.quantile(holes, abs(w) / 9, 0)
    [np.percentile(u8, [10, 37], method=way) for way in ("lower", "higher", "nearest", "midpoint")]
    holes[0] = np.nan; np.nanmedian(holes, 1), np.nanpercentile(holes, [5, 60], 1)
    holes[0] = np.nan; np.nansum(holes), np.nanmean(holes, 1), np.nanmin(holes, 1), np.nanmax(holes)
    np.nanvar(holes, 0, ddof=3), np.nanstd(holes), np.nancumsum(holes, 1)
    np.nanargmin(holes, 1), np.nanargmax(holes)
    np.ptp(m, 0), np.average(m, 1, abs(v), True), np.average(m, 0, returned=True)
    np.cov(v, m[0], ddof=0), np.cov(km.T + 2**30, rowvar=False)
    np.cov(m, fweights=k, aweights=abs(v)), np.corrcoef(m)
    np.cumulative_sum(km, axis=1, include_initial=True), np.cumulative_prod(v)  # numpy 2.1
    np.diff(m), np.diff(km, 2, 0), np.diff(mask), np.diff(m, axis=0, prepend=0, append=m[:2]), np.diff(v, 9)
    np.gradient(m, 0.5, rising[:7], edge_order=2), np.gradient(k + 2**30, 2)  # numpy 2.0
    np.trapezoid(m), np.trapezoid(m, w, axis=0), np.unwrap(long * 3)  # numpy 2.0
    np.bincount(k), np.bincount(k, v, 9), np.histogram(long)
    np.histogram(holes, rising, density=True), np.histogram(m, [-1, 0, 2], weights=m)
    np.histogram2d(long, long[::-1], (3, 5), density=True)  # numpy 2.0
    [np.convolve(a, b, mode) for mode in ("full", "same", "valid") for a, b in ((v, w[:4]), (w[:4], v))]
    [np.correlate(a, b, mode) for mode in ("full", "same", "valid") for a, b in ((v, w[1:]), (w[1:], v))]
    np.correlate(z[0, :3], z[1]), np.convolve(np.tile(long, 11), np.tile(long, 5), "valid")
    np.interp(m, rising, long[:11]), np.interp(odd, [0, 1], [2, 3j], -1, 7)
    np.interp(v * 5, v, long[:7], period=4), np.interp(v, [0, 1], [np.inf, np.inf])
    np.polyval([1, -2, 3], m), np.polyval(w, 0.5), np.hanning(7), np.hamming(5), np.blackman(1)
""")
def test_results_are_numpys(default_device, line):
    agrees(line)


@lines("""
    np.median(big), np.bincount(k)
""")
def test_large_ints_where_the_device_has_none(open_device, line):
    with open_device("minimal"):
        agrees(line)


@lines("""
    np.quantile(v, 1.5)
    np.percentile(v, v * 200)
    np.nanargmax(odd[1:2])
    np.average(m, weights=v)
    np.average(v, weights=v * 0)
    np.cov(t)
    np.cov(m, aweights=-abs(v))
    np.cumulative_sum(m)  # numpy 2.1
    np.diff(zero_d)
    np.gradient(v[:1])
    np.gradient(m, v, v)
    np.bincount(km[0] - 3)
    np.histogram(v, v)
    np.histogram(odd)
    np.convolve(m, v)
    np.convolve(v, v, "middle")
    np.interp(v, v, w)
""")
def test_errors_are_numpys(default_device, line):
    fails_alike(line)


@lines("""
    np.quantile(v, 0.5, method="weibull")
    np.nanquantile(v, 0.1, method="higher")
    np.histogram(v, "auto")
    np.pad(v, 1, "mean")
    np.maximum.at(v, k, 1)
""")
def test_what_is_lacking_names_the_way_out(default_device, line):
    with pytest.raises(TypeError, match=r"np\.asarray"):
        run(line, xp)
