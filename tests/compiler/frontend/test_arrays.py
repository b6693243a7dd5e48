"""numpy inside kernels, on the interpreter and the CPython runner. numpy itself gives the expected values."""

import textwrap

import numpy as np
import pytest
from support.oracle import each_thread, integers, quarters

import glkernel as gk
from glkernel import _ir as ir
from glkernel import thread
from glkernel._api.kernel import specialise
from glkernel._ir import walk
from glkernel._ir.verify import verify

pytestmark = pytest.mark.filterwarnings("ignore:Mean of empty slice")

THREADS = 5
ARGUMENTS = {
    "A": quarters(THREADS, 3, seed=1) + np.float32(0.125),
    "B": quarters(THREADS, 3, seed=2),
    "M": quarters(THREADS, 3, 3, seed=3),
    "Q": quarters(THREADS, 4, 4, seed=4),
    "L": quarters(THREADS, 67, seed=5),
    "G": quarters(11, 13, seed=6),
    "K": integers(THREADS, 3, low=-3, high=2, seed=7),
}
PRELUDE = f"""
W = np.array([[1, 2, 0], [-1, 0.5, 3], [0.25, 0, -2]], np.float32)
TABLE = np.arange(211 * 3, dtype=np.float32).reshape(211, 3) % 17
POINTS = np.cumsum(np.arange(1, 38, dtype=np.float32) % 3 + 1) / 4 - 9

def bump(v):
    for step in range(1 + thread.x):
        v += step

def kernel({", ".join(ARGUMENTS)}):
    i = thread.x
    a, b, m, q, row, k = A[i], B[i], M[i], Q[i], L[i], K[i]
"""


def make(body, **options):
    return gk.from_source(PRELUDE + textwrap.indent(textwrap.dedent(body).strip("\n"), "    "), **options)


def assert_like_numpy(body, precision="single", **replaced):
    kernel, arguments = make(body, precision=precision), tuple((ARGUMENTS | replaced).values())
    verify(specialise(kernel, arguments, THREADS)[1])
    with np.errstate(all="ignore"):
        expected = each_thread(kernel.__wrapped__, [array.copy() for array in arguments], THREADS)
    found, last = kernel.reference(*arguments, shape=THREADS), kernel.debug(*arguments, shape=THREADS, at=-1)
    parts = zip(*(x if isinstance(expected, tuple) else [x] for x in (found, last, expected)), strict=True)
    for number, (ours, debugged, theirs) in enumerate(parts):
        place = f"result {number} of\n{body}"
        assert (ours.shape, np.shape(debugged)) == (theirs.shape, theirs.shape[1:]), place
        if precision == "full":
            assert ours.dtype == theirs.dtype, place
        assert ours.dtype.kind.replace("u", "i") == theirs.dtype.kind.replace("u", "i"), place
        for got, wanted in ((ours, theirs), (debugged, theirs[-1])):
            np.testing.assert_allclose(got, wanted, rtol=1e-5, atol=1e-5, err_msg=place)


