"""Integers are exact, with Python's signs. Float integers are exact to 2**24 and raise beyond."""

import numpy as np
import pytest
from support.oracle import assert_like_python, assert_same, in_python, integers

import glkernel as gk
from glkernel import thread


def largest(device):
    return 2**31 - 1 if device.integers == "int" else 2**24


def awkward(top):
    """Values of either sign up to `top`, crowded around powers of two."""
    near = [2**bit + step for bit in (0, 1, 3, 8, 12, 15, 16, 23, 24, 30, 31) for step in (-1, 0, 1)]
    sizes = [n for n in (*near, 7, 33, 41, 91, 1000, 46341, 5_386_999, 10_773_999, 12_568_701) if n <= top]
    return np.int32(sorted({*sizes, *(-n for n in sizes), -top - (top > 2**24)}))


def exact_or_refused(device, call, expected):
    """With float integers, a value beyond 2**24 must raise."""
    if device.integers == "int":
        assert_same(call(), expected)
    else:
        with pytest.raises(OverflowError) as caught:
            call()
        assert isinstance(caught.value, gk.KernelError)


def test_ints_pass_through_arrays_and_uniforms_unchanged(any_device):
    @gk.kernel
    def choose(q, n):
        return q[thread.x] if thread.y else n

    q = awkward(largest(any_device))
    for n in (q[0], q[-1], q[-2], -1):
        assert_same(choose(q, n, shape=(2, len(q))), [[n] * len(q), q])


def test_division_and_remainder(any_device):
    @gk.kernel
    def divide(top, bottom):
        return top[thread.y] // bottom[thread.x], top[thread.y] % bottom[thread.x]

    limit = largest(any_device)
    top = np.r_[awkward(limit), integers(101, low=-limit, high=limit)]
    bottom = top[top != 0]
    with np.errstate(over="ignore"):
        expected = np.divmod(top[:, None], bottom)
    assert_same(divide(top, bottom, shape=(len(top), len(bottom))), expected)


