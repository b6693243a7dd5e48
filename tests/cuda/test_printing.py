"""`print` in a kernel."""

import numpy as np
import pytest

from glkernel import cuda


def test_formats_and_thread_order_also_when_launched_again(default_device, capsys):
    @cuda.jit
    def kernel(a, big):
        i = cuda.grid(1)
        print("thread", i, cuda.blockIdx, a[i], a[i] > 1, big, 0.25)
        for k in range(i):
            if a[k] > 0:
                print(f"{a[k]:5.2f}|{k}", (k,), sep="; ", end="!\n")

    for a in np.array([[0.1, -2, 3e9, np.inf], [-1, 7, 0, 0]], np.float32):
        kernel[2, 2](a, 2**64 - 1)
        expected = ""
        for i, x in enumerate(a.tolist()):
            expected += "thread %d (%d, 0, 0) %f %s %d 0.250000\n" % (i, i // 2, x, x > 1, 2**64 - 1)  # noqa: UP031
            expected += "".join(f"{a[k]:5.2f}|{k}; ({k},)!\n" for k in range(i) if a[k] > 0)
        assert capsys.readouterr() == (expected, "")


def test_the_cap_keeps_the_first_threads(default_device, capsys):
    @cuda.jit
    def kernel():
        print(cuda.grid(1))
        print()

    for _ in range(2):
        kernel[61, 101]()
        out, err = capsys.readouterr()
        assert out == "".join(f"{i}\n\n" for i in range(5000))
        assert "first 10,000 of 12,322 prints" in err


def test_output_before_a_fault_and_what_numba_cannot_print(default_device, capsys):
    @cuda.jit(precision="single")
    def kernel(a):
        print(a, str(a[0]), *a.shape, None)
        a[5] = 1
        print("not reached")

    with pytest.raises(IndexError):
        kernel[1, 1](np.zeros(3))
    assert capsys.readouterr().out == "<a 1-D array> <str(a[0])> 3 None\n"


@cuda.jit(precision="single")
def orbits(starts, steps, loud):
    i = cuda.grid(1)
    x, n = starts[i], 0
    while True:
        x, n = x * 5 % 10007, n + 1
        if x < loud:
            print(i, n, x)
        if x == starts[i]:
            break
    steps[i] = n


@pytest.mark.parametrize("loud", [0, 4])
def test_a_long_loop_that_seldom_prints(default_device, capsys, loud):
    orbits[1, 3](np.int32([1, 2, 3]), steps := np.zeros(3, np.int32), loud)
    assert steps.tolist() == [10006] * 3  # 5 is a primitive root.
    every = [(i, n, (i + 1) * pow(5, n, 10007) % 10007) for i in range(3) for n in range(1, 10007)]
    assert capsys.readouterr() == ("".join(f"{i} {n} {x}\n" for i, n, x in every if x < loud), "")


def test_a_loop_too_long_to_print_from_still_finishes(default_device, capsys):
    @cuda.jit(precision="single", max_iterations=20)
    def kernel(total):
        for k in range(7):
            for j in range(11):
                print(k, j)
                total[0] += j

    kernel[1, 1](total := np.zeros(1, np.int32))
    out, err = capsys.readouterr()
    assert total[0] == 7 * 55
    assert out.splitlines() == [f"{k} {j}" for k in range(7) for j in range(11)][:17]
    assert "prints after 20 iterations" in err


def test_a_thread_with_only_a_print_ahead_holds_up_no_barrier(default_device, capsys):
    @cuda.jit
    def kernel(a):
        if cuda.grid(1) < a.size:
            cuda.syncthreads()
            a[cuda.grid(1)] = 1
        print(cuda.grid(1))

    kernel[1, 3](a := np.zeros(2))
    assert (a.tolist(), capsys.readouterr().out) == ([1, 1], "0\n1\n2\n")


def test_a_late_fault_shows_each_line_once_and_none_from_after_it(default_device, capsys):
    @cuda.jit
    def kernel(a):
        for k in range(2):
            cuda.syncthreads()
            print(k)
        a[0] = a[a[0]]
        print(a[0])

    with pytest.raises(IndexError):
        kernel[1, 1](np.int32([5]))
    assert capsys.readouterr().out == "0\n1\n"


def test_a_print_that_fails_does_not_fail_the_launch(default_device, capsys):
    @cuda.jit
    def stray(a):
        i = cuda.grid(1)
        print(a[i])
        if i < len(a):
            a[i] += 1

    @cuda.jit
    def misformatted(a):
        print(f"{a[0]:d}")
        a[0] += 1

    stray[1, 4](a := np.zeros(3))
    assert "index 3 is out of bounds" in capsys.readouterr().err
    misformatted[1, 1](a)
    assert "without its prints" in capsys.readouterr().err
    assert a.tolist() == [2, 1, 1]
