"""Bit operators as hashes and checksums use them. Without GLSL's own, they are bit-sliced."""

import binascii
import hashlib
import math
import zlib

import numpy as np
import pytest
from support.oracle import assert_same, in_python, integers

import glkernel as gk
from glkernel import thread


def signed(value):
    return (value + 2**31) % 2**32 - 2**31


@pytest.fixture(params=["webgl1", "webgl2", "browser-webgl1", "browser-webgl2"])
def wide_device(request, open_device):
    """One whose ints have 32 bits."""
    with open_device(request.param) as device:
        yield device


def words(device, count):
    top = 2**31 - 1 if device.integers == "int" else 2**24 - 1
    return np.r_[np.int32([0, 1, -1, top, -top - 1]), integers(count - 5, low=-top, high=top)]


def shift_right(x, count):
    return (x >> count) & ((1 << 32 - count) - 1)


def rotate_right(x, count):
    return shift_right(x, count) | (x << 32 - count)


MESSAGES = integers(37, 19, low=0, high=255).astype(np.uint8)
CRC32 = signed(0xEDB88320)


@gk.kernel
def crc32_by_mask(messages):
    crc = -1
    for byte in messages[thread.x]:
        crc ^= byte
        for _ in range(8):
            crc = shift_right(crc, 1) ^ (CRC32 & -(crc & 1))
    return ~crc


@gk.kernel
def crc32_by_branch(messages):
    crc = -1
    for i in range(19):
        crc ^= messages[thread.x, i]
        for _ in range(8):
            if crc & 1:
                crc = shift_right(crc, 1) ^ CRC32
            else:
                crc = shift_right(crc, 1)
    return ~crc


@pytest.mark.parametrize("kernel", [crc32_by_mask, crc32_by_branch])
def test_crc32(wide_device, kernel):
    assert_same(kernel(MESSAGES, shape=37), np.int32([signed(zlib.crc32(row)) for row in MESSAGES]))


def test_crc16_of_messages_of_unequal_length(any_device):
    @gk.kernel
    def crc16(messages):
        crc = 0
        for i in range(thread.x % 19):
            crc ^= messages[thread.x, i] << 8
            for _ in range(8):
                crc = (crc << 1 ^ 0x1021 if crc & 0x8000 else crc << 1) & 0xFFFF
        return crc

    expected = [binascii.crc_hqx(row[: n % 19], 0) for n, row in enumerate(MESSAGES)]
    assert_same(crc16(MESSAGES, shape=37), np.int32(expected))


PRIMES = [p for p in range(2, 312) if all(p % q for q in range(2, p))]
ROUNDS = tuple(signed(int(p ** (1 / 3) % 1 * 2**32)) for p in PRIMES)
START = tuple(signed(int(math.sqrt(p) % 1 * 2**32)) for p in PRIMES[:8])


@gk.kernel
def sha256(blocks):
    w = [0] * 64
    for i in range(16):
        w[i] = blocks[thread.x, i]
    for i in range(16, 64):
        s0 = rotate_right(w[i - 15], 7) ^ rotate_right(w[i - 15], 18) ^ shift_right(w[i - 15], 3)
        s1 = rotate_right(w[i - 2], 17) ^ rotate_right(w[i - 2], 19) ^ shift_right(w[i - 2], 10)
        w[i] = w[i - 16] + s0 + w[i - 7] + s1
    a, b, c, d, e, f, g, h = START
    for i in range(64):
        s1 = rotate_right(e, 6) ^ rotate_right(e, 11) ^ rotate_right(e, 25)
        t1 = h + s1 + ((e & f) ^ (~e & g)) + ROUNDS[i] + w[i]
        s0 = rotate_right(a, 2) ^ rotate_right(a, 13) ^ rotate_right(a, 22)
        t2 = s0 + ((a & b) ^ (a & c) ^ (b & c))
        h, g, f, e, d, c, b, a = g, f, e, d + t1, c, b, a, t1 + t2
    return a + START[0]


def test_sha256(wide_device):
    padding = b"\x80" + (19 * 8).to_bytes(44, "big")
    blocks = np.array([np.frombuffer(row.tobytes() + padding, ">i4") for row in MESSAGES], np.int32)
    expected = [int.from_bytes(hashlib.sha256(row).digest()[:4], "big", signed=True) for row in MESSAGES]
    assert_same(sha256(blocks, shape=37), np.int32(expected))


