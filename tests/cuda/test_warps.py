"""Warps, grid barriers, and what the race check makes of them and of locks."""

import pickle

import numpy as np
import pytest

import glkernel as gk
from glkernel import cuda
from tests.cuda import warp_kernels
from tests.cuda.warp_kernels import CASES, FULL, data, warp_sum


@pytest.mark.parametrize("name", CASES)
def test_agrees_with_numpy(default_device, name):
    np.testing.assert_array_equal(*CASES[name]())


@pytest.mark.parametrize("profile", ["minimal", "opengl"])
@pytest.mark.parametrize("name", ["shuffles_float64", "scan_in_partial_warps", "lanes_of_a_3d_block"])
def test_other_profiles(open_device, profile, name):
    with open_device(profile):
        np.testing.assert_array_equal(*CASES[name]())


def test_single_precision_and_a_replay(default_device):
    @cuda.jit(precision="single")
    def kernel(a, out):
        i = cuda.grid(1)
        total, positive = warp_sum(a[i]), cuda.ballot_sync(FULL, a[i] > 0)
        if cuda.laneid == 0:
            out[i // 32] = total, positive

    for a in (data(64, np.int32), data(128, np.int32)[64:].copy()):
        pickle.loads(pickle.dumps(kernel))[1, 64](a, np.zeros((2, 2), np.int32))
        kernel[1, 64](a, out := np.zeros((2, 2), np.int32))
        rows = a.reshape(2, 32)
        assert out.T.tolist() == [rows.sum(axis=1).tolist(), warp_kernels.bits(rows > 0).tolist()]


def sum_without_returned_lanes(a):
    if cuda.laneid >= 21:
        return
    total = warp_sum(a[cuda.laneid])
    if cuda.laneid == 0:
        a[0] = total


def branch_on_an_unnamed_lane(a):
    if cuda.shfl_xor_sync(0xFFFF << (cuda.laneid & 16), a[cuda.laneid], 16) > 0:
        a[0] = 1


def through_a_local_array_and_a_branch(a):
    kept, larger = cuda.local.array(2, np.int32), 0
    if cuda.laneid < 9:
        kept[1] = cuda.shfl_down_sync(0x1FF, a[cuda.laneid], 1)
    for k in range(2):
        if kept[k] > 0:
            larger += 1
    a[cuda.laneid] = larger


def mask_names_a_busy_lane(a):
    value = a[cuda.laneid]
    if value > 0:
        value = cuda.shfl_sync(FULL, value, 0)
    a[cuda.laneid] = value


def mask_lacks_the_caller(a):
    a[cuda.laneid] = cuda.ballot_sync(0x7FFFFFFF, True)


def one_block_skips_the_grids_barrier(a):
    if cuda.blockIdx.x == 0:
        cuda.cg.this_grid().sync()
    a[cuda.laneid] = 1


@pytest.mark.parametrize(
    ("function", "message", "thread"),
    [
        (sum_without_returned_lanes, "read from a lane which took no part", 0),
        (branch_on_an_unnamed_lane, "read from a lane which took no part", 0),
        (through_a_local_array_and_a_branch, "read from a lane which took no part", 8),
        (mask_names_a_busy_lane, "names a lane that skips this call", 1),
        (mask_lacks_the_caller, "own lane is not in the mask", 31),
        (one_block_skips_the_grids_barrier, "only some threads of the grid", 0),
    ],
)
def test_what_cuda_leaves_undefined_raises(default_device, function, message, thread):
    a = np.arange(32, dtype=np.int32)
    with pytest.raises(gk.KernelError, match=message) as caught:
        cuda.jit(function)[2, 32](a)
    assert caught.value.thread == (thread, 0, 0)
    assert a.tolist() == [*range(32)]


def test_syncwarp_orders_a_warp_and_no_more(default_device):
    np.testing.assert_array_equal(*warp_kernels.syncwarp(race_check=True))
    with pytest.raises(gk.KernelError, match="race on staged"):
        cuda.jit(warp_kernels.rotate, race_check=True)[1, 64](data(64, np.int32), False)

    @cuda.jit(race_check=True)
    def across_warps(a):
        a[cuda.threadIdx.x] = 1
        cuda.syncwarp()
        a[cuda.threadIdx.x] += a[63 - cuda.threadIdx.x]

    with pytest.raises(gk.KernelError, match="race on a"):
        across_warps[1, 64](data(64, np.int32))


def test_a_grid_sync_orders_blocks(default_device):
    np.testing.assert_array_equal(*warp_kernels.grid_sync(race_check=True))
    with pytest.raises(gk.KernelError, match="two blocks"):
        cuda.jit(warp_kernels.sweep, race_check=True)[3, 37](np.zeros((7, 111), np.int32), False)


def test_overloads_and_specialize(default_device):
    kernel, rows = cuda.jit(warp_kernels.sweep), np.zeros((7, 111), np.int32)
    special = kernel.specialize(rows, True)
    assert (special.specialized, kernel.specialized, len(kernel.overloads)) == (True, False, 0)
    overload = special.overloads["void(int32[:, ::1], boolean)"]
    assert overload.max_cooperative_grid_blocks((16, 4)) == 4 * overload.max_cooperative_grid_blocks(256)
    kernel[3, 37](rows, True)
    assert kernel.signatures == special.signatures
    with pytest.raises(gk.CompileError, match="too many indices"):
        kernel.specialize(rows[0], True)


@cuda.jit(race_check=True)
def guarded(locks, total, mistake):
    i = cuda.grid(1)
    lock = i % 2 if mistake == 1 else 0
    if mistake == 2 and i == 3:
        total[0] = 1
    while cuda.atomic.cas(locks, lock, 0, 1):
        pass
    total[0] += i
    cuda.threadfence()
    if i % 2:
        cuda.atomic.exch(locks, lock, 0)
    else:
        locks[lock] = 0
    if mistake == 3 and i == 0:
        total[1] = total[0]


def test_a_lock_orders_what_it_guards(default_device):
    guarded[2, 3](np.zeros(2, np.int32), total := np.zeros(2, np.int32), 0)
    assert total[0] == 15
    for mistake in (1, 2, 3):
        with pytest.raises(gk.KernelError, match=r"race on total\[0\]"):
            guarded[2, 3](np.zeros(2, np.int32), total, mistake)
