"""The race check on global memory."""

import numpy as np
import pytest

import glkernel as gk
from glkernel import cuda


def lost_update(a, b):
    a[0] += b[cuda.grid(1)]


def neighbour(a, b):
    i = cuda.grid(1)
    a[i] = a[(i + 1) % 6]


def last_wins(a, b):
    a[b[cuda.grid(1)] // 6] = cuda.grid(1)


def one_flag_two_values(a, b):
    if cuda.grid(1) == 0:
        a[0] = 1
    if cuda.grid(1) == 5:
        a[0] = 2


def reset_beside_atomics(a, b):
    if cuda.grid(1) == 0:
        a[0] = 0
    cuda.atomic.add(a, 0, 1)


def in_a_loop(a, b):
    total = 0
    for k in range(len(a)):
        total += a[k]
    a[cuda.grid(1)] = total


def across_a_barrier(a, b):
    i = cuda.grid(1)
    a[i] = i
    cuda.syncthreads()
    b[i] = a[5 - i]


def own_elements(a, b):
    for i in range(cuda.grid(1), len(a), cuda.gridsize(1)):
        a[i] += b[i] + b[0]
        a[i] *= 2


def atomics(a, b):
    cuda.atomic.add(a, b[cuda.grid(1)] % 2, 1)
    cuda.atomic.add(a, 0, 1)


def flag(a, b):
    if b[cuda.grid(1)] > 1:
        a[0] = 7
    a[1] = 8


def within_blocks(a, b):
    t, first = cuda.threadIdx.x, cuda.blockIdx.x * cuda.blockDim.x
    a[first] = 0
    cuda.syncthreads()
    a[first] = 1
    cuda.syncthreads()
    a[first + t] += t
    cuda.syncthreads()
    b[first + t] = a[first + (t + 1) % cuda.blockDim.x]


def arrays():
    return np.arange(6, dtype=np.int32), np.arange(6, dtype=np.int32)


@pytest.mark.parametrize("grid", [(1, 6), (6, 1), (2, 3)])
@pytest.mark.parametrize(
    "function", [lost_update, neighbour, last_wins, one_flag_two_values, reset_beside_atomics, in_a_loop]
)
def test_a_race_is_found_and_changes_nothing(default_device, function, grid):
    a, b = arrays()
    with pytest.raises(gk.KernelError, match=r"race on a\[\d\]"):
        cuda.jit(function, race_check=True)[grid](a, b)
    assert a.tolist() == [*range(6)]


def test_the_report_names_both_accesses(device):
    with pytest.raises(gk.KernelError, match=r"(?s)race on a\[0\] in block \(0, 0, 0\).*reads it.*writes it"):
        cuda.jit(lost_update, race_check=True)[1, 6](np.zeros(1), np.ones(6))


def test_a_barrier_does_not_order_blocks(default_device):
    kernel, (a, b) = cuda.jit(across_a_barrier, race_check=True), arrays()
    with pytest.raises(gk.KernelError, match=r"(?s)two blocks.*block \(1, 0, 0\) writes.*\(0, 0, 0\) reads"):
        kernel[2, 3](a, b)
    kernel[1, 6](a, b)
    assert b.tolist() == [5, 4, 3, 2, 1, 0]


def test_one_array_under_two_names(default_device):
    @cuda.jit(race_check=True)
    def reverse(source, target):
        target[cuda.grid(1)] = source[5 - cuda.grid(1)]

    a, b = arrays()
    reverse[2, 3](a, b)
    with pytest.raises(gk.KernelError, match="race on target"):
        reverse[2, 3](a, a)


@pytest.mark.parametrize(
    ("function", "grid", "expected"),
    [
        (own_elements, (2, 2), [0, 4, 8, 12, 16, 20]),
        (atomics, (2, 3), [9, 4, 2, 3, 4, 5]),
        (flag, (2, 3), [7, 8, 2, 3, 4, 5]),
        (within_blocks, (2, 3), [1, 2, 4, 1, 5, 7]),
    ],
)
def test_no_false_alarm(device, function, grid, expected):
    a, b = arrays()
    cuda.jit(function, race_check=True)[grid](a, b)
    assert a.tolist() == expected


def test_the_parts_of_a_complex_element_are_separate(default_device):
    @cuda.jit(race_check=True)
    def kernel(z, reader):
        t = cuda.threadIdx.x
        if t == 0:
            z.real[0] += 1
        elif t == 1:
            cuda.atomic.add(z.imag, 0, 2)
        elif t == reader:
            z[1] = z[0]

    kernel[1, 3](z := np.zeros(2, np.complex64), 3)
    assert z[0] == 1 + 2j
    with pytest.raises(gk.KernelError, match=r"race on z\[0\]"):
        kernel[1, 3](z, 2)


def test_a_fence_and_a_ticket_hand_work_to_the_last_block(default_device):
    @cuda.jit(race_check=True)
    def kernel(sums, tickets, fenced):
        sums[cuda.blockIdx.x] = 7
        if fenced:
            cuda.threadfence()
        if cuda.atomic.add(tickets, 0, 1) == 2:
            sums[0] += sums[1] + sums[2]

    kernel[3, 1](sums := np.zeros(3, np.int32), np.zeros(1, np.int32), True)
    assert sums[0] == 21
    with pytest.raises(gk.KernelError, match="two blocks"):
        kernel[3, 1](sums, np.zeros(1, np.int32), False)
