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