def test_division_by_literals(any_device):
    """Drivers turn these into multiplications, and `floor(41 / 41)` into 0."""

    @gk.kernel
    def divide(q):
        k = q[thread.x]
        return [k // 2, k % 2, k // 41, k % 41, k // -33, k % -33, k // 1000, k % 1000, k % 8, k // 65536]

    limit = largest(any_device)
    q = np.r_[
        awkward(limit), np.arange(-200, 200) * 41, integers(999, low=-limit, high=limit) // 33 * 33 + 33
    ]
    q = q[abs(q) <= limit]
    expected = [*divmod(q, 2), *divmod(q, 41), *divmod(q, -33), *divmod(q, 1000), q % 8, q // 65536]
    assert_same(divide(q, shape=len(q)), np.transpose(expected))


def test_exact_multiples_leave_no_remainder(device):
    @gk.kernel
    def multiples():
        d = thread.y + 1
        return (thread.x * d) // d == thread.x and (thread.x * d) % d == 0

    assert multiples(shape=(509, 521)).all()


def test_bit_operators(any_device):
    @gk.kernel
    def bits(q):
        a, b = q[thread.y], q[thread.x]
        return a & b, a | b, a ^ b

    q = awkward(largest(any_device))[1:-1]
    assert_same(bits(q, shape=(len(q), len(q))), (q[:, None] & q, q[:, None] | q, q[:, None] ^ q))


def test_bit_operators_with_literals(any_device):
    @gk.kernel
    def bits(q):
        k = q[thread.x]
        return [k & 1, k & 255, k & -8, k & 0x5A5A, k | 7, k ^ 0x1234, ~k, k >> 1, k >> 13, k >> 40, abs(k)]

    q = awkward(largest(any_device))[1:-1]
    expected = [q & 1, q & 255, q & -8, q & 0x5A5A, q | 7, q ^ 0x1234, ~q, q >> 1, q >> 13, q >> 31, abs(q)]
    assert_same(bits(q, shape=len(q)), np.transpose(expected))


def test_shifts(any_device):
    @gk.kernel
    def shift(q, small):
        return q[thread.y] >> thread.x, small[thread.y % len(small)] << thread.x % 20

    q, small, counts = awkward(largest(any_device)), np.int32([0, 1, -1, 5, -31, 32]), np.arange(70)
    left = np.resize(small, len(q))[:, None] << counts % 20
    assert_same(shift(q, small, shape=(len(q), 70)), (q[:, None] >> np.minimum(counts, 31), left))


def test_powers(any_device):
    @gk.kernel
    def power():
        base = thread.y - 7
        return [base**thread.x, base**3, 2 ** (thread.x * 3)]

    assert_like_python(power, shape=(15, 9))


def test_signs(any_device):
    @gk.kernel
    def signs(a, two, minus_one, n, seven):
        return [a // two, a % two, minus_one & 255, n % seven]

    assert_same(signs(-7, 2, -1, 91, 7, shape=1), [[-4, 1, 255, 0]])


def test_overflow_wraps_or_raises(any_device):
    @gk.kernel
    def grow(q):
        a, b = q[thread.y], q[thread.x]
        return [a + b, a - b, a * b, -a, a << (b & 63), a ** (b & 7)]

    q = awkward(largest(any_device))
    a, b = np.broadcast_arrays(q[:, None], q)
    expected = np.stack(
        [a + b, a - b, a * b, -a, (a.astype(np.int64) << (b & 63)).astype(np.int32), a ** (b & 7)], -1
    )
    exact_or_refused(any_device, lambda: grow(q, shape=a.shape), expected)


def test_float_integers_reach_exactly_two_to_the_24(device):
    @gk.kernel
    def combine(q, n, multiply):
        return q[0] * n if multiply else q[0] + n

    def result(first, n, multiply):
        return combine(np.int32([first]), n, multiply, shape=1)

    for sign in (1, -1):
        assert_same(result(sign * (2**24 - 1), sign, False), [sign * 2**24])
        assert_same(result(sign * 4096, 4096, True), [sign * 2**24])
        # In float32, 2**24 + 1 rounds back to 2**24.
        exact_or_refused(device, lambda s=sign: result(s * 2**24, s, False), [sign * (2**24 + 1)])
        exact_or_refused(device, lambda s=sign: result(s * 24929, 673, True), [sign * (2**24 + 1)])
        exact_or_refused(device, lambda s=sign: result(s * (2**24 + 1), -s, False), [sign * 2**24])


def test_low_bits_are_not_lost(any_device):
    @gk.kernel
    def either(a, b):
        return a | b

    exact_or_refused(any_device, lambda: either(12568701, 771751936, shape=1), [784320637])


def test_sum_is_not_kept_as_a_float(any_device):
    @gk.kernel
    def total(n):
        result = 0
        for k in range(n):
            result += k
        return result

    assert_same(total(5000, shape=1), [12497500])
    exact_or_refused(any_device, lambda: total(10000, shape=1), [49995000])


def test_ints_do_not_have_sixteen_bits(any_device):
    @gk.kernel
    def successor(n):
        return n + thread.x

    assert_same(successor(100001, shape=2), [100001, 100002])


def test_conversions_between_int_and_float(any_device):
    """Mesa turns `float(int(x))` into a truncation, and an int past 2**24 must round to even."""

    @gk.kernel
    def convert(q, a):
        return float(q[thread.x]), int(a[thread.x]), float(int(a[thread.x] * 0.25)), round(a[thread.x] * 0.5)

    q = awkward(largest(any_device))
    a = np.clip(q, -(2**31), 2**31 - 128).astype(np.float32)
    expected = q.astype(np.float32), a.astype(np.int32), np.trunc(a / 4), np.rint(a / 2)
    assert_same(convert(q, a, shape=len(q)), expected)


def test_wide_integers_are_narrowed_or_refused(default_device):
    @gk.kernel
    def add(q, n):
        return q[thread.x] + n

    assert_same(add(np.int64([5, -(2**31)]), np.uint64(3), shape=2), [8, 3 - 2**31])
    for q, n in [(np.int64([2**31]), 0), (np.uint32([2**31]), 0), (np.int32([0]), -(2**31) - 1)]:
        with pytest.raises(OverflowError):
            add(q, n, shape=1)


@gk.kernel
def xorshift(seeds):
    s = seeds[thread.x]
    for _ in range(8):
        s ^= (s & 0x3FFFF) << 13
        s ^= s >> 17
        s ^= (s & 0x3FFFFFF) << 5
    return float(s & 0xFFFF)


def test_a_long_chain_of_bit_operations(device):
    seeds = np.append(integers(36, low=1, high=2**31 - 1), np.int32(1826701615))
    if device.integers == "float":
        with pytest.raises(OverflowError):
            xorshift(seeds, shape=37)
    else:
        assert_same(xorshift(seeds, shape=37), in_python(xorshift, seeds, shape=37))
