"""Faults name a block, a thread and a line, and what is not supported is named."""

import re

import numpy as np
import pytest
from support.oracle import line_of

import glkernel as gk
import glkernel.numpy as xp
from glkernel import cuda
from glkernel._compiler.frontend import function_from_source


@cuda.jit
def indirect(places, values, out, scatter):
    x, y = cuda.grid(2)
    if scatter:
        out[places[y, x], 0] = 1  # store
    else:
        out[y, x] = values[places[y, x]]  # load


@pytest.mark.parametrize("access", ["store", "load"])
def test_a_stray_index_names_block_thread_and_line(device, access):
    places, out = np.zeros((6, 10), np.int32), cuda.to_device(np.full((6, 10), 7.0))
    launch = indirect[(2, 3), (5, 2)]
    launch(places, np.full(6, 7.0), cuda.to_device(np.full((6, 10), 7.0)), access == "store")
    places[5, 8] = 6
    with pytest.raises(IndexError, match="index 6 is out of bounds") as caught:
        launch(places, np.zeros(6), out, access == "store")
    error = caught.value
    assert isinstance(error, gk.KernelError)
    assert (error.block, error.thread, error.lineno) == (
        (1, 2, 0),
        (3, 1, 0),
        line_of(indirect, f"# {access}"),
    )
    assert f"line {error.lineno}, block (1, 2, 0), thread (3, 1, 0)" in str(error)
    assert (out.copy_to_host() == 7).all()


def test_a_missing_guard(any_device):
    @cuda.jit
    def fill(out):
        out[cuda.grid(1)] = 1

    with pytest.raises(IndexError, match=r"index 13 .* size 13\n.*block \(3, 0, 0\), thread \(1, 0, 0\)"):
        fill[4, 4](np.zeros(13))
    with pytest.raises(IndexError, match="size 0"):
        fill[1, 1](np.zeros(0))


def test_faults_in_shared_memory_loops_and_unused_values(default_device):
    @cuda.jit
    def kernel(a, which):
        tile, t = cuda.shared.array(4, np.int32), cuda.threadIdx.x
        if which == 0:
            tile[t + cuda.blockIdx.x] = 1
        for k in range(3 * (which == 1)):
            a[t] += 12 // (cuda.grid(1) - 7 + k * 9)
        if which == 2:
            _ = a[cuda.grid(1) + 1]
        assert which != 3 or cuda.grid(1) < 7

    for which, kind in enumerate([IndexError, ZeroDivisionError, IndexError, AssertionError]):
        with pytest.raises(kind, match=re.escape("block (1, 0, 0), thread (3, 0, 0)")):
            kernel[2, 4](np.zeros(8, np.int32), which)


def test_float_integers_raise_beyond_their_range_in_single_precision(open_device):
    @cuda.jit(precision="single")
    def square(a, total):
        a[cuda.grid(1)] *= a[cuda.grid(1)]
        cuda.atomic.add(total, 0, a[cuda.grid(1)])

    with open_device("minimal"):
        for values in ([3, 5000], [4000, 4000]):
            with pytest.raises(OverflowError) as caught:
                square[1, 2](np.array(values), np.zeros(1, np.int32))
            assert caught.value.filename == __file__


@cuda.jit
def diverge(limits, out, how):
    t = cuda.threadIdx.x
    if how == 0 and t < limits[cuda.blockIdx.x]:
        cuda.syncthreads()  # 0
    if how == 1:
        for _ in range(min(t + 1, 5 - limits[cuda.blockIdx.x])):
            cuda.syncthreads()  # 1
    if how == 2:
        if t < limits[cuda.blockIdx.x]:
            cuda.syncthreads()  # 2
        else:
            cuda.syncthreads()
    out[cuda.grid(1)] = 1


@pytest.mark.parametrize("how", range(3))
def test_a_divergent_barrier_raises(default_device, how):
    out = np.zeros(12)
    diverge[3, 4](np.array([4, 4, 4 if how == 1 else 0]), out, how)
    assert out.all()
    with pytest.raises(gk.KernelError, match="only some threads of a block reach this barrier") as caught:
        diverge[3, 4](np.array([4, 3, 4]), out, how)
    assert (caught.value.block, caught.value.lineno) == ((1, 0, 0), line_of(diverge, f"# {how}"))