EXPRESSIONS = {
    "operators": """
        a + b, a - 1, 2 * a, a / 4, 1 / a, a // 2, a % 2, a**2, 2**b, -a, +a, abs(b), divmod(a, 2)[1]
        k + 1, k * a, k / 2, k // 2, k & 1, k | 4, k ^ k[::-1], k << 2, k >> 1, ~k, k**2
        a < b, a >= 0, 0 == k, a != b, ~(a < b), (a < b) & (k > 0), (a < b) + (k > 0), (a < b) * a
        a + [1, 2, 3], (1, 2, 3) * a, [i, 0, 1] - b, a[1] in a, sum(a), max(b), min(k), sorted(a), list(b)
    """,
    "ufuncs": """
        np.sqrt(abs(a)), np.sin(m), np.exp(b / 4), np.arctan2(a, b), np.floor(a), np.sign(k), np.hypot(a, 2)
        np.minimum(a, b), np.maximum(k, 0), np.clip(a, -1, b**2), a.clip(0, 1), np.clip(k, -1, 1), a.round()
        np.where(a > b, a, 0), np.where(k > 0, 1, m), np.isclose(a, b), np.logical_or(k, a > 0), np.modf(a)[0]
        np.sqrt([4.0, i]), np.float32(k), a.astype(int), k.astype(float), a.astype(bool), np.isnan(a)
        a.sum().clip(0, 1), a[0].round(), a.astype(np.float32, copy=False), np.array(k, copy=True)
    """,
    "broadcasting": """
        m + a, m * a[:, None], a[None] - b[:, None], m[None] + m[:, None], a[..., None] * 2, m[0:1] + m
        W * m, W[k[0]] + a, q[1:, :3] - m, row[:3] * a, row[-3:] + a, (row[1:] - row[:-1])[i]
    """,
    "making": """
        np.array([i, a[0], 2]), np.array([[i, 1], [2, 3]]), np.array([a, b]), np.array(k, float), a.copy()
        np.zeros(2), np.ones((2, 3), int), np.full(3, i), np.full((2, 3), a), np.empty(2).shape[0]
        np.zeros_like(k), np.ones_like(m), np.full_like(k, 2.5), np.zeros(a.shape), np.asarray((a[0], b[0]))
        np.eye(3), np.eye(2, 3, 1), np.identity(2, bool), np.arange(3), np.arange(i, i + 6, 2), np.diag(a)
        np.arange(0, 1, 0.25), np.linspace(0, 1, 5), np.linspace(i, 7.0, 4), np.linspace(0, i, 4, False)
    """,
    "rearranging": """
        m.T, m.ravel(), m.T.flatten(), q.reshape(2, -1), q.reshape((2, 2, 4)).transpose(2, 0, 1), np.flip(m)
        np.stack([a, b]), np.stack((a, k), axis=1), np.concatenate([a, b, [1.0]]), np.concatenate((m, W), 1)
        np.hstack([a, 1.0]), np.vstack([m, a]), np.column_stack([a, b]), np.append(a, 1.0), np.roll(a, i)
        np.roll(m, 1, 0), np.diag(m), np.swapaxes(m, 0, 1), np.expand_dims(a, 1), m[:1].squeeze(), np.diff(m)
        [a, b], [[a[0], 1], [2, 3]], a.tolist(), np.concatenate([row, row])[61 + 3 * i], np.flip(row)[i]
    """,
    "indexing": """
        (a + b)[k[0]], (m * 2)[k[0], k[1]], (m * 2)[:, k[2]], (a * 2)[::-1], m[1], m[:, 1], G[i : i + 2, 3:5]
        a[k], m[k], m[k, k], m[:, k], a[[2, 0]], G[k[:, None], k + 4], M[k, :, 1], Q[1, :, k], row[k * 9]
        TABLE[40 * i], TABLE[k * 50, 1], TABLE[7], W[:, k[0]], W[k], (a, b * 2, W[0])[k[0]] + 1
        G[np.ix_(k, [1, 0])], (G * 2)[tuple(k[:2])], sum(m[y, x] * y for y, x in np.ndindex(m.shape))
    """,
    "masks": """
        a[a > 0].sum(), len(k[k < 0]), row[row > 1].mean(), row[row > 1].std(), row[row < 0].argmax()
        (row[row > 2] * L[0][row > 2]).sum(), row[row > 0][i], m[m > -9].min(), L[L[:, i] > -9].max(0)[3]
        G[G > i][-1], m[[True, False, True]].sum(0), sum(x for x in row[row > 5]), q[q > 9].sum()
    """,
    "reductions": """
        a.sum(), m.sum(0), m.sum(axis=-1), q.sum((0, 1)), m.sum(1, keepdims=True), k.sum(), (a > 0).sum()
        a.prod(), m.min(), m.max(axis=0), k.min(), a.argmin(), m.argmax(), m.argmin(axis=1), k.argmax()
        a.mean(), k.mean(), m.mean(0), m.std(), m.var(1), np.std(k, ddof=1), np.ptp(m), np.trace(m)
        (a > 0).any(), (m > -5).all(1), np.any(k), np.count_nonzero(k), np.sum([i, 2]), np.max((a, b), 0)
        np.cumsum(k), m.cumsum(1), a.cumprod(), np.allclose(a, b), np.median(m), np.median(q), np.median(k)
        np.median(q, axis=0), np.sort(a), np.sort(m, 0), np.sort(q, None)
        np.argsort(q.ravel(), kind="stable")
    """,
    "long rows": """
        row.sum(), row.min(), row.argmax(), row.mean(), row.std(), (row > 5).any(), ((row - L[0]) ** 2).sum()
        row @ L[1], np.linalg.norm(row), (row * np.arange(len(row))).sum(), G.sum(), G.argmin(), row[i:].max()
        ((L - row) ** 2).sum(axis=1).argmax(), (G - G.mean(0)).max(), (G @ G[i])[2]
        np.dot(G[i, :11], G[:, i])
        np.abs(TABLE - a).sum(1).argmin(), (TABLE @ a).max(), row[: i + 1].mean(), row[::-2].argmin()
    """,
    "windows": """
        G[i : i + 3, i : i + 3].sum(), (G[i : i + 3, 2 * i : 2 * i + 3] * W).sum(), G[i + 7 : i + 10].mean()
        G[i - 1 : i + 2, 11:14].sum(), G[max(i - 1, 0) : i + 2].max(), np.median(G[i : i + 3, 1:4])
        G[i, i : i + 5 : 2], [2 * x for x in G[i : i + 2, 0]], G[k[0] - 5 : k[0] - 3, 0], G[i : i + 1, :3] + m
        row[i : i + len(G)] @ G[:, 0], row[i + 52 : i + 52 + len(G)].sum(), row[i : i - len(G)].sum()
        np.sort(row[i - len(a) // 2 + 1 : i + len(a) // 2 + 2]), row[::-1][i : i + 6 : 2]
        row[i : 2 * i].sum()
    """,
    "linear algebra": """
        a @ b, m @ a, a @ m, m @ m.T, W @ a, k @ k, np.dot(a, b), m.dot(a), np.dot(2, a), M[:2] @ m, M[:2] @ a
        np.cross(a, b), np.cross(m, a), np.cross(k, [0, 0, 1]), np.outer(a, b), np.vdot(m, W)
        np.linalg.norm(a), np.linalg.norm(m), np.linalg.norm(m, axis=1)
        np.linalg.norm(k), np.linalg.norm(a, 1)
        np.linalg.norm(a, np.inf), np.linalg.norm(b, 3), np.linalg.det(m), np.linalg.det(q), np.linalg.inv(m)
        np.linalg.det(m[:2, :2]), np.linalg.inv(q), np.linalg.solve(m, a), np.linalg.solve(q, Q[0, :, :2])
        np.linalg.solve([[0, 2], [1, 0]], a[:2])
    """,
    "searching": """
        np.searchsorted(POINTS, a), np.searchsorted(POINTS, POINTS[i], "right")
        np.searchsorted([-2, 0, 0], k)
        np.searchsorted([-2, 0, 0], k, side="right"), np.interp(a[0], [-1, 0, 4], [3, 1, 2])
        np.interp(3 * m, POINTS, row[:37]), np.interp(a, np.sort(b), k, -7, 7), np.interp(a, [1.0], [2.0])
    """,
}


