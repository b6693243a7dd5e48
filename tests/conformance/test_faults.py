"""A thread that would raise in Python makes the call raise, with its file, line, thread and value."""

import numpy as np
import pytest
from support.oracle import assert_like_python, assert_same, integers, line_of, quarters

import glkernel as gk
from glkernel import thread


def assert_fails(kernel, *args, shape, error, at, line, shows=()):
    """The device and `reference` both report the fault of the thread `at`."""
    for run in (kernel, kernel.reference):
        with pytest.raises(error) as caught:
            run(*args, shape=shape)
        fault = caught.value
        assert isinstance(fault, gk.KernelError)
        assert (fault.filename, fault.lineno, fault.thread) == (__file__, line, at)
        headline, _, place = str(fault).partition("\n")
        assert all(text in headline for text in shows), headline
        assert all(text in place for text in (__file__, f"line {line}", str(at)))


@gk.kernel
def gather(a, where):
    return a[where[thread.x]]


def test_stray_index(any_device):
    a, line = np.float32([10, 20, 30, 40, 50]), line_of(gather, "return")
    assert_same(gather(a, [-1, -5, 4], shape=3), [50, 10, 50])
    assert_fails(gather, a, [0, 1, 5], shape=3, error=IndexError, at=(2,), line=line, shows=["index 5"])
    assert_fails(gather, a, [0, -6, 1], shape=3, error=IndexError, at=(1,), line=line, shows=["index -6"])
    assert_fails(gather, a[:0], [0], shape=1, error=IndexError, at=(0,), line=line, shows=["size 0"])
    assert_same(gather(a, [2], shape=1), [30])


def test_input_shorter_than_the_launch(device):
    line = line_of(gather, "return")
    assert_fails(gather, quarters(5), [0] * 6, shape=7, error=IndexError, at=(6,), line=line, shows=["where"])


def test_index_does_not_run_into_the_next_row(any_device):
    @gk.kernel
    def element(m, y, x):
        return m[y, x]

    m = quarters(2, 3)
    assert_same(element(m, 1, 2, shape=1), [m[1, 2]])
    line = line_of(element, "return")
    assert_fails(element, m, 0, 3, shape=1, error=IndexError, at=(0,), line=line, shows=["index 3", "axis 1"])


def halve(k, d):
    return k // d


@gk.kernel
def fragile(q, a):
    k, d, index, shift = q[thread.y, thread.x]
    assert k != 13, "unlucky"
    items = [1, 2, 3]
    items[index] = halve(k, d)
    total = items[0] + k % (d - 5)
    total += 1 << shift
    return total + int(a[thread.y, thread.x])


FAULTS = {
    "assert": ((13, 1, 0, 0), 0, AssertionError, (fragile, "assert"), ["unlucky"]),
    "division in a helper": ((7, 0, 0, 0), 0, ZeroDivisionError, (halve, "return"), []),
    "remainder": ((7, 5, 0, 0), 0, ZeroDivisionError, (fragile, "k % "), []),
    "list index": ((7, 1, 3, 0), 0, IndexError, (fragile, "items[index]"), ["3"]),
    "negative shift": ((7, 1, 0, -2), 0, ValueError, (fragile, "<<"), ["-2"]),
    "int of NaN": ((7, 1, 0, 0), np.nan, ValueError, (fragile, "return"), ["NaN"]),
    "int of inf": ((7, 1, 0, 0), np.inf, OverflowError, (fragile, "return"), ["inf"]),
    "the first of two": ((13, 0, 9, 0), 0, AssertionError, (fragile, "assert"), []),
}


@pytest.mark.parametrize("name", FAULTS)
def test_each_kind_of_fault(any_device, name):
    values, real, error, place, shows = FAULTS[name]
    q, a = np.tile(np.int32([7, 1, 0, 0]), (3, 7, 1)), np.zeros((3, 7), np.float32)
    q[1, 5], a[1, 5] = values, real
    assert_fails(fragile, q, a, shape=(3, 7), error=error, at=(1, 5), line=line_of(*place), shows=shows)
    with pytest.raises(error) as caught:
        fragile.debug(q, a, shape=(3, 7), at=(1, 5))
    assert (caught.value.lineno, caught.value.thread) == (line_of(*place), (1, 5))


def test_float_integer_out_of_range_is_located():
    @gk.kernel
    def square(q):
        k = q[thread.x]
        return k * k

    q = np.int32([1, 4096, 4097, 3])
    with gk.Device(integers="float"), pytest.raises(OverflowError) as caught:
        square(q, shape=4)
    assert (caught.value.lineno, caught.value.thread) == (line_of(square, "k * k"), (2,))


