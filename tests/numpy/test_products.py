"""Products of vectors, matrices and tensors."""

import pytest
from support.spellings import agrees, fails_alike, lines

import glkernel.numpy as xp


@lines("""
    m @ n, m.T @ w, w @ m, v @ v, t @ n, sq @ t, none @ n.T, none.T @ none
    km @ k, u8 @ u8.T, mask[0] @ mask[1], u8[0] @ u8[1], k @ k
    np.dot(u8, 2), u8[:, :2] @ [3, 4], u8[0, :2] * [3, 4], np.convolve(u8[0], [1, 2])  # numpy 2.0
    z @ n, half @ half.T, half[0] @ half[1], i64 @ i64
    sq @= sq; np.matmul(m, v, out=w); sq, w  # numpy 1.25
    np.dot(t, n), m.dot(v), np.dot(w, t), np.dot(2, v), np.dot(n.T[:, :5], t), np.dot([1, 2], [3, 4])
    np.inner(t, m), np.inner(v, v), np.vdot(z, z * 1j), np.vdot(m, m.T), np.outer(m, w)
    np.tensordot(t, m), np.tensordot(t, n, ([2, 0], [0, 1])), np.tensordot(v, w, 0)
    np.tensordot(t, w, (1, 0))
    np.vecdot(z, v), np.vecdot(t, w[:, None], axis=-2), np.matvec(t, v), np.vecmat(z, n)  # numpy 2.2
    np.kron(n, u8), np.kron(w, n), np.cross(n, w[:3]), np.cross(t, t[::-1, :1], axis=0)
    np.einsum("ij,jk", m, n), np.einsum("ij,kj->ki", m, t[0]), np.einsum("bij,bkj->bik", t, t)
    np.einsum("ii", sq), np.einsum("ii->i", sq), np.einsum("i...j->j...", t), np.einsum("ba", km)
    np.einsum("...j,...j", t, m), np.einsum("i,j", k, k), np.einsum("ij,ij->", u8, u8), np.einsum("ij->j", km)
    np.einsum("ij,jk,kl->il", sq, m, n), np.einsum("ij,ij->i", m, v[None]), np.einsum(t, [0, 1, 2], v, [2])
    np.einsum("ii->i", sq)[:] = 3; np.einsum("ij,jk->ik", m, m.T)[0] = 1; sq, m
""")
def test_results_are_numpys(default_device, line):
    agrees(line)


@lines("""
    m @ m
    v @ w
    v @ 2
    t @ t[:2].swapaxes(1, 2)
    np.dot(m, w)
    np.tensordot(t, m, 1)
    np.vecdot(m, v[:1])  # numpy 2.0
    np.cross(v, v)
    np.einsum("ij,jk", m, m)
    np.einsum("ii", m)
    np.einsum("i", m)
    np.einsum("ij->k", m)
    np.einsum("...j->j", m)
    np.einsum("ij,j", m)
    m @= n; m  # numpy 1.25
""")
def test_errors_are_numpys(default_device, line):
    fails_alike(line)


@pytest.mark.parametrize("profile", ["webgl1", "minimal"])
def test_int32_products_are_exact_or_raise(open_device, profile):
    large = xp.asarray([[40_001, 3], [5, 40_003]], device=open_device(profile))
    assert (large @ large).tolist() == (large.numpy() @ large.numpy()).tolist()
    for factor in (large, large[0]):
        with pytest.raises(OverflowError):
            xp.matmul(factor * 2, factor)
