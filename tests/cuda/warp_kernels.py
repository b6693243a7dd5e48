"""Kernels whose threads work together. Each case returns its result and numpy's.

`features_against_numba.py` runs this file on a GPU too, so every mask names just the lanes that arrive, and
every grid that is synchronised is small enough to be resident.
"""

import numpy as np

from glkernel import cuda

FULL = 0xFFFFFFFF
CASES = {}


def case(function):
    CASES[function.__name__] = function
    return function


def data(count, dtype, high=100):
    return np.random.default_rng(count).integers(-high, high, count).astype(dtype)


def bits(flags):
    """For each row of up to 32 flags, an int32."""
    return (flags << np.arange(flags.shape[-1])).sum(axis=-1).astype(np.int32)


def per_warp(function, values, block):
    """`function` of each warp's values, joined."""
    starts = [start + lane for start in range(0, len(values), block) for lane in range(0, block, 32)]
    return np.concatenate([function(part) for part in np.split(values, starts[1:])])


@cuda.jit
def shuffles_kernel(a, lanes, out):
    i = cuda.grid(1)
    out[0, i] = cuda.shfl_sync(FULL, a[i], lanes[i])
    out[1, i] = cuda.shfl_up_sync(FULL, a[i], 3)
    out[2, i] = cuda.shfl_down_sync(FULL, a[i], lanes[i])
    out[3, i] = cuda.shfl_xor_sync(-1, a[i], 21)


def shuffles(dtype, scale):
    a, lanes, out = data(192, dtype) * dtype(scale), data(192, np.int32), np.zeros((4, 192), dtype)
    shuffles_kernel[3, 64](a, lanes, out)
    lane, five = np.arange(192) % 32, lanes & 31
    sources = [
        five,
        np.where(lane < 3, lane, lane - 3),
        np.where(lane + five > 31, lane, lane + five),
        lane ^ 21,
    ]
    return out, a[np.arange(192) - lane + sources]


for _dtype, _scale in ((np.int32, 1), (np.int64, 2**40 + 1), (np.float32, 0.1), (np.float64, 2**35 + 0.5)):
    CASES[f"shuffles_{_dtype.__name__}"] = lambda dtype=_dtype, scale=_scale: shuffles(dtype, scale)


@cuda.jit(device=True)
def warp_sum(value):
    offset = cuda.warpsize // 2
    while offset > 0:
        value += cuda.shfl_down_sync(FULL, value, offset)
        offset //= 2
    return value


