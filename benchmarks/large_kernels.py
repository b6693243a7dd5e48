"""Kernels that are hard on a driver's compiler. A case is a kernel, its input, a shape and the result."""

import hashlib
import math
import zlib

import numpy as np

import glkernel as gk
from glkernel import thread

THREADS = 1021


def signed(word):
    return word - 2**32 if word >= 2**31 else word


def generated(lines, values):
    """A kernel of these lines, which also run in CPython for the expected result."""
    helper, scope = "\n    ".join(["def work(x):", *lines]), {"math": math}
    exec(helper, scope)
    kernel = gk.from_source(f"{helper}\ndef kernel(a):\n    return work(a[thread.x])")
    return kernel, values, len(values), np.array([scope["work"](value) for value in values])


def maths_calls(forms, count):
    """`forms` are expressions in `t`, which lies between 0 and 1."""
    lines = ["total = 0.0"]
    for i in range(count):
        lines += [f"t = x * {0.3 + 0.6 * i / count} + 0.05", f"total += {forms[i % len(forms)]}"]
    return generated([*lines, "return total"], np.random.default_rng(0).random(THREADS, np.float32))


def bit_operations(form, count):
    """`form` is a statement with five operators, in `x`, `y` and a shift count `n`."""
    lines = [f"x, y = y, {form.format(n=1 + 7 * i % 30)}" for i in range(count // 5)]
    values = np.random.default_rng(0).integers(0, 2**31, THREADS, np.int32)
    return generated(["y = x // 3", *lines, "return y"], values)


@gk.kernel
def fourier(times):
    t, total = times[thread.x], 0.0
    for n in range(1, 13):
        total += math.sin(n * t) / n + math.cos(n * t) / n**2
    return total


def fourier_case():
    times, n = np.linspace(0, 10, THREADS, dtype=np.float32), np.arange(1, 13)[:, None]
    return fourier, times, THREADS, (np.sin(n * times) / n + np.cos(n * times) / n**2).sum(axis=0)


@gk.kernel
def crc32(messages):
    crc = -1
    for i in range(16):
        crc ^= messages[thread.x, i]
        for _ in range(8):
            crc = ((crc >> 1) & 0x7FFFFFFF) ^ (signed(0xEDB88320) & -(crc & 1))
    return ~crc


def crc32_case():
    messages = np.random.default_rng(0).integers(0, 256, (THREADS, 16), np.uint8)
    return crc32, messages, THREADS, np.array([signed(zlib.crc32(row)) for row in messages])


PRIMES = [n for n in range(2, 312) if all(n % d for d in range(2, n))]
INITIAL = [signed(int(p**0.5 % 1 * 2**32)) for p in PRIMES[:8]]
ROUND_CONSTANTS = [signed(int(p ** (1 / 3) % 1 * 2**32)) for p in PRIMES]


def shift(x, n):
    return (x >> n) & ((1 << (32 - n)) - 1)


def rotate(x, n):
    return shift(x, n) | (x << (32 - n))


@gk.kernel
def sha256(blocks):
    w = [blocks[thread.x, i] for i in range(16)]
    for i in range(16, 64):
        s0 = rotate(w[i - 15], 7) ^ rotate(w[i - 15], 18) ^ shift(w[i - 15], 3)
        s1 = rotate(w[i - 2], 17) ^ rotate(w[i - 2], 19) ^ shift(w[i - 2], 10)
        w.append(w[i - 16] + s0 + w[i - 7] + s1)
    a, b, c, d, e, f, g, h = INITIAL
    for i in range(64):
        first = h + (rotate(e, 6) ^ rotate(e, 11) ^ rotate(e, 25)) + ((e & f) ^ (~e & g))
        first += ROUND_CONSTANTS[i] + w[i]
        second = (rotate(a, 2) ^ rotate(a, 13) ^ rotate(a, 22)) + ((a & b) ^ (a & c) ^ (b & c))
        a, b, c, d, e, f, g, h = first + second, a, b, c, d + first, e, f, g
    return [start + word for start, word in zip(INITIAL, (a, b, c, d, e, f, g, h), strict=True)]


def sha256_case(count=THREADS):
    blocks = np.random.default_rng(0).integers(0, 256, (count, 64), np.uint8)
    blocks[:, 55], blocks[:, 56:] = 0x80, list((55 * 8).to_bytes(8, "big"))
    digests = b"".join(hashlib.sha256(row[:55]).digest() for row in blocks)
    words = np.frombuffer(digests, ">i4").astype(np.int32).reshape(count, 8)
    return sha256, blocks.view(">i4").astype(np.int32), count, words


@gk.kernel
def median(image):
    y, x = thread.index
    return sorted([image[y + dy, x + dx] for dy in range(15) for dx in range(15)])[112]


def median_case():
    image = np.random.default_rng(0).random((45, 51), np.float32)
    expected = np.median(np.lib.stride_tricks.sliding_window_view(image, (15, 15)), axis=(2, 3))
    return median, image, expected.shape, expected
