"""Complex operands that reach every branch of a formula, and the comparison of complex results."""

import itertools

import numpy as np

from glkernel._ir.semantics import complex_of

#: numpy's name for each function of one complex number.
FUNCTIONS = {
    **{op: getattr(np, op) for op in "sqrt exp exp2 expm1 log log2 log10 log1p".split()},
    **{op: getattr(np, op) for op in "sin cos tan sinh cosh tanh".split()},
    **{f"a{op}": getattr(np, f"arc{op}") for op in "sin cos tan sinh cosh tanh".split()},
}


def expected_of(op, z):
    """numpy's result in complex128, but with the digits that its `log1p` loses."""
    z = z.astype(complex)
    with np.errstate(all="ignore"):
        result = FUNCTIONS[op](z)
        if op == "log1p":
            small = (abs(z) < 0.25) & (z != 0)
            result.real[small] = np.log1p(z.real * (2 + z.real) + z.imag**2)[small] / 2
    return result


def grid(dtype, *sizes):
    """Every pair of these, of 0, ½, 1, 2, 3 and inf, with either sign, and of NaN."""
    sizes = [0.0, 0.5, 1, 2, 3, np.inf, *sizes]
    parts = [*sizes, *np.negative(sizes), np.nan]
    return np.array([complex(*pair) for pair in itertools.product(parts, parts)], dtype)


def extremes(dtype):
    """`grid`, with sizes at which a square or an exponential overflows or vanishes."""
    limits = np.finfo(dtype)
    return grid(
        dtype, 16 * limits.tiny, 1e-20, 1 + limits.eps, 30, np.log(limits.max) + 0.2, 1e19, limits.max
    )


def scattered(dtype, count):
    """So many each of ordinary numbers, of every size, near the unit circle, and near ±1 and ±i."""
    rng, top = np.random.default_rng(count), np.finfo(dtype).maxexp - 2

    def sized(low, high):
        return complex_of(*rng.choice([-1, 1], (2, count)) * 2 ** rng.uniform(low, high, (2, count)))

    circle = np.exp(1j * rng.uniform(-4, 4, count)) * (1 + sized(-30, -1).real)
    corners = rng.choice([1, -1, 1j, -1j], count) + sized(-40, -1)
    return np.concatenate([sized(-3, 3), sized(-12, 7), sized(-top, top), circle, corners]).astype(dtype)


def errors(found, expected, unit):
    """The larger error of the parts, in `unit`s of the modulus. It is infinite for a wrong inf or NaN."""
    tiny, worst = np.finfo(found.dtype).tiny, 0
    with np.errstate(all="ignore"):
        size = np.hypot(*(np.nan_to_num(x / 2, posinf=0, neginf=0) for x in (expected.real, expected.imag)))
        for x, y in ((found.real, expected.real), (found.imag, expected.imag)):
            gap = np.maximum(abs(x.astype(float) - y) - tiny, 0) / 2 / np.maximum(size, tiny) / unit
            same = (x == y.astype(x.dtype)) | (np.isnan(x) & np.isnan(y))
            worst = np.maximum(worst, np.where(same, 0, np.nan_to_num(gap, nan=np.inf, posinf=np.inf)))
    return worst


def assert_close(found, expected, unit, limit, *operands):
    """Zeros must also have the same signs, except beside a NaN, where C leaves them open."""
    wrong = errors(found, expected, unit) > limit
    is_open = np.isnan([expected, *np.broadcast_arrays(*operands, expected)]).any(axis=0)
    for x, y in ((found.real, expected.real), (found.imag, expected.imag)):
        wrong |= (x == 0) & (y == 0) & (np.signbit(x) != np.signbit(y)) & ~is_open
    shown = [column[wrong][:5] for column in np.broadcast_arrays(*operands, found, expected)]
    assert not wrong.any(), f"operands, found, expected: {np.transpose(shown).tolist()}"
