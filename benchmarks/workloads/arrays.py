"""Whole-array arithmetic, linear algebra and indexing."""

import math

import numpy as np
from handwritten import Handwritten
from numba import prange

import glkernel as gk
from glkernel import ops, thread

from .definition import COMPUTE, OTHER, Job, f32, floats, inline, integers, jit, workload


def elementwise(name, n, formula, *scalars):
    a, b = floats(2, n * n * 4)
    return Job(
        f"{a.size:,}", (*scalars, a, b), a.shape, a.size, formula, lambda _: Handwritten(name, n, n, a=a, b=b)
    )


@gk.kernel
def saxpy(alpha, a, b):
    return alpha * a[thread.x] + b[thread.x]


@jit
def saxpy_numba(out, alpha, a, b):
    for i in prange(len(a)):
        out[i] = f32(alpha) * a[i] + b[i]


@workload(OTHER, saxpy, saxpy_numba, (2048, 2047), test=13)
def saxpy_job(n):
    return elementwise("saxpy", n, lambda alpha, a, b: alpha * a + b, 2.0)


@gk.kernel
def chain(a, b):
    p, q = a[thread.x], b[thread.x]
    return math.sin(p) * math.exp(-q * q) + math.sqrt(p * p + q * q) * math.log(p + 1.0)


@jit
def chain_numba(out, a, b):
    for i in prange(len(a)):
        p, q = a[i], b[i]
        out[i] = math.sin(p) * math.exp(-q * q) + math.sqrt(p * p + q * q) * math.log(p + f32(1))


@workload(COMPUTE, chain, chain_numba, (1024, 1021), gpu=(2048, 2047), test=13)
def chain_job(n):
    return elementwise(
        "chain", n, lambda p, q: np.sin(p) * np.exp(-q * q) + np.sqrt(p * p + q * q) * np.log(p + 1)
    )


@gk.kernel
def matmul(a, b):
    total = 0.0
    for k in range(a.shape[1]):
        total += a[thread.y, k] * b[k, thread.x]
    return total


@jit
def matmul_numba(out, a, b):
    for y in prange(a.shape[0]):
        row = out[y]
        row[:] = 0
        for k in range(a.shape[1]):
            factor = a[y, k]
            for x in range(b.shape[1]):
                row[x] += factor * b[k, x]


@workload(COMPUTE, matmul, matmul_numba, (512, 509), gpu=(1024, 1021), test=48)
def matmul_job(n):
    a, b = floats(2, n, n)

    def shader(rows):
        return Handwritten("matmul", n // 4, n // rows, rows, a=a, b=b)

    return Job(f"{n}²", (a, b), (n, n), n**3, np.matmul, shader)


@gk.kernel
def gather(table, index):
    return table[index[thread.x]]


@jit
def gather_numba(out, table, index):
    for i in prange(len(index)):
        out[i] = table[index[i]]


@workload(OTHER, gather, gather_numba, (1 << 22, 4_190_209), test=1021)
def gather_job(n):
    return Job(f"{n:,}", (floats(n), integers(n, n)), (n,), n, np.take)


@jit
def total_numba(_, values):
    return values.sum()


@workload(OTHER, ops.sum, total_numba, (1 << 24, 16_760_833), test=1021, name="total")
def total_job(n):
    return Job(f"{n:,}", (floats(n),), None, n, np.sum)


@inline
def part(array, index, parts):
    return array[len(array) * index // parts : len(array) * (index + 1) // parts]


@jit
def compaction_numba(out, keep, values):
    parts = 64
    counts = np.zeros(parts + 1, np.int64)
    for p in prange(parts):
        counts[p + 1] = np.count_nonzero(part(keep, np.int64(p), parts))
    starts = np.cumsum(counts)
    for p in prange(parts):
        flags, source = part(keep, np.int64(p), parts), part(values, np.int64(p), parts)
        i, at, end = 0, starts[p], starts[p + 1]
        while at < end:  # with no branch on the flag, which would be mispredicted
            out[at] = source[i]
            at += flags[i]
            i += 1


@workload(OTHER, ops.compress, compaction_numba, (1 << 22, 4_190_209), test=1021, name="compaction")
def compaction_job(n):
    values = floats(n)
    return Job(f"{n:,}", (values > 0.5, values), None, n, np.compress)
