"""`glkernel.numpy.fft`, against numpy's in float64 and scipy's errors in float32."""

import numpy as np
import pytest
import scipy.fft
from numpy.testing import assert_allclose, assert_array_equal
from support.pages import Page

import glkernel as gk
import glkernel.numpy as xp

RNG = np.random.default_rng(5)


def noise(shape, dtype=np.complex64):
    values = RNG.normal(size=shape)
    return (values + 1j * RNG.normal(size=shape) if np.dtype(dtype).kind == "c" else values).astype(dtype)


def error(found, expected):
    return np.linalg.norm((np.asarray(found) - expected).ravel()) / np.linalg.norm(expected.ravel())


def compare(name, a, limit=4e-7, **options):
    found, plain = getattr(xp.fft, name)(xp.asarray(a), **options), getattr(scipy.fft, name)(a, **options)
    assert (type(found), found.shape, found.dtype) == (xp.ndarray, plain.shape, plain.dtype)
    expected = getattr(np.fft, name)(a.astype(np.promote_types(a.dtype, float)), **options)
    assert error(found, expected) < limit, (name, a.shape, options)
    return error(found, expected), error(plain, expected)


def test_every_length_is_about_as_accurate_as_scipys(default_device):
    lengths = [*range(1, 75), 128, 134, 142, 243, 1000, 1009, 2 * 1021, 4096, 10007]
    ours, scipys = np.transpose([compare("fft", noise((3, n))) for n in lengths])
    assert ours.mean() < 1.3 * scipys.mean()


def test_a_prime_length_on_every_profile(device):
    compare("ifft", noise((127, 7)), axis=0)


@pytest.mark.parametrize("name", ["fft", "ifft", "rfft", "irfft", "hfft", "ihfft"])
def test_lengths_axes_and_norms(default_device, name):
    a = noise((5, 6, 7), np.float32 if name in ("rfft", "ihfft") else np.complex64)
    for n, axis, norm in [
        (None, -1, None),
        (4, 0, "ortho"),
        (19, 1, "forward"),
        (73, 2, "backward"),
        (1, 1, None),
    ]:
        compare(name, a, n=n, axis=axis, norm=norm)


@pytest.mark.parametrize("name", ["fft", "ifft", "rfft", "irfft"])
def test_several_axes(default_device, name):
    a = noise((5, 6, 7), np.float32 if name == "rfft" else np.complex64)
    compare(f"{name}2", a)
    compare(f"{name}n", a, norm="ortho")
    compare(f"{name}n", a, s=(9, 4), axes=(2, 0), norm="forward")
    compare(f"{name}n", a, s=(-1, 8), axes=(0, 1))


def test_a_repeated_axis_is_transformed_twice(default_device):
    a = noise((5, 6))
    assert error(xp.fft.fftn(a, (4, 7), (1, 1)), np.fft.fftn(a.astype(complex), (4, 7), (1, 1))) < 4e-7


@pytest.mark.parametrize(("name", "length", "limit"), [("webgl1", 16, 2.0**-45), ("opengl", 127, 1e-15)])
def test_float64(open_device, name, length, limit):
    with open_device(name):
        compare("fft", noise((3, length), np.complex128) * 1e100, limit, norm="ortho")


def test_quarter_turns_are_exact_and_ints_become_complex64(default_device):
    for a in ([1, 2, 4, 8], [True, False, True, True]):
        assert_array_equal(np.asarray(xp.fft.fft(a)), np.fft.fft(a).astype(np.complex64), strict=True)
    assert_array_equal(np.asarray(xp.fft.rfft(noise(60, np.float32)))[[0, -1]].imag, 0)


def test_the_inverse_real_transform_ignores_what_numpy_ignores(default_device):
    a = np.array([complex(1, np.nan), 2j, complex(3, np.inf)], np.complex64)
    assert_array_equal(np.asarray(xp.fft.irfft(a)), np.fft.irfft([1, 2j, 3]))


def test_empty_arrays_views_out_and_numpys_own_function(default_device):
    assert xp.fft.rfft2(np.zeros((0, 3, 5), np.float32)).shape == (0, 3, 3)
    assert_array_equal(np.asarray(xp.fft.fft(np.zeros((2, 0)), 3)), np.zeros((2, 3), complex), strict=True)
    a, out = noise((6, 7)), xp.asarray(np.zeros((7, 3), np.complex64))
    assert np.fft.fft(xp.asarray(a)[::2].T * 2, out=out) is out
    assert error(out, np.fft.fft(a[::2].T * 2)) < 4e-7


def test_frequencies(default_device):
    for name, n in [("fftfreq", 7), ("fftfreq", 8), ("rfftfreq", 7), ("rfftfreq", 8)]:
        ours, expected = getattr(xp.fft, name), getattr(np.fft, name)(n, 0.3)
        assert_array_equal(np.asarray(ours(n, 0.3)), expected.astype(np.float32), strict=True)
        assert_array_equal(np.asarray(ours(n, d=0.3, dtype=np.float64)), expected, strict=True)


def test_shifts(default_device):
    a = np.arange(5 * 6 * 7, dtype=np.int32).reshape(5, 6, 7)
    for name in ("fftshift", "ifftshift"):
        for axes in (None, -1, (0, 1)):
            assert_array_equal(np.asarray(getattr(xp.fft, name)(a, axes)), getattr(np.fft, name)(a, axes))


def derivative(xp, a, step):
    n = a.shape[1]
    return xp.fft.irfft(xp.fft.rfft(a) * (2j * np.pi) * xp.fft.rfftfreq(n, step), n)


def test_a_pipeline(default_device):
    pipeline = gk.pipeline(lambda a, step: derivative(xp, a, step))
    for step in (0.5, 3.0):
        a = noise((3, 21), np.float32)
        assert error(pipeline(a, step), derivative(np, a, step)) < 1e-6


@pytest.mark.browser
def test_an_exported_pipeline_takes_any_number_of_rows(tmp_path):
    spectrum = gk.pipeline(lambda a: xp.fft.rfft(a))
    gk.export(spectrum, tmp_path / "k.js", np.zeros((3, 4), np.float32), profile="webgl1-minimal")
    a, page = noise((5, 4), np.float32), Page(tmp_path)
    try:
        found = page.run("return (await load('k'))()(a);", a=a)
    finally:
        page.close()
    assert_allclose(found, np.fft.rfft(a), atol=3e-6)


@pytest.mark.parametrize(
    ("name", "args", "options"),
    [
        ("fft", [np.ones(3)], {"n": 0}),
        ("fft", [np.ones(3)], {"n": -1}),
        ("fft", [np.ones(3)], {"n": 2.0}),
        ("fft", [np.ones(0)], {}),
        ("fft", [np.ones(3)], {"axis": 1}),
        ("fft", [1.0], {}),
        ("fft", [np.ones(3)], {"norm": "unit"}),
        ("rfft", [np.ones(3, complex)], {}),
        ("irfft", [np.ones(1, complex)], {}),
        ("fft2", [np.ones(3)], {}),
        ("fftn", [np.ones((3, 3))], {"s": (3,), "axes": (0, 1)}),
        ("fftfreq", [2.5], {}),
    ],
)
def test_errors_are_numpys(default_device, name, args, options):
    with pytest.raises((ValueError, TypeError, IndexError)) as expected:
        getattr(np.fft, name)(*args, **options)
    with pytest.raises(next(base for base in expected.type.__mro__ if base.__module__ == "builtins")):
        getattr(xp.fft, name)(*args, **options)