@pytest.mark.parametrize("precision", ["single", "full"])
@pytest.mark.parametrize("topic", EXPRESSIONS)
def test_expressions(topic, precision):
    assert_like_numpy(f"return ({', '.join(EXPRESSIONS[topic].strip().splitlines())})", precision)


PROGRAMS = {
    "two names for one array": """
        v = a.copy()
        w = v
        before = v * 1
        w += 1
        v[k[0]] = 7
        v = v + 1
        return v, w, before
    """,
    "writes through views": """
        n = m.copy()
        top, column = n[0], n.T[k[1]]
        top *= 2
        column[1:] = b[:2]
        n[2] += a
        n[:, 0] = 5
        return n, top, column
    """,
    "overlapping writes": """
        v, n, u = row[:7].copy(), m.copy(), a.copy()
        v[1:] = v[:-1]
        n += n.T
        u[0], u[1] = u[1], u[0]
        u.sort()
        return v, n, u
    """,
    "masks, indices and slices as targets": """
        v, n, u, w = a.copy(), m.copy(), np.zeros(5), np.zeros(7, int)
        v[v < 0] = 0
        n[k < 0] = 9
        u[k] += a
        w[:i] = 2.75
        w[i + 1 :].fill(-1)
        return v, n, u, w
    """,
    "masked updates": """
        v, n, u, d = a.copy(), m.copy(), b.copy(), row * 1
        v[v < 0] *= -2
        n[k < 0] = b
        large = u > 0
        u[large] = a[large] + u[large]
        large[0] = True
        u[large] += np.arange(large.sum())
        d[d < 0] = 0
        return v, n, u, d.sum()
    """,
    "code after one early return is not that after another": """
        def mean(skip, keep):
            if skip:
                return row[0]
            return row[keep].mean()

        def made(skip):
            if skip:
                return None
            return [a * 1, [0, 0]]

        def change(skip, parts):
            if skip:
                return
            parts[0][0] = parts[1][0] = 9

        keep, parts = row > 0, made(i > 9)
        change(i % 2, parts)
        return mean(i == 1, keep), mean(i == 2, keep), parts[0], parts[1]
    """,
    "a list meets an array in place": """
        total = [0, 0, 1]
        total += a
        return total
    """,
    "first assigned in a loop": """
        for j in range(i + 1):
            v = B[j] * j
            if v[0] > 9:
                break
        v[0] = 1
        return v
    """,
    "the best so far is a tuple": """
        best = None
        for j in range(i + 1):
            if best is None or B[j, 0] < best[0]:
                best = B[j, 0], B[j] - a
        return best
    """,
    "a helper changes its argument in a loop": """
        n = m.copy()
        bump(n[1])
        bump(n)
        return n
    """,
    "loops": """
        p, v, total, count, best = a, b.copy(), 0, np.zeros(3, int), None
        for j in range(i + 1):
            v -= 0.5 * p
            p = p + 0.25 * v
            total += B[j]
            count = count + 0.5
            if best is None or B[j, 0] > best[0]:
                best = B[j] * 2
        return p, v, total, count, best, sum(A[j] * j for j in range(1 + i))
    """,
    "arrays swapped round a loop": """
        old, new = a.copy(), np.zeros_like(a)
        while abs(old).max() > 1:
            new = old[::-1] / 2
            old, new = new, old
        return old, new
    """,
    "replaced on one path and then changed": """
        d = a.copy()
        for j in range(4):
            for _ in range(i):
                if B[j, 0] > 0:
                    d = d - B[j]
                d /= 2
        return d
    """,
    "a row is carried": """
        best, colour = A[0], W[0]
        for j in range(i + 1):
            if A[j, 0] > best[0]:
                best, colour = A[j], W[j % 3]
        return best, best * colour
    """,
    "a long array is replaced only if the loop runs": """
        r, s, v = row * 1, row * 2, a * 1
        for j in range(i % 3):
            if j:
                continue
            r, v = s - 1, B[j]
            if i == 4:
                break
        for j in range(i % 2):
            r, s = s, r
        return r[i], v
    """,
    "branches": """
        if i % 2:
            v, d, dead = a, row - 1, L * 2
        elif i:
            v, d, dead = k * 2, row * 2, G + 1
        else:
            v, d, dead = W[1], row, row * 3
        return v, d[i], (a if i > 2 else b) * 2
    """,
    "several returns": """
        if i == 0:
            return [0, 0, 0]
        if i == 1:
            return a
        return np.array([i, 2, 3]) if i == 2 else a * b
    """,
    "long arrays are changed": """
        e = np.exp(row - row.max())
        tail, before = e[60:], e * 1
        e /= e.sum()
        counts, d = np.zeros(97, int), row * 2
        for x in row:
            counts[int(x * 4) + 24] += 1
        d[i] = 0
        return e[i], tail.sum(), before[i], counts.argmax(), d.sum()
    """,
    "arrays in lists and tuples": """
        vs = [a.copy(), b.copy()]
        for j in range(i):
            vs[j % 2][0] += 1
            vs[1] *= 2
        x, y, z = vs[0] + vs[1]
        return x, y, z, [r.sum() for r in m]
    """,
    "a reshaped array is changed": """
        n, big = np.arange(6.0).reshape(2, 3), np.zeros(81).reshape(9, 9)
        n[i % 2] = a
        big[i, i] = 1
        return n, big.argmax()
    """,
}


