"""`glkernel.numpy.linalg`, against numpy's."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import glkernel as gk
import glkernel.numpy as xp
from glkernel._runtime.gl import GLExecutor

RNG = np.random.default_rng(8)


def noise(shape, dtype=np.float32):
    values = RNG.normal(size=shape)
    return (values + 1j * RNG.normal(size=shape) if np.dtype(dtype).kind == "c" else values).astype(dtype)


def orthogonal(shape, dtype=np.float32):
    """Its condition number is 1, so a stable method loses no digits."""
    return np.linalg.qr(noise(shape, dtype))[0]


def compare(name, *args, limit=2e-6, **options):
    """`limit` is a share of the largest element."""
    found, expected = (getattr(module.linalg, name)(*args, **options) for module in (xp, np))
    for ours, theirs in zip(*((x if isinstance(x, tuple) else [x]) for x in (found, expected)), strict=True):
        assert (type(ours), ours.shape, ours.dtype) == (xp.ndarray, theirs.shape, theirs.dtype), name
        scale = np.abs(theirs, where=np.isfinite(theirs), out=np.zeros(theirs.shape)).max(initial=0)
        assert_allclose(np.asarray(ours), theirs, rtol=0, atol=limit * scale, err_msg=name)


@pytest.mark.parametrize(("name", "dtype"), [("minimal", np.float32), ("webgl2", np.complex64)])
def test_factorisations(open_device, name, dtype):
    a = orthogonal((3, 7, 7), dtype) * dtype(1.5)
    with open_device(name):
        compare("solve", a, noise((3, 7, 2), dtype))
        compare("slogdet", a)
        compare("cholesky", a + a.conj().swapaxes(1, 2) + 5 * np.eye(7, dtype=dtype))
        compare("qr", a[:, :, :5])


def test_emulated_float64(default_device):
    a = orthogonal((1, 7, 7), np.float64) * 1e200
    compare("solve", a, noise((1, 7, 2), np.float64), limit=2.0**-43)


def test_stacks_broadcast_and_one_axis_is_a_vector(default_device):
    a = orthogonal((2, 1, 5, 5))
    for b in (noise(5), noise((3, 5, 5)), noise((5, 1))):
        compare("solve", a, b)
    for name in ("inv", "det"):
        compare(name, a)
        compare(name, a[0, 0, :1, :1])


def test_pivoting(default_device):
    compare("solve", np.float32([[1e-20, 1, 0], [0, 1e-20, 1], [1, 1, 1e-20]]), np.float32([1, 2, 4]))
    swaps = np.eye(5, dtype=np.float32)[[RNG.permutation(5) for _ in range(23)]]
    assert_array_equal(np.asarray(xp.linalg.det(swaps)), np.linalg.det(swaps))
    assert_array_equal(np.asarray(xp.linalg.inv(swaps)), swaps.swapaxes(1, 2))


def test_determinants_at_the_edges(default_device):
    stack = np.float32([np.diag([1e30, 1e30, -1e-30, 1e-30]), np.ones((4, 4)), np.diag([1e30, 1e30, 1, -1])])
    assert_allclose(np.asarray(xp.linalg.det(stack)), [-1, 0, -np.inf], rtol=3e-7)
    compare("slogdet", stack)
    assert np.isnan(np.asarray(xp.linalg.det([[0, 1], [np.nan, 1]])))
    assert float(xp.linalg.det([[1, 2], [3, 4]])) == pytest.approx(-2, rel=3e-7)


def test_qr_of_every_form(default_device):
    for shape, mode in [((2, 5, 3), "complete"), ((3, 5), "reduced"), ((5, 3), "r"), ((601, 3), "reduced")]:
        compare("qr", noise(shape), mode=mode)
    compare("qr", noise((5, 3)) * np.float32([1e30, 0, 1e30]))


def test_cholesky_reads_one_triangle(default_device):
    a = (
        np.tril(noise((5, 5)))
        + 9 * np.eye(5, dtype=np.float32)
        + np.triu(np.full((5, 5), np.nan, np.float32), 1)
    )
    compare("cholesky", a)
    compare("cholesky", a.T, upper=True)


def test_larger_matrices_compile_nothing_more(default_device, monkeypatch):
    compare("inv", orthogonal((21, 21)), limit=5e-6)
    monkeypatch.delattr(GLExecutor, "create_shader")
    compare("inv", orthogonal((37, 37)), limit=5e-6)


def test_empty_matrices_and_stacks(default_device):
    for shape in [(0, 3, 3), (2, 0, 0)]:
        for name in ("inv", "det", "slogdet", "cholesky", "qr"):
            compare(name, np.zeros(shape, np.float32))
    compare("qr", np.zeros((3, 0), np.float32), mode="complete")


def test_products_and_parts(default_device):
    a = orthogonal((2, 3, 3))
    for n in (0, 1, 6, -3):
        compare("matrix_power", a, n)
    compare("matrix_power", np.int32([[1, 1], [1, 0]]), 21, limit=0)
    compare("cross", noise((3, 5)), noise((3, 1)), axis=0)
    compare("outer", noise(3), noise(5))
    for name in ("diagonal", "trace"):
        compare(name, a, offset=-1)
    assert np.linalg.inv(xp.asarray(a)).dtype == np.float32


def test_norms(default_device):
    a = noise((3, 5, 7)) * (RNG.random((3, 5, 7)) > 0.2)
    for ord in (2, 0, 3, -np.inf):
        compare("vector_norm", a, axis=(2, 0), ord=ord)
    for ord in ("fro", -1, np.inf):
        compare("matrix_norm", a, ord=ord, keepdims=True)
    compare("norm", a, 1, (2, 0))
    compare("norm", a * np.complex64(1 + 2j))
    assert float(xp.linalg.norm([3, -4])) == 5


def test_a_pipeline_raises_for_a_singular_matrix_when_it_is_read(default_device):
    fit = gk.pipeline(lambda a, b: xp.linalg.solve(a, b))
    a, b = orthogonal((5, 5)), noise(5)
    assert_allclose(fit(a, b), np.linalg.solve(a, b), atol=3e-6)
    with pytest.raises(ValueError, match="Singular matrix"):
        fit(np.ones_like(a), b)


@pytest.mark.parametrize(
    ("name", "args", "options"),
    [
        ("inv", [[np.eye(2), [[1, 2], [2, 4]]]], {}),
        ("solve", [[[0]], [1]], {}),
        ("cholesky", [[[1, 2], [2, 1]]], {}),
        ("det", [np.ones(3)], {}),
        ("inv", [np.ones((2, 3))], {}),
        ("solve", [np.eye(3), np.ones((2, 3))], {}),
        ("solve", [np.ones((2, 3, 3)), np.ones((3, 3, 1))], {}),
        ("qr", [np.eye(3)], {"mode": "thin"}),
        ("cross", [np.ones(2), np.ones(2)], {}),
        ("outer", [np.eye(2), np.ones(2)], {}),
        ("norm", [np.ones((2, 2, 2))], {"ord": 1}),
        ("norm", [np.eye(2)], {"ord": 3}),
        ("vector_norm", [np.ones(2)], {"ord": "fro"}),
    ],
)
def test_errors_are_numpys(default_device, name, args, options):
    arrays = [np.float32(arg) for arg in args]
    with pytest.raises(ValueError) as expected:
        getattr(np.linalg, name)(*arrays, **options)
    with pytest.raises(ValueError) as found:
        getattr(xp.linalg, name)(*arrays, **options)
    assert found.type is expected.type


def test_what_needs_iteration_names_the_way_out(default_device):
    a = xp.asarray(np.eye(3, dtype=np.float32))
    for attempt in (lambda: xp.linalg.svd, lambda: np.linalg.eigh(a), lambda: xp.linalg.norm(a, 2)):
        with pytest.raises((AttributeError, TypeError), match=r"np\.asarray"):
            attempt()
    assert not hasattr(xp.linalg, "pinv")