def test_endless_loops_stop(default_device):
    @cuda.jit(max_iterations=100)
    def spin(flag, synchronise):
        while synchronise and flag[0] == 0:
            cuda.syncthreads()
        while flag[0] == 0:
            pass

    for synchronise in (False, True):
        with pytest.raises(gk.LoopLimitError, match=r"100 iterations.*@cuda.jit"):
            spin[1, 3](np.zeros(1), synchronise)


def racy(out, how):
    tile, t = cuda.shared.array((2, 4), np.int32), cuda.threadIdx.x
    tile[1, t] = t  # fill
    if how != "store, load":
        cuda.syncthreads()
    total = 0
    for k in range(4):
        total += tile[1, k]  # sum
    if how != "load, store":
        cuda.syncthreads()
    tile[1, t // 2 if how == "store, store" else t] = total  # refill
    if how != "store, atomic":
        cuda.syncthreads()
    cuda.atomic.add(tile, (1, 0), 1)  # count
    cuda.syncthreads()
    out[cuda.grid(1)] = tile[1, 0]


RACES = {
    "store, load": ("fill", "sum"),
    "load, store": ("sum", "refill"),
    "store, store": ("refill", "refill"),
    "store, atomic": ("refill", "count"),
}


@pytest.mark.parametrize("how", [*RACES, "none"])
def test_the_race_check_names_both_lines(default_device, how):
    inner, out = cuda.jit(racy, device=True), np.zeros(8, np.int32)
    kernel = cuda.jit(race_check=True)(lambda out: inner(out, how))
    if how == "none":
        kernel[2, 4](out)
        assert (out == 10).all()
        return
    with pytest.raises(gk.KernelError, match=r"race on tile\[1, \d\] in block \(0, 0, 0\)") as caught:
        kernel[2, 4](out)
    (first, one), (second, other) = re.findall(r"line (\d+), thread \((\d)", str(caught.value))
    assert [int(first), int(second)] == [line_of(inner, f"# {mark}") for mark in RACES[how]]
    assert one != other


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("other[1, 1](a)", "dynamic parallelism"),
        ("other.forall(1)(a)", "dynamic parallelism"),
        ("cuda.synchronize()", "for the host"),
        ("cuda.syncthread()", "did you mean 'syncthreads'"),
        ("a[0] = cuda.threadIdx", "must be a number|threadIdx"),
        ("a[cuda.threadIdx.w] = 0", r"\.x, \.y or \.z"),
        ("a[cuda.grid(4)] = 0", "one to three"),
        ("a[cuda.grid()] = 0", "ndim"),
        ("s = cuda.shared.array(a.size, 'f4')", "shape of a shared array"),
        ("s = cuda.shared.array(4, 'U2')", "U2 are not supported"),
        ("s = cuda.local.array(-1, 'f4')", "cannot have shape"),
        ("s = cuda.shared.array(0, 'f4'), cuda.shared.array(0, 'i4')", "two dtypes"),
        ("cuda.atomic.add(a[0], 0, 1)", "array and the index separately"),
        ("cuda.const.array_like(a)", "outside the kernel"),
        ("return a[0]", "return"),
    ],
)
def test_compile_errors_name_the_feature_and_line(default_device, line, message):
    source = f"from glkernel import cuda\n@cuda.jit\ndef other(a):\n    pass\ndef kernel(a):\n    {line}\n"
    with pytest.raises(gk.CompileError, match=message) as caught:
        cuda.jit(function_from_source(source))[1, 1](np.zeros(1, np.int32))
    assert "line 6" in str(caught.value) and line in str(caught.value)


@cuda.jit
def copy(a, out):
    out[cuda.grid(1)] = a[cuda.grid(1)]