def test_counting_bits(wide_device):
    @gk.kernel
    def count(q):
        x = q[thread.x]
        cleared = 0
        while x:
            x &= x - 1
            cleared += 1
        x = q[thread.x]
        x -= (x >> 1) & 0x55555555
        x = (x & 0x33333333) + ((x >> 2) & 0x33333333)
        return cleared, (((x + (x >> 4)) & 0x0F0F0F0F) * 0x01010101) >> 24

    q = words(wide_device, 101)
    assert_same(count(q, shape=101), (np.int32([(n % 2**32).bit_count() for n in q.tolist()]),) * 2)


def test_morton_codes(wide_device):
    def spread(x):
        x = (x | x << 8) & 0x00FF00FF
        x = (x | x << 4) & 0x0F0F0F0F
        x = (x | x << 2) & 0x33333333
        return (x | x << 1) & 0x55555555

    @gk.kernel
    def morton():
        return spread(thread.x) | spread(thread.y) << 1

    y, x = np.indices((7, 2053), np.int32)
    expected = sum((x >> n & 1) << 2 * n | (y >> n & 1) << 2 * n + 1 for n in range(12))
    assert_same(morton(shape=(7, 2053)), expected)


@pytest.mark.parametrize("mask", [0x0FF0F0, 0x7FFFFF, 0x800001, 0x555555, -0x0FF0F1, -0x1000000, -2, -1])
def test_each_operator_with_a_mask(any_device, mask):
    @gk.kernel
    def masked(q):
        x = q[thread.x]
        return x & mask, x | mask, x ^ mask, (x ^ mask) >> 5

    q = words(any_device, 101)
    assert_same(masked(q, shape=101), (q & mask, q | mask, q ^ mask, (q ^ mask) >> 5))


def test_masks_of_a_variable_width(any_device):
    @gk.kernel
    def edit(q):
        x, bit = q[thread.x], 1 << thread.y
        return x & bit, x | bit, x ^ bit, x & ~bit, x & bit - 1

    q, count = words(any_device, 101), 35 if any_device.integers == "int" else 24
    bit = (1 << np.arange(count, dtype=np.int64)[:, None]).astype(np.int32)
    assert_same(edit(q, shape=(count, 101)), (q & bit, q | bit, q ^ bit, q & ~bit, q & bit - 1))


def test_setting_a_bit_that_a_negative_number_has_already(any_device):
    @gk.kernel
    def set_bit(q):
        return q[thread.x] | 1 << thread.y

    q = np.array([-1, -3, -12345, -777777, 1 - 2**24, -(2**24), 0], np.int32)
    assert_same(set_bit(q, shape=(25, 7)), q | 1 << np.arange(25, dtype=np.int32)[:, None])


def test_a_value_that_grows_in_a_loop_keeps_its_high_bits(any_device):
    @gk.kernel
    def grow(q, n):
        x = q[thread.x] & 7
        for _ in range(n):
            x ^= x << 1
        return x

    q = integers(37)
    assert_same(grow(q, 20, shape=37), in_python(grow, q, 20, shape=37))


def test_what_a_branch_knows_of_a_length_holds_only_there(any_device):
    @gk.kernel
    def mix(q):
        x, y = q[thread.x], q[thread.x - 1]
        inside = x ^ y if 0 <= x < 16 else 0
        return inside, x & 0x55 ^ y

    q = integers(101, low=-40, high=90)
    assert_same(mix(q, shape=101), in_python(mix, q, shape=101))


def test_a_bit_that_meets_its_own_condition(any_device):
    @gk.kernel
    def redundant(q):
        x = q[thread.x]
        odd, negative = 1 if x & 1 else 0, int(x < 0)
        return x & odd | odd, x >> 31 & negative | negative, (odd & x) ^ (x >> 1 & x & 1)

    q = integers(37, low=-40, high=90)
    assert_same(redundant(q, shape=37), in_python(redundant, q, shape=37))


def test_a_loop_that_is_large_once_sliced_stays_a_loop():
    with gk.Device("webgl1") as device:
        source = sha256.explain(np.zeros((37, 16), np.int32), shape=37).stages["glsl"]
    device.close()
    assert len(source) < 150_000