@pytest.mark.parametrize("precision", ["single", "full"])
@pytest.mark.parametrize("name", PROGRAMS)
def test_programs(name, precision):
    assert_like_numpy(PROGRAMS[name], precision)


def test_nan_is_treated_as_numpy_treats_it():
    odd = ARGUMENTS["L"].copy()
    odd[1, 0] = odd[2, 3] = odd[2, 5] = odd[4, 6] = np.nan
    odd[3, 2], odd[3, 4] = np.inf, -np.inf
    body = """
        v = row[:7]
        return (
            row.min(), v.max(), row.argmin(), v.argmax(), np.sort(v), np.argsort(v, kind="stable"),
            np.median(v), np.searchsorted(np.sort(v), v), np.searchsorted(np.sort(row[:19]), v, "right"),
            np.interp(v, [0, 1], [2, 3]), np.interp([2, 2.5, 3.5], np.arange(7), v),
            np.nansum(v), np.nanmean(row), np.nanmin(row), np.nanmax(v), np.nanmean(k), np.nansum(m, 0),
        )
    """
    assert_like_numpy(body, L=odd)


@pytest.mark.parametrize("dtype", ["uint8", "int16", "uint32", "int64", "float16", "float64", "complex64"])
def test_full_precision_has_numpys_dtypes(dtype):
    body = """
        v = a.copy()
        v += v[::-1]
        return v, a * 3, a * b, a / 2, a.sum(), a.mean(), a @ a, np.array([a[0], 1]), np.stack([a, k]), a.real
    """
    given = integers(THREADS, 3, low=0, high=200 if dtype == "uint8" else 13).astype(dtype)
    assert_like_numpy(body, "full", A=given + 1j * given[::-1] if dtype == "complex64" else given)


