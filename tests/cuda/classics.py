"""Classic CUDA kernels. With the import of `cuda` changed to numba's, this file runs there as it is.

Each case takes a random generator and `small`, which picks sizes that numba's simulator can manage.
It returns what the kernel gave and what numpy gives.
"""

import math

import numpy as np
from numba import int32

from glkernel import cuda

CASES = {}
TILE = 4
BLOCK = 16
PADDED_TILE, BLOCK_WITH_HALO = TILE + 1, BLOCK + 4  # numba takes no arithmetic in a shared shape
WEIGHTS = np.array([1, 4, 6, 4, 1], np.float32) / 16


def case(function):
    CASES[function.__name__] = function
    return function


def cover(size, threads):
    return -(-size // threads)


def floats(rng, *shape):
    return rng.uniform(-1, 1, shape).astype(np.float32)


def ints(rng, high, *shape):
    return rng.integers(0, high, shape).astype(np.int32)


@cuda.jit
def add_kernel(a, b, out):
    i = cuda.grid(1)
    if i < out.size:
        out[i] = a[i] + b[i]


@case
def vector_add(rng, small):
    n = 37 if small else 70_001
    a, b, out = floats(rng, n), floats(rng, n), np.zeros(n, np.float32)
    add_kernel[cover(n, 32), 32](a, b, out)
    return out, a + b


@cuda.jit
def saxpy_kernel(alpha, x, y):
    for i in range(cuda.grid(1), x.size, cuda.gridsize(1)):
        y[i] += alpha * x[i]


@case
def grid_stride_saxpy(rng, small):
    x, y = floats(rng, 2, 101 if small else 50_021)
    on_device = cuda.to_device(y)
    saxpy_kernel[3, 8](1.5, cuda.to_device(x), on_device)
    return on_device.copy_to_host(), y + 1.5 * x


@cuda.jit
def matrix_add_kernel(a, b, out):
    row, column = cuda.grid(2)
    if row >= out.shape[0] or column >= out.shape[1]:
        return
    out[row, column] = a[row, column] + b[row, column]


@case
def matrix_add(rng, small):
    shape = (7, 5) if small else (19, 8209)
    a, b = floats(rng, 2, *shape)
    out = cuda.device_array_like(a)
    matrix_add_kernel[(cover(shape[0], 4), cover(shape[1], 3)), (4, 3)](a, b, out)
    return out.copy_to_host(), a + b


@cuda.jit
def laplacian_kernel(u, out):
    x, y, z = cuda.grid(3)
    if 0 < z < u.shape[0] - 1 and 0 < y < u.shape[1] - 1 and 0 < x < u.shape[2] - 1:
        across = u[z, y, x - 1] + u[z, y, x + 1] + u[z, y - 1, x] + u[z, y + 1, x]
        out[z, y, x] = across + u[z - 1, y, x] + u[z + 1, y, x] - 6 * u[z, y, x]


@case
def laplacian_3d(rng, small):
    u, out = floats(rng, 2, *((4, 5, 7) if small else (11, 13, 37)))
    expected, inner = out.copy(), (slice(1, -1),) * 3
    expected[inner] = (sum(np.roll(u, s, axis) for axis in range(3) for s in (-1, 1)) - 6 * u)[inner]
    laplacian_kernel[(cover(u.shape[2], 4), cover(u.shape[1], 3), cover(u.shape[0], 2)), (4, 3, 2)](u, out)
    return out, expected


@cuda.jit
def block_sum_kernel(values, sums):
    partial = cuda.shared.array(BLOCK, np.float32)
    i, tid = cuda.grid(1), cuda.threadIdx.x
    partial[tid] = values[i] if i < values.size else 0.0
    cuda.syncthreads()
    stride = cuda.blockDim.x // 2
    while stride > 0:
        if tid < stride:
            partial[tid] += partial[tid + stride]
        cuda.syncthreads()
        stride //= 2
    if tid == 0:
        sums[cuda.blockIdx.x] = partial[0]


@case
def tree_reduction(rng, small):
    values = floats(rng, 41 if small else 10_007)
    sums = np.zeros(cover(values.size, BLOCK), np.float32)
    block_sum_kernel[sums.size, BLOCK](values, sums)
    return sums, np.add.reduceat(values, np.arange(0, values.size, BLOCK))


@cuda.jit
def interleaved_max_kernel(values, result):
    best = cuda.shared.array(BLOCK, np.int32)
    tid, own = cuda.threadIdx.x, -1
    for i in range(cuda.grid(1), values.size, cuda.gridsize(1)):
        own = max(own, values[i])
    best[tid] = own
    stride = 1
    while stride < cuda.blockDim.x:
        cuda.syncthreads()
        index = 2 * stride * tid
        if index < cuda.blockDim.x:
            best[index] = max(best[index], best[index + stride])
        stride *= 2
    if tid == 0:
        cuda.atomic.max(result, 0, best[0])


@case
def interleaved_maximum(rng, small):
    values, result = ints(rng, 10**7, 101 if small else 5003), np.zeros(1, np.int32)
    interleaved_max_kernel[3, BLOCK](values, result)
    return result, values.max(keepdims=True)


@cuda.jit
def dot_kernel(a, b, result):
    i = cuda.grid(1)
    if i < a.size:
        cuda.atomic.add(result, 0, a[i] * b[i])


@case
def atomic_dot(rng, small):
    a, b = np.abs(floats(rng, 2, 43 if small else 4099))
    result = np.ones(1, np.float32)
    dot_kernel[cover(a.size, 32), 32](a, b, result)
    return result, [1 + a.astype(float) @ b]


@cuda.jit
def matmul_kernel(a, b, c):
    column, row = cuda.grid(2)
    if row < c.shape[0] and column < c.shape[1]:
        total = 0.0
        for k in range(a.shape[1]):
            total += a[row, k] * b[k, column]
        c[row, column] = total


@cuda.jit
def in_place_matmul_kernel(a, b, c):
    column, row = cuda.grid(2)
    if row < c.shape[0] and column < c.shape[1]:
        c[row, column] = 0
        for k in range(a.shape[1]):
            c[row, column] += a[row, k] * b[k, column]


@cuda.jit
def tiled_matmul_kernel(a, b, c):
    tile_a = cuda.shared.array((TILE, TILE), np.float32)
    tile_b = cuda.shared.array((TILE, TILE), np.float32)
    column, row = cuda.grid(2)
    tx, ty = cuda.threadIdx.x, cuda.threadIdx.y
    total = 0.0
    for start in range(0, a.shape[1], TILE):
        tile_a[ty, tx] = 0
        tile_b[ty, tx] = 0
        if row < a.shape[0] and start + tx < a.shape[1]:
            tile_a[ty, tx] = a[row, start + tx]
        if column < b.shape[1] and start + ty < b.shape[0]:
            tile_b[ty, tx] = b[start + ty, column]
        cuda.syncthreads()
        for k in range(TILE):
            total += tile_a[ty, k] * tile_b[k, tx]
        cuda.syncthreads()
    if row < c.shape[0] and column < c.shape[1]:
        c[row, column] = total


def multiply(kernel, rng, small):
    m, k, n = (5, 6, 7) if small else (37, 29, 53)
    a, b, c = floats(rng, m, k), floats(rng, k, n), floats(rng, m, n)
    kernel[(cover(n, TILE), cover(m, TILE)), (TILE, TILE)](a, b, c)
    return c, a @ b


@case
def plain_matmul(rng, small):
    return multiply(matmul_kernel, rng, small)


@case
def in_place_matmul(rng, small):
    return multiply(in_place_matmul_kernel, rng, small)


@case
def tiled_matmul(rng, small):
    return multiply(tiled_matmul_kernel, rng, small)


@cuda.jit
def transpose_kernel(a, out):
    tile = cuda.shared.array((TILE, PADDED_TILE), np.float32)
    tx, ty = cuda.threadIdx.x, cuda.threadIdx.y
    left, top = cuda.blockIdx.x * TILE, cuda.blockIdx.y * TILE
    for j in range(0, TILE, cuda.blockDim.y):
        if top + ty + j < a.shape[0] and left + tx < a.shape[1]:
            tile[ty + j, tx] = a[top + ty + j, left + tx]
    cuda.syncthreads()
    for j in range(0, TILE, cuda.blockDim.y):
        if left + ty + j < out.shape[0] and top + tx < out.shape[1]:
            out[left + ty + j, top + tx] = tile[tx, ty + j]


@case
def tiled_transpose(rng, small):
    a = floats(rng, *((5, 11) if small else (67, 131)))
    out = np.zeros(a.shape[::-1], np.float32)
    transpose_kernel[(cover(a.shape[1], TILE), cover(a.shape[0], TILE)), (TILE, 2)](a, out)
    return out, a.T


@cuda.jit
def flat_transpose_kernel(a, out, rows, columns):
    i = cuda.grid(1)
    while i < rows * columns:
        out[i % columns * rows + i // columns] = a[i]
        i += cuda.blockDim.x * cuda.gridDim.x


@case
def flat_transpose(rng, small):
    a = ints(rng, 1000, *((5, 11) if small else (67, 131)))
    out = np.zeros(a.size, np.int32)
    flat_transpose_kernel[2, 8](a.ravel(), out, *a.shape)
    return out, a.T.ravel()


@cuda.jit
def doubling_scan_kernel(values, out):
    sums = cuda.shared.array((2, BLOCK), np.int32)
    tid, side, offset = cuda.threadIdx.x, 0, 1
    sums[side, tid] = values[cuda.grid(1)]
    cuda.syncthreads()
    while offset < BLOCK:
        sums[1 - side, tid] = sums[side, tid] + (sums[side, tid - offset] if tid >= offset else 0)
        cuda.syncthreads()
        side, offset = 1 - side, offset * 2
    out[cuda.grid(1)] = sums[side, tid]


@case
def block_scan(rng, small):
    values = ints(rng, 1000, 2 if small else 67, BLOCK)
    out = np.zeros(values.size, np.int32)
    doubling_scan_kernel[len(values), BLOCK](values.ravel(), out)
    return out, values.cumsum(axis=1).ravel()


@cuda.jit
def sweeping_scan_kernel(values, out):
    tree = cuda.shared.array(BLOCK, np.int32)
    tid, row = cuda.threadIdx.x, cuda.blockIdx.x
    tree[2 * tid], tree[2 * tid + 1] = values[row, 2 * tid], values[row, 2 * tid + 1]
    offset, active = 1, BLOCK >> 1
    while active > 0:
        cuda.syncthreads()
        if tid < active:
            tree[offset * (2 * tid + 2) - 1] += tree[offset * (2 * tid + 1) - 1]
        offset, active = offset * 2, active >> 1
    if tid == 0:
        tree[BLOCK - 1] = 0
    active = 1
    while active < BLOCK:
        offset >>= 1
        cuda.syncthreads()
        if tid < active:
            left, right = offset * (2 * tid + 1) - 1, offset * (2 * tid + 2) - 1
            tree[left], tree[right] = tree[right], tree[left] + tree[right]
        active *= 2
    cuda.syncthreads()
    out[row, 2 * tid], out[row, 2 * tid + 1] = tree[2 * tid], tree[2 * tid + 1]


@case
def work_efficient_scan(rng, small):
    values = ints(rng, 1000, 2 if small else 67, BLOCK)
    out = np.zeros_like(values)
    sweeping_scan_kernel[len(values), BLOCK // 2](values, out)
    return out, values.cumsum(axis=1) - values


@cuda.jit
def histogram_kernel(values, low, high, counts):
    width = (high - low) / counts.size
    for i in range(cuda.grid(1), values.size, cuda.gridsize(1)):
        place = int(math.floor((values[i] - low) / width))
        if 0 <= place < counts.size:
            cuda.atomic.add(counts, place, 1)


@case
def histogram(rng, small):
    values = (ints(rng, 20, 97 if small else 3001) - 9.5).astype(np.float32)
    counts = np.zeros(8, np.int32)
    histogram_kernel[2, 16](values, -8.0, 8.0, counts)
    return counts, np.histogram(values, 8, (-8, 8))[0]


@cuda.jit
def shared_histogram_kernel(text, counts):
    own = cuda.shared.array(37, np.int32)
    for place in range(cuda.threadIdx.x, 37, cuda.blockDim.x):
        own[place] = 0
    cuda.syncthreads()
    for i in range(cuda.grid(1), text.size, cuda.gridsize(1)):
        cuda.atomic.add(own, text[i] % 37, 1)
    cuda.syncthreads()
    for place in range(cuda.threadIdx.x, 37, cuda.blockDim.x):
        cuda.atomic.add(counts, place, own[place])


@case
def shared_histogram(rng, small):
    text, counts = ints(rng, 256, 97 if small else 3001).astype(np.uint8), np.zeros(37, np.int32)
    shared_histogram_kernel[3, 8](text, counts)
    return counts, np.bincount(text % 37, minlength=37)


@cuda.jit
def halo_kernel(signal, out):
    weights = cuda.const.array_like(WEIGHTS)
    window = cuda.shared.array(BLOCK_WITH_HALO, np.float32)
    i, tid = cuda.grid(1), cuda.threadIdx.x
    window[tid + 2] = signal[i] if i < signal.size else 0
    if tid < 2:
        window[tid] = signal[i - 2] if i >= 2 else 0
        window[tid + BLOCK + 2] = signal[i + BLOCK] if i + BLOCK < signal.size else 0
    cuda.syncthreads()
    if i < out.size:
        total = 0.0
        for k in range(len(weights)):
            total += weights[k] * window[tid + k]
        out[i] = total


@case
def convolution_with_halo(rng, small):
    signal = floats(rng, 37 if small else 9001)
    out = np.zeros_like(signal)
    halo_kernel[cover(signal.size, BLOCK), BLOCK](signal, out)
    return out, np.convolve(signal, WEIGHTS, "same")


@cuda.jit
def pooling_kernel(image, out):
    x, y, channel = cuda.grid(3)
    if y < out.shape[1] and x < out.shape[2]:
        best = -math.inf
        for dy in range(2):
            for dx in range(2):
                best = max(best, image[channel, 2 * y + dy, 2 * x + dx])
        out[channel, y, x] = best


@case
def max_pooling(rng, small):
    height, width = (3, 5) if small else (23, 41)
    image, out = floats(rng, 3, 2 * height, 2 * width), np.zeros((3, height, width), np.float32)
    pooling_kernel[(cover(width, 4), cover(height, 2), 3), (4, 2, 1)](image, out)
    return out, image.reshape(3, height, 2, width, 2).max(axis=(2, 4))


@cuda.jit(device=True)
def order_pair(keys, i, partner, ascending):
    if partner > i and (keys[i] > keys[partner]) == ascending:
        keys[i], keys[partner] = keys[partner], keys[i]


@cuda.jit
def block_sort_kernel(rows):
    keys = cuda.shared.array(BLOCK, np.float32)
    tid, size = cuda.threadIdx.x, 2
    keys[tid] = rows[cuda.blockIdx.x, tid]
    while size <= BLOCK:
        step = size // 2
        while step > 0:
            cuda.syncthreads()
            order_pair(keys, tid, tid ^ step, tid & size == 0)
            step //= 2
        size *= 2
    cuda.syncthreads()
    rows[cuda.blockIdx.x, tid] = keys[tid]


@case
def bitonic_block_sort(rng, small):
    rows = floats(rng, 2 if small else 67, BLOCK)
    expected = np.sort(rows, axis=1)
    block_sort_kernel[len(rows), BLOCK](rows)
    return rows, expected


@cuda.jit
def bitonic_step_kernel(keys, size, step):
    i = cuda.grid(1)
    order_pair(keys, i, i ^ step, i & size == 0)


@case
def bitonic_global_sort(rng, small):
    bits = 4 if small else 9
    values = floats(rng, 1 << bits)
    keys = cuda.to_device(values)
    for stage in range(1, bits + 1):
        for step in reversed(range(stage)):
            bitonic_step_kernel[values.size // 8, 8](keys, 1 << stage, 1 << step)
    return keys.copy_to_host(), np.sort(values)


@cuda.jit
def odd_even_kernel(keys):
    left, swaps = 2 * cuda.threadIdx.x, 1
    while swaps:
        swapped = False
        for i in range(left, left + 2):
            if i + 1 < keys.size and keys[i] > keys[i + 1]:
                keys[i], keys[i + 1] = keys[i + 1], keys[i]
                swapped = True
            cuda.syncthreads()
        swaps = cuda.syncthreads_count(np.int32(swapped))
        cuda.syncthreads()


@case
def sort_until_no_swaps(rng, small):
    keys = ints(rng, 1000, 11 if small else 31)
    expected = np.sort(keys)
    odd_even_kernel[1, cover(keys.size, 2)](keys)
    return keys, expected


@cuda.jit
def box_filter_kernel(boxes, view, count, hits):
    i = cuda.grid(1)
    if i < len(boxes):
        box = boxes[i]
        if box[0] <= view[2] and box[2] >= view[0] and box[1] <= view[3] and box[3] >= view[1]:
            slot = cuda.atomic.add(count, 0, 1)
            hits[slot] = i


@case
def bounding_box_filter(rng, small):
    corners = floats(rng, 61 if small else 20_011, 2)
    boxes, view = (
        np.hstack([corners, corners + np.float32(0.1)]),
        np.array([-0.5, -0.25, 0.5, 0.75], np.float32),
    )
    count, hits = np.zeros(1, np.int32), np.full(len(boxes), -1, np.int32)
    box_filter_kernel[cover(len(boxes), 32), 32](boxes, view, count, hits)
    inside = (boxes[:, :2] <= view[2:]).all(axis=1) & (boxes[:, 2:] >= view[:2]).all(axis=1)
    hits[: count[0]].sort()
    return hits, np.append(np.flatnonzero(inside), np.full((~inside).sum(), -1))


@cuda.jit
def bucket_kernel(labels, cursors, order):
    i = cuda.grid(1)
    if i < labels.size:
        order[cuda.atomic.add(cursors, labels[i], 1)] = i


@case
def counting_sort(rng, small):
    labels = ints(rng, 7, 53 if small else 1009)
    counts, order = np.bincount(labels, minlength=7), np.zeros_like(labels)
    cursors = (counts.cumsum() - counts).astype(np.int32)
    bucket_kernel[cover(labels.size, 16), 16](labels, cursors, order)
    got = np.concatenate([labels[order], np.sort(order), cursors])
    return got, np.concatenate([np.sort(labels), np.arange(labels.size), counts.cumsum()])


@cuda.jit
def permute_kernel(values, places, out):
    i = cuda.grid(1)
    if i < values.size:
        out[places[i]] = values[i]


@case
def scatter(rng, small):
    values = floats(rng, 29 if small else 2003)
    places, out = rng.permutation(3 * values.size)[: values.size], floats(rng, 3 * values.size)
    expected = out.copy()
    expected[places] = values
    permute_kernel[cover(values.size, 16), 16](values, places, out)
    return out, expected


@cuda.jit(device=True)
def nearest(point, centres):
    best, shortest = 0, math.inf
    for j in range(len(centres)):
        distance = (point[0] - centres[j, 0]) ** 2 + (point[1] - centres[j, 1]) ** 2
        if distance < shortest:
            best, shortest = j, distance
    return best


@cuda.jit
def kmeans_kernel(points, centres, sums):
    i = cuda.grid(1)
    if i < len(points):
        cluster = nearest(points[i], centres)
        for axis in range(2):
            cuda.atomic.add(sums, (cluster, axis), points[i, axis])
        cuda.atomic.add(sums, (cluster, 2), 1)


@case
def kmeans_step(rng, small):
    points, centres = (ints(rng, 64, n, 2).astype(np.float32) for n in (47 if small else 1009, 5))
    sums, expected = np.zeros((2, 5, 3), np.float32)
    kmeans_kernel[cover(len(points), 16), 16](points, centres, sums)
    clusters = ((points[:, None] - centres) ** 2).sum(axis=2).argmin(axis=1)
    np.add.at(expected, clusters, np.column_stack([points, np.ones(len(points))]))
    return sums, expected


@cuda.jit(device=True)
def collatz_steps(n):
    steps = 0
    while n != 1:
        n = n // 2 if n % 2 == 0 else 3 * n + 1
        steps += 1
    return steps


@cuda.jit
def collatz_kernel(image):
    x0, y0 = cuda.grid(2)
    across, down = cuda.gridsize(2)
    for y in range(y0, image.shape[0], down):
        for x in range(x0, image.shape[1], across):
            image[y, x] = collatz_steps(y * image.shape[1] + x + 1)


@case
def grid_stride_image(rng, small):
    image = np.zeros((5, 7) if small else (29, 43), np.uint8)
    n, steps = np.arange(1, image.size + 1), 0
    while (n > 1).any():
        n, steps = np.where(n == 1, 1, np.where(n % 2, 3 * n + 1, n // 2)), steps + (n > 1)
    collatz_kernel[(2, 1), (2, 3)](image)
    return image, steps.reshape(image.shape)


@cuda.jit
def median_kernel(signal, out):
    i = cuda.grid(1)
    if i >= out.size:
        return
    window = cuda.local.array(5, np.float32)
    for k in range(5):
        value, place = signal[i + k], k
        while place > 0 and window[place - 1] > value:
            window[place] = window[place - 1]
            place -= 1
        window[place] = value
    out[i] = window[2]


@case
def median_filter(rng, small):
    signal = floats(rng, 31 if small else 1013)
    out = np.zeros(signal.size - 4, np.float32)
    median_kernel[cover(out.size, 16), 16](signal, out)
    return out, np.median(np.lib.stride_tricks.sliding_window_view(signal, 5), axis=1)


@cuda.jit
def softmax_kernel(scores, out):
    row = cuda.grid(1)
    if row < scores.shape[0]:
        total = 0.0
        for j in range(scores.shape[1]):
            weight = math.exp(scores[row, j])
            out[row, j] = weight
            total += weight
        for j in range(scores.shape[1]):
            out[row, j] /= total


@case
def row_softmax(rng, small):
    scores = floats(rng, *((5, 7) if small else (37, 211)))
    out = np.zeros_like(scores)
    softmax_kernel[cover(len(scores), 8), 8](scores, out)
    return out, np.exp(scores) / np.exp(scores).sum(axis=1, keepdims=True)


@cuda.jit
def running_sum_kernel(table):
    column = cuda.grid(1)
    if column < table.shape[1]:
        for row in range(1, table.shape[0]):
            table[row, column] += table[row - 1, column]


@case
def running_sums(rng, small):
    table = ints(rng, 100, *((7, 5) if small else (23, 101)))
    expected = table.cumsum(axis=0)
    running_sum_kernel[cover(table.shape[1], 8), 8](table)
    return table, expected


@cuda.jit
def sparse_kernel(starts, columns, values, x, y, row_of):
    row = cuda.grid(1)
    if row < y.size:
        for entry in range(starts[row], starts[row + 1]):
            y[row] += values[entry] * x[columns[entry]]
            row_of[entry] = row


@case
def sparse_matrix_vector(rng, small):
    size = 11 if small else 101
    dense = floats(rng, size, size) * (rng.random((size, size)) < 0.2)
    rows, columns = np.nonzero(dense)
    starts, x, y = np.searchsorted(rows, np.arange(size + 1)), floats(rng, size), np.zeros(size, np.float32)
    row_of = np.zeros(rows.size, np.int32)
    sparse_kernel[cover(size, 8), 8](starts, columns.copy(), dense[rows, columns], x, y, row_of)
    return np.append(y, row_of), np.append(dense @ x, rows)


@cuda.jit
def n_body_kernel(bodies, pull):
    cached = cuda.shared.array((BLOCK, 3), np.float32)
    i, tid = cuda.grid(1), cuda.threadIdx.x
    x, y, ax, ay = bodies[i, 0], bodies[i, 1], 0.0, 0.0
    for tile in range(cuda.gridDim.x):
        for field in range(3):
            cached[tid, field] = bodies[tile * BLOCK + tid, field]
        cuda.syncthreads()
        for j in range(BLOCK):
            dx, dy = cached[j, 0] - x, cached[j, 1] - y
            strength = cached[j, 2] / math.sqrt(dx * dx + dy * dy + 0.5) ** 3
            ax, ay = ax + strength * dx, ay + strength * dy
        cuda.syncthreads()
    pull[i, 0], pull[i, 1] = ax, ay


@case
def tiled_n_body(rng, small):
    bodies = floats(rng, BLOCK * (2 if small else 7), 3)
    pull = np.zeros((len(bodies), 2), np.float32)
    n_body_kernel[len(bodies) // BLOCK, BLOCK](bodies, pull)
    apart = bodies[None, :, :2].astype(float) - bodies[:, None, :2]
    return pull, (apart * (bodies[:, 2] / ((apart**2).sum(axis=2) + 0.5) ** 1.5)[..., None]).sum(axis=1)


@cuda.jit
def reverse_kernel(values):
    staged = cuda.shared.array(0, int32)
    staged[cuda.threadIdx.x] = values[cuda.threadIdx.x]
    cuda.syncthreads()
    values[cuda.threadIdx.x] = staged[values.size - 1 - cuda.threadIdx.x]


@case
def dynamic_shared_reverse(rng, small):
    values, stream = ints(rng, 1000, 13 if small else 509), cuda.stream()
    on_device = cuda.to_device(values, stream=stream)
    reverse_kernel[1, values.size, stream, 4 * values.size](on_device)
    result = on_device.copy_to_host(stream=stream)
    stream.synchronize()
    return result, values[::-1]


@cuda.jit
def relax_kernel(edges, lengths, old, new, changed):
    i = cuda.grid(1)
    if i < len(edges):
        through = old[edges[i, 0]] + lengths[i]
        if cuda.atomic.min(new, edges[i, 1], through) > through:
            changed[0] = 1


@case
def shortest_paths(rng, small):
    nodes = 7 if small else 41
    edges, lengths = ints(rng, nodes, 3 * nodes, 2), ints(rng, 50, 3 * nodes)
    found = np.full(nodes, 10**6, np.int32)
    found[edges[0, 0]] = 0
    expected, changed = found.copy(), np.ones(1, np.int32)
    while changed[0]:
        changed[0] = 0
        relax_kernel[cover(len(edges), 8), 8](edges, lengths, found.copy(), found, changed)
    for _ in range(nodes):
        np.minimum.at(expected, edges[:, 1], expected[edges[:, 0]] + lengths)
    return found, expected
