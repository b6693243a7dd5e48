"""CUDA kernels that suit a fragment shader badly: threads that read back their stores, and locks."""

from functools import partial

import numpy as np
from cuda_programs import BLOCK, LAST, Job, floats, line, rng, thomas_job
from scipy import signal

from glkernel import cuda


def first_thread_sums(values, sums):
    staged = cuda.shared.array(BLOCK, np.float32)
    staged[cuda.threadIdx.x] = values[cuda.grid(1)]
    cuda.syncthreads()
    if cuda.threadIdx.x == 0:
        for i in range(1, BLOCK):
            staged[0] += staged[i]
        sums[cuda.blockIdx.x] = staged[0]


def smooth(a):
    row = cuda.grid(1)
    for i in range(1, a.shape[1]):
        a[row, i] += 0.5 * a[row, i - 1]


def wavefront(x, y, table):
    i = cuda.threadIdx.x + 1
    for diagonal in range(2, x.size + y.size + 1):
        j = diagonal - i
        if 1 <= j <= y.size:
            table[i, j] = max(table[i - 1, j - 1] + (x[i - 1] == y[j - 1]), table[i - 1, j], table[i, j - 1])
        cuda.syncthreads()


def own_table(x, y, tables):
    t = cuda.grid(1)
    for i in range(1, tables.shape[1]):
        for j in range(1, tables.shape[2]):
            matched = tables[t, i - 1, j - 1] + (x[t, i - 1] == y[t, j - 1])
            tables[t, i, j] = max(matched, tables[t, i - 1, j], tables[t, i, j - 1])


def insertion_sort(a):
    row = cuda.grid(1)
    for i in range(1, a.shape[1]):
        value, j = a[row, i], i
        while j > 0 and a[row, j - 1] > value:
            a[row, j] = a[row, j - 1]
            j -= 1
        a[row, j] = value


def count(values, counts):
    for i in range(values.size):
        counts[values[i]] += 1


def locked_sum(lock, total):
    while cuda.atomic.cas(lock, 0, 0, 1) != 0:
        pass
    total[0] += cuda.grid(1)
    cuda.threadfence()
    cuda.atomic.exch(lock, 0, 0)


def common_lengths(x, y):
    """The table of longest common subsequences, along the last axes."""
    rows = [np.zeros((*y.shape[:-1], y.shape[-1] + 1), np.int32)]
    for i in range(x.shape[-1]):
        row = rows[-1].copy()
        row[..., 1:] = np.maximum(row[..., 1:], row[..., :-1] + (x[..., i, None] == y))
        rows.append(np.maximum.accumulate(row, axis=-1))
    return np.stack(rows, axis=-2)


def first_thread_job(threads):
    sums = (values := floats(threads)).reshape(-1, BLOCK).sum(axis=1)
    return Job(first_thread_sums, line(threads), [values, np.zeros_like(sums)], sums)


def smooth_job(rows, columns):
    return Job(smooth, (1, rows), [a := floats(rows, columns)], signal.lfilter([1], [1, -0.5], a), LAST)


def wavefront_job(length):
    table = common_lengths(*(letters := rng.integers(0, 4, (2, length), np.int32)))
    return Job(wavefront, (1, length), [*letters, np.zeros_like(table)], table)


def table_job(threads, length):
    tables = common_lengths(*(letters := rng.integers(0, 4, (2, threads, length), np.int32)))
    return Job(own_table, (1, threads), [*letters, np.zeros_like(tables)], tables)


def insertion_job(rows, columns):
    return Job(insertion_sort, (1, rows), [a := floats(rows, columns)], np.sort(a), LAST)


def count_job(length):
    values = rng.integers(0, 1000, length, np.int32)
    return Job(count, (1, 1), [values, np.zeros(1000, np.int32)], np.bincount(values, minlength=1000), LAST)


def lock_job(threads):
    total = np.arange(threads).sum(keepdims=True)
    return Job(locked_sum, line(threads), [*np.zeros((2, 1), np.int32)], total, LAST)


#: Both sides run these at the same size.
CLIFFS = {
    "`s[0] += s[i]` by thread 0; 4 blocks of 256": partial(first_thread_job, 1024),
    "`a[row, i] += 0.5 * a[row, i - 1]`; 256 rows of 4,096": partial(smooth_job, 256, 4096),
    "the same; one thread, 100,000 columns": partial(smooth_job, 1, 100_000),
    "tridiagonal solve; one thread, 10,000 unknowns": partial(thomas_job, 1, 10_000),
    "wavefront alignment, 128 × 128": partial(wavefront_job, 128),
    "an alignment of 64 × 64 in each of 64 threads": partial(table_job, 64, 64),
    "the same; one thread": partial(table_job, 1, 64),
    "insertion sort; 256 rows of 64": partial(insertion_job, 256, 64),
    "the same; one thread, 200 values": partial(insertion_job, 1, 200),
    "`counts[values[i]] += 1`; one thread, 10,000 values": partial(count_job, 10_000),
    "one lock for 1,024 threads": partial(lock_job, 1024),
}