def test_single_precision_honours_named_widths_and_keeps_bytes():
    kernel = make("return np.array([0.1, 1 / 3], np.float64) * 3, a[::-1], a + a, (a * 3).astype(np.uint8)")
    bytes_ = integers(THREADS, 3, low=100, high=255).astype(np.uint8)
    wide, flipped, doubled, wrapped = kernel.reference(*(ARGUMENTS | {"A": bytes_}).values(), shape=THREADS)
    assert wide[0].tolist() == [0.1 * 3, 1.0]
    assert (flipped.dtype, doubled.dtype, wrapped.dtype) == (np.uint8, np.int32, np.uint8)
    assert np.array_equal(doubled, 2 * bytes_.astype(int)) and np.array_equal(wrapped, bytes_ * 3)


def test_a_captured_array_may_be_complex():
    turns = np.exp(1j * np.arange(101))
    kernel = gk.kernel(lambda a: turns[thread.x : thread.x + 2] * a[thread.x])
    expected = np.stack([turns[:3], turns[1:4]], 1) * [[1], [2], [3]]
    np.testing.assert_allclose(kernel.reference([1.0, 2.0, 3.0], shape=3), expected, rtol=1e-6)


@pytest.mark.parametrize(
    ("body", "limit"),
    [("v = np.zeros(10**9)\nv[i] = 1\nreturn v[0]", "1,024"), ("return np.median(L)", "256")],
)
def test_limits(body, limit):
    with pytest.raises(gk.LimitError, match=f"the limit is {limit}"):
        make(body).reference(*ARGUMENTS.values(), shape=THREADS)


REFUSED = {
    "a += 1\nreturn a": "changes an array in place",
    "a[0] = 1\nreturn a": "cannot write to its input",
    "W[0] = 1\nreturn a": "cannot write to an array from outside",
    "v = a if i else a * 2\nv[0] = 1\nreturn v": "cannot write to an array from outside",
    "v = m.ravel()\nv[0] = 1\nreturn v": "may be a view of another",
    "u, v = a * 1, b * 1\nw = u if i else v\nw[0] = 1\nreturn u": "may share its elements",
    "u, v = row * 1, row * 2\nw = u if i else v\nw[0] = 1\nreturn u[0]": "may share its elements",
    "n = m * 1\nv = n.ravel()\nn[0, 0] = 1\nreturn v": "may share its elements",
    "n = G * 1\nv = n.ravel()\nn += 1\nreturn v[0]": "may share its elements",
    "u = a * 1\nv = u\nfor j in range(i):\n    v[0] += 1\n    v = v * 2\nreturn u": "may share its elements",
    "u = v = a * 1\nfor j in range(i):\n    v += u\n    v = v * 2\nreturn v": "may share its elements",
    "v = k * 1\nv += 0.5\nreturn v": "cannot store its float32 result in an array of int32",
    "return a + np.zeros(4)": r"broadcast together with shapes \(3,\) \(4,\)",
    "v = a * 1\nv[:] = m\nreturn v": "could not broadcast an array of shape",
    "return W @ np.ones(2)": "do not fit a matrix product",
    "return np.array([a * 1, [1, 2]])": "cannot be the rows of one array",
    "return 1 if a > b else 0": r"use \.any\(\) or \.all\(\)",
    "return a[a > 0]": "known when the kernel is compiled",
    "return m[0, a > 0].sum()": "must be the only index",
    "return a[b]": "must hold ints",
    "return m.sum(axis=2)": "axis 2 is out of bounds",
    "return m.reshape(2, 4)": "cannot reshape",
    "return row[:i]": "known when the kernel is compiled",
    "return np.zeros(())": "no axes",
    "return np.linalg.inv(G[:5, :5])": "up to 4 x 4",
    "return np.linalg.norm(m, 2)": "Frobenius",
    "return np.linalg.eig(m)": "has no np.linalg.eig",
    "return np.add(a, b, out=a)": "no parameter 'out'",
    "return np.zeros((37, 41))": "may return only 1 to 1,024",
    "v = a * 1\nfor j in range(i):\n    v = np.append(v, j)\nreturn v[0]": r"shape \(3,\) on one path",
    "v = 1.0\nfor j in range(i):\n    v = v * a\nreturn v": "a float on one path and a 1-D array",
}