def test_bad_launches(default_device):
    a, out = np.ones((2, 4))
    single = cuda.jit(copy.py_func, precision="single")
    for error, message, launch in [
        (ValueError, "launch configuration", lambda: copy(a, out)),
        (ValueError, r"\[blocks, threads\]", lambda: copy[4]),
        (ValueError, "at least 1", lambda: copy[0, 4]),
        (ValueError, "one to three", lambda: copy[1, (1, 1, 1, 1)]),
        (TypeError, "blocks must be an int", lambda: copy[4 / 2, 2]),
        (gk.LimitError, "1025 threads", lambda: copy[1, 1025]),
        (gk.LimitError, "grid of", lambda: copy[1 << 22, 1024]),
        (TypeError, "missing", lambda: copy[1, 4](a)),
        (ValueError, "'out', so it must be a writable", lambda: copy[1, 4](a, [0] * 4)),
        (ValueError, "writable", lambda: copy[1, 4](a, np.broadcast_to(0.0, 4))),
        (ValueError, "read-only view", lambda: copy[1, 4](a, xp.broadcast_to(xp.zeros(1), 4))),
        (ValueError, "views of the same elements", lambda: copy[1, 3](a[1:], a[:3])),
        (OverflowError, "int32", lambda: single[1, 4](np.full(4, 1 << 40), out)),
        (TypeError, "no complex numbers", lambda: single[1, 4](a + 1j, out)),
        (ValueError, "precision must be", lambda: cuda.jit(precision="double")),
        (TypeError, "device function", lambda: cuda.jit(copy.py_func, device=True)[1, 1]),
        (TypeError, "no option 'fastmat'", lambda: cuda.jit(fastmat=True)),
        (TypeError, "signature has 1", lambda: cuda.jit("void(int32)")(copy.py_func)),
        (gk.CompileError, "linking", lambda: cuda.jit(link=["a.cu"])),
        (RuntimeError, "only inside", lambda: cuda.grid(1)),
    ]:
        with pytest.raises(error, match=message):
            launch()
    copy[1, 4](gk.asarray(a), out)
    assert out.all()


@cuda.jit(precision="single")
def add_up(values, places, totals, how):
    i = cuda.grid(1)
    if how == 3:
        staged = cuda.shared.array(1, np.int64)
        cuda.atomic.add(staged, 0, values[i])
        cuda.syncthreads()
        totals[0] = staged[0]
    else:
        cuda.atomic.add(totals, (0, places[i], i)[how], values[i])


@pytest.mark.parametrize("how", range(4), ids=["one element", "by data", "own element", "shared"])
def test_an_int64_atomic_sum_in_single_precision_is_exact_or_raises(default_device, how):
    largest, places = 2**31 - 1, np.zeros(5, int)
    values = np.array([largest, largest, -largest, -9, 9])
    totals = np.zeros(5, np.int64)
    add_up[1, 5](values, places, totals, how)
    expected = values.tolist() if how == 2 else [largest, 0, 0, 0, 0]
    assert totals.tolist() == expected
    # Four of the largest wrap round twice, to a small number.
    with pytest.raises(OverflowError, match="atomic sum does not fit") as caught:
        add_up[1, 5](np.array([largest] * 4 + [9]), places, totals, how)
    assert "cuda.atomic.add" in str(caught.value)
    assert totals.tolist() == expected


def test_an_int64_counter_in_single_precision_does_not_wrap_between_launches(default_device):
    @cuda.jit(precision="single")
    def count(total):
        cuda.atomic.add(total, 0, 1)

    total = cuda.to_device(np.array([2**31 - 15]))
    count[1, 7](total)
    count[1, 7](total)
    with pytest.raises(OverflowError, match="atomic sum does not fit"):
        count[1, 7](total)
    assert total[0] == 2**31 - 1


def test_long_doubles_are_computed_as_float64(default_device):
    @cuda.jit
    def scale(a, factor):
        a[cuda.grid(1)] *= factor

    a = np.longdouble([1 + 2.0**-40, 3])
    scale[1, 2](a, np.longdouble(0.5))
    assert a.dtype == np.longdouble and a.tolist() == [0.5 + 2.0**-41, 1.5]