@case
def block_sum():
    @cuda.jit
    def kernel(a, totals):
        partial = cuda.shared.array(32, np.float32)
        i, warp = cuda.grid(1), cuda.threadIdx.x // 32
        value = warp_sum(a[i] if i < a.size else np.float32(0))
        if cuda.laneid == 0:
            partial[warp] = value
        cuda.syncthreads()
        if warp == 0:
            value = warp_sum(partial[cuda.laneid] if cuda.laneid < cuda.blockDim.x // 32 else np.float32(0))
            if cuda.laneid == 0:
                totals[cuda.blockIdx.x] = value

    a, totals = data(2111, np.float32), np.zeros(22, np.float32)
    kernel[22, 96](a, totals)
    return totals, np.add.reduceat(a, range(0, 2111, 96))


@case
def scan_in_partial_warps():
    @cuda.jit
    def kernel(a):
        i = cuda.grid(1)
        mask, value = FULL if cuda.threadIdx.x < 32 else 0x7FF, a[i]
        for step in range(5):
            below = cuda.shfl_up_sync(mask, value, 1 << step)
            if cuda.laneid >= 1 << step:
                value += below
        a[i] = value

    a = data(129, np.int64)
    expected = per_warp(np.cumsum, a, 43)
    kernel[3, 43](a)
    return a, expected


@case
def maximum_that_drops_absent_lanes():
    @cuda.jit(device=True)
    def larger(a, b):
        if a > b:
            return a
        return b

    @cuda.jit
    def kernel(a, out):
        value = a[cuda.grid(1)]
        for offset in (8, 4, 2, 1):
            value = larger(value, cuda.shfl_down_sync(0xFFFF, value, offset))
        if cuda.threadIdx.x == 0:
            out[cuda.blockIdx.x] = value

    a, out = data(80, np.float32), np.zeros(5, np.float32)
    kernel[5, 16](a, out)
    return out, a.reshape(5, 16).max(axis=1)


@case
def lanes_of_a_3d_block():
    @cuda.jit
    def kernel(out):
        x, y, z = cuda.grid(3)
        mask = cuda.activemask()
        out[0, z, y, x], out[1, z, y, x], out[2, z, y, x] = cuda.laneid, cuda.lanemask_lt(), mask
        out[3, z, y, x] = cuda.shfl_sync(mask, x + 10 * y + 100 * z, 2)

    out = np.zeros((4, 3, 3, 5), np.int64)
    kernel[1, (5, 3, 3)](out)
    lane, first = np.arange(45) % 32, np.arange(45) < 32
    expected = [lane, (1 << lane) - 1, np.where(first, FULL, 2**13 - 1), np.where(first, 2, 204)]
    return out.reshape(4, 45), np.array(expected)


@case
def votes():
    @cuda.jit
    def kernel(a, out):
        i = cuda.grid(1)
        mask = 0x0000FFFF if cuda.laneid < 16 else 0xFFFF0000
        out[0, i] = cuda.ballot_sync(FULL, a[i] > 0)
        out[1, i] = cuda.all_sync(mask, a[i] > 0)
        out[2, i] = cuda.any_sync(mask, a[i] > 0)
        out[3, i] = cuda.eq_sync(mask, a[i] > 0)

    a, out = data(128, np.int32), np.zeros((4, 128), np.int64)
    a[16:32], a[64:80], a[63] = 1, 0, 1
    kernel[2, 64](a, out)
    every, some = (np.repeat(test(a.reshape(8, 16) > 0, axis=1), 16) for test in (np.all, np.any))
    return out, np.array([np.repeat(bits(a.reshape(4, 32) > 0), 32), every, some, every | ~some])


@cuda.jit
def matches_kernel(a, out):
    i = cuda.grid(1)
    out[0, i] = cuda.match_any_sync(FULL, a[i])
    out[1, i], out[2, i] = cuda.match_all_sync(FULL, a[i])


def matches(values):
    a, out = values[data(64, int) % 4], np.zeros((3, 64), np.int64)
    a[32:] = values[3]
    matches_kernel[1, 64](a, out)
    rows = a.view(f"i{a.itemsize}").reshape(2, 32)
    same = bits(rows[:, :, None] == rows[:, None]).ravel()
    return out, np.array([same, np.repeat([0, -1], 32), np.repeat([0, 1], 32)])


CASES["matches_int64"] = lambda: matches(np.array([1, 2**32 + 1, -1, 7]))
CASES["matches_float32"] = lambda: matches(np.array([0.0, -0.0, 0.1, np.nan], np.float32))


@case
def aggregated_atomics():
    @cuda.jit
    def kernel(a, count, kept):
        i = cuda.grid(1)
        keeps = i < a.size and a[i] > 0
        mask = cuda.ballot_sync(FULL, keeps)
        if keeps:
            leader, first = cuda.ffs(mask) - 1, 0
            if cuda.laneid == leader:
                first = cuda.atomic.add(count, 0, cuda.popc(mask))
            first = cuda.shfl_sync(mask, first, leader)
            kept[first + cuda.popc(mask & cuda.lanemask_lt())] = a[i]

    a, count = data(211, np.int32), np.zeros(1, np.int32)
    kept = np.zeros(np.count_nonzero(a > 0), np.int32)
    kernel[4, 64](a, count, kept)
    return np.append(np.sort(kept), count), np.append(np.sort(a[a > 0]), len(kept))


@case
def lanes_that_leave_a_loop_in_turn():
    @cuda.jit
    def kernel(rounds, out):
        i, total, k = cuda.grid(1), 0, 0
        mask = cuda.ballot_sync(FULL, k < rounds[i])
        while k < rounds[i]:
            total += cuda.popc(mask)
            k += 1
            mask = cuda.ballot_sync(mask, k < rounds[i])
        out[i] = total

    rounds, out = data(64, np.int32) % 5, np.zeros(64, np.int64)
    kernel[1, 64](rounds, out)
    return out, per_warp(lambda r: np.minimum.outer(r, r).sum(axis=1), rounds, 64)


def rotate(a, ordered):
    staged = cuda.shared.array(64, np.int32)
    t = cuda.threadIdx.x
    staged[t] = a[t]
    if ordered:
        cuda.syncwarp()
    a[t] = staged[t // 32 * 32 + (t + 1) % 32]


@case
def syncwarp(**options):
    a = data(64, np.int32)
    expected = per_warp(lambda part: np.roll(part, -1), a, 64)
    cuda.jit(**options)(rotate)[1, 64](a, True)
    return a, expected


def sweep(rows, ordered):
    column, grid = cuda.grid(1), cuda.cg.this_grid()
    for row in range(1, rows.shape[0]):
        rows[row, column] = rows[row - 1, rows.shape[1] - 1 - column] * 2 + column
        if ordered:
            grid.sync()


@case
def grid_sync(**options):
    rows = np.zeros((7, 111), np.int32)
    rows[0] = data(111, np.int32)
    expected = rows.copy()
    for row in range(1, 7):
        expected[row] = expected[row - 1, ::-1] * 2 + np.arange(111)
    kernel = cuda.jit("void(int32[:, ::1], boolean)", **options)(sweep)
    for overload in kernel.overloads.values():  # The simulator has none.
        assert overload.max_cooperative_grid_blocks(37) >= 3
    kernel[3, 37](rows, True)
    return rows, expected


@case
def buffers_swapped_between_grid_syncs():
    @cuda.jit
    def kernel(old, new, steps):
        i, grid = cuda.grid(1), cuda.cg.this_grid()
        for _ in range(steps):
            new[i] = old[i - 1] + old[(i + 1) % len(old)]
            grid.sync()
            old, new = new, old

    old, new = data(111, np.int32), np.zeros(111, np.int32)
    states = [old.copy()]
    for _ in range(5):
        states.append(np.roll(states[-1], 1) + np.roll(states[-1], -1))
    kernel[3, 37](old, new, 5)
    return np.array([old, new]), np.array(states[-2:])