@pytest.mark.parametrize("body", REFUSED)
def test_refused(body):
    with pytest.raises(gk.CompileError, match=REFUSED[body]):
        make(body).reference(*ARGUMENTS.values(), shape=THREADS)


@pytest.mark.parametrize(
    ("body", "error", "where"),
    [
        ("return (a * 2)[i]", IndexError, 3),
        ("return a[k * 0 + i]", IndexError, 3),
        ("return (G[i + 6 : i + 9, :3] * W).sum()", ValueError, 3),
        ("return np.sort(G[i + 7 : i + 10, 0])", IndexError, 2),
        ("return row[i:2].max()", ValueError, 2),
        ("return (row + G[0]).sum()", ValueError, 0),
        ("return np.linalg.inv([[1.0, 2.0], [2.0, i]])", ValueError, 4),
    ],
)
def test_faults(body, error, where):
    with pytest.raises(error) as caught:
        make(body).reference(*ARGUMENTS.values(), shape=THREADS)
    assert caught.value.thread == (where,) and caught.value.lineno == PRELUDE.count("\n") + 1


def test_a_reduction_is_one_loop_and_one_translation_for_any_length():
    kernel = gk.kernel(lambda a, b: ((a[thread.y] - b[thread.x]) ** 2).sum())
    found = {specialise(kernel, (np.ones((2, n)), np.ones((3, n))), (2, 3))[1] for n in (1, 3, 100_003)}
    statements = list(walk.statements(found.pop().body))
    assert not found and len(statements) < 20 and sum(isinstance(s, ir.For) for s in statements) == 1


def loop_depth(body):
    inner = [isinstance(s, ir.For) + loop_depth(child) for s in body for child in walk.children(s)]
    return max(inner, default=0)


@pytest.mark.parametrize(
    "body", ["keep = row > 0\nreturn (row[keep] * L[0][keep]).max()", "return abs(A - A.mean(0)).sum()"]
)
def test_no_element_takes_a_loop_of_its_own(body):
    assert loop_depth(specialise(make(body), tuple(ARGUMENTS.values()), THREADS)[1].body) == 1


def test_each_length_gets_its_own_translation_and_a_length_of_one_stretches():
    doubled = gk.kernel(lambda a: a[thread.x] * 2)
    product = gk.kernel(lambda a, b: (a[thread.x] * b[thread.x]).sum())
    for n, other in ((3, 3), (5, 1), (1, 7), (3, 3), (1, 1), (7, 1)):
        a, b = quarters(2, n), quarters(2, other, seed=1)
        assert np.array_equal(doubled.reference(a, shape=2), a * 2)
        assert np.array_equal(product.reference(a, b, shape=2), (a * b).sum(1))
    assert len({specialise(doubled, (np.ones((rows, 3)),), 2)[1] for rows in (2, 11)}) == 1


@pytest.mark.parametrize("size", [3, 1031])
def test_a_change_to_a_captured_array_is_noticed(size):
    table = np.arange(size, dtype=np.float64)
    kernel = gk.kernel(lambda: table[thread.x] + table[-1])
    for change in (lambda: None, lambda: table.put(1, 7), lambda: table.put(-1, -2)):
        change()
        assert np.array_equal(kernel.reference(shape=3), table[:3] + table[-1])