def test_what_is_not_evaluated_cannot_fail(any_device):
    @gk.kernel
    def guarded(a, q):
        x, d = thread.x, q[thread.x % len(q)]
        total = a[x] if x < len(a) else 0.5
        if x + 1 < len(a) and a[x + 1] > 0 or d != 0 and 7 // d > 1:
            total += 1
        if d == 0:
            return total
        for k in range(len(a) - x):
            total += a[x + k]
        assert d != 0
        return total + 9 % d + (0 <= x - 3 < len(a) > a[x - 3])

    assert_like_python(guarded, quarters(6), np.int32([0, 2, -3, 0, 1]), shape=23)


def test_unused_value_still_fails(device):
    @gk.kernel
    def careless(a):
        _ = a[thread.x + 1]
        return 1.0

    assert_fails(careless, quarters(5), shape=5, error=IndexError, at=(4,), line=line_of(careless, "_ ="))


def test_fault_late_in_a_loop(device):
    @gk.kernel
    def overrun(a, extra):
        total = 0.0
        for k in range(a.shape[1] + extra[thread.x]):
            total += a[thread.x, k]
        return total

    line = line_of(overrun, "total +=")
    assert_fails(
        overrun,
        quarters(5, 203),
        [0, 0, 0, 2, 0],
        shape=5,
        error=IndexError,
        at=(3,),
        line=line,
        shows=["index 203"],
    )


def test_one_thread_in_millions_in_the_middle_of_a_chain(device):
    @gk.kernel
    def spoil(a, victim, step):
        return a[thread.y, thread.x + (5000 if thread.y * 2003 + thread.x == victim else 0)] + step

    x = gk.asarray(np.zeros((1009, 2003), np.float32))
    with pytest.raises(IndexError) as caught:
        for victim in (-1, 777 * 2003 + 1234, -1):
            x = spoil.launch(x, victim, 1.0, shape=x.shape)
        x.numpy()
    assert (caught.value.thread, caught.value.lineno) == ((777, 1234), line_of(spoil, "return"))
    assert "6234" in str(caught.value)


def test_without_checks_stray_reads_clamp(any_device):
    unchecked = gk.kernel(checks=False)(gather.__wrapped__)
    where = np.int32([-9, -5, -1, 4, 5, 100_000])
    assert_same(unchecked.check(np.float32([10, 20, 30, 40, 50]), where, shape=6), [10, 10, 50, 50, 50, 50])


@pytest.mark.parametrize("checks", [True, False])
def test_endless_loop(any_device, checks):
    @gk.kernel(max_iterations=500, checks=checks)
    def countdown(q):
        k = q[thread.x]
        while k != 0:
            k -= 2
        return k

    q = integers(9, low=0, high=400) * 2
    assert_same(countdown(q, shape=9), [0] * 9)
    q[6] = 3
    assert_fails(
        countdown,
        q,
        shape=9,
        error=gk.LoopLimitError,
        at=(6,),
        line=line_of(countdown, "while"),
        shows=["500"],
    )


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ("if a[0, 0] > 0:\n        return 1.0", "return"),
        ("return a[0, 0, 0]", "too many indices"),
        ("return thread.y", "thread.y"),
    ],
)
def test_silent_mistakes_are_named(body, words):
    kernel = gk.from_source(f"from glkernel import thread\ndef mistaken(a):\n    {body}")
    with pytest.raises(gk.CompileError, match=words):
        kernel(quarters(2, 3), shape=3)


def test_ragged_list_is_refused():
    with pytest.raises((TypeError, ValueError), match="ragged"):
        gather([[1.0, 2.0], [3.0]], [0], shape=1)


@gk.kernel
def search(a, where):
    for i in range(len(where)):
        if a[where[i]] > 0:
            total = 0.0
            for j in range(thread.x + 1):
                total += a[where[j]]
            return total
    return -1.0


@gk.kernel
def search_from_own_place(a, where):
    i = thread.x
    while i < len(where):
        if a[where[i]] > 0:
            for j in range(thread.x + 1):
                if a[where[j]] > 1:
                    break
            break
        i += 1
    return i


@pytest.mark.parametrize("kernel", [search, search_from_own_place])
def test_a_fault_outlives_an_exit_that_holds_a_loop(any_device, kernel):
    line = line_of(kernel, "> 0")
    assert_fails(
        kernel, np.zeros(3), [0, 9, 1, 1], shape=4, error=IndexError, at=(0,), line=line, shows=["9"]
    )


@gk.kernel
def braces(n):
    assert n != 0, "wanted {first} {second} {float} {wide} {value} {0} {1} {{0}} {"
    assert n != 1, f"{{0}} {{{n}}} {{first}} {thread.x}}}"
    return n


@pytest.mark.parametrize("n", [0, 1])
def test_braces_in_a_message_are_text(any_device, n):
    with pytest.raises(AssertionError) as in_python:
        braces.debug(n, shape=1, at=0)
    text = ["wanted {first} {second} {float} {wide} {value} {0} {1} {{0}} {", "{0} {1} {first} 0}"][n]
    assert text in str(in_python.value)
    for run in (braces, braces.reference):
        with pytest.raises(AssertionError) as caught:
            run(n, shape=1)
        assert str(caught.value).splitlines()[0] == text
