"""The checks that the frontend emits, and what `checks=False` keeps."""

import math

import numpy as np
import pytest
from support.translating import run

import glkernel as gk
from glkernel import thread

VALUES = np.array([10, 20, 30, 40, 50], np.int32)


def kernel(body):
    return "def kernel(a, k):\n" + "".join(f"    {line}\n" for line in body.split("\n"))


@pytest.mark.parametrize(
    ("body", "k", "error", "text"),
    [
        ("return a[k]", 5, IndexError, "index 5 is out of bounds for axis 0 of 'a' with size 5"),
        ("return a[k]", -6, IndexError, "index -6"),
        ("return a[1:3][k]", 2, IndexError, "size 2"),
        ("return (1, 2)[k]", 2, IndexError, "a tuple"),
        ("v = [0] * 3\nv[k] = 1\nreturn v[0]", 3, IndexError, "a list"),
        ("if k:\n    return (1, 2)[7]\nreturn 0", 1, IndexError, "index 7"),
        ("return 1 // k", 0, ZeroDivisionError, "by zero"),
        ("return 1 % k", 0, ZeroDivisionError, "by zero"),
        ("return divmod(1, k)", 0, ZeroDivisionError, "by zero"),
        ("return 1 // 0", 0, ZeroDivisionError, "by zero"),
        ("return 1 << k", -2, ValueError, "negative shift count -2"),
        ("return 2 ** k", -2, ValueError, "negative power -2"),
        ("return sum(range(0, 5, k))", 0, ValueError, "must not be zero"),
        ("return int(k / k)", 0, ValueError, "NaN"),
        ("return math.floor(1 / k)", 0, OverflowError, "inf"),
        ("return round(k * 1e9)", 3, OverflowError, "32-bit"),
        ("return math.factorial(k)", 13, OverflowError, "32-bit"),
        ("x, y = a\nreturn x", 0, ValueError, "expected 2 values to unpack, but got 5"),
        ("return list(a[:6])", 0, IndexError, "must have 6 items, but has 5"),
        ("return next(x for x in a if x < k)", 0, gk.KernelError, "no item"),
        (
            "for i in range(k):\n    if i > 3:\n        break\nreturn i",
            0,
            gk.KernelError,
            "'i' is read before",
        ),
        ("return max(a[:k])", 0, ValueError, "empty"),
        ("return sum(x for x, _ in zip(a, a[:k], strict=True))", 2, ValueError, "zip"),
        ("assert k > 0\nreturn k", 0, AssertionError, "assertion failed"),
        ("assert k > 0, f'{k} is below {a[0] / 4}'\nreturn k", -1, AssertionError, "-1 is below 2.5"),
        ("if k:\n    return 1\nassert False, 'unreachable'", 0, AssertionError, "unreachable"),
        ("if k:\n    return 1\nraise OverflowError('too big')", 0, OverflowError, "too big"),
        ("if k:\n    return 1\nraise KeyError('lost')", 0, gk.KernelError, "KeyError: lost"),
        ("for i in range(k):\n    pass\nreturn i", 0, gk.KernelError, "'i' is read before"),
        ("x = 1 if k else None\nreturn x + 1", 0, gk.KernelError, "None"),
    ],
)
def test_fault(body, k, error, text):
    with pytest.raises(error, match=text) as caught:
        run(kernel(body), VALUES, k)
    assert isinstance(caught.value, gk.KernelError)


@pytest.mark.parametrize(
    "body",
    [
        "return k < len(a) and a[k] > 0",
        "return not (k >= len(a) or a[k] > 0)",
        "return a[k] > 0 if k < len(a) else False",
        "return k < 5 < a[k]",
        "assert k > 0, f'{a[k]}'\nreturn False",
        "return any(i > 4 or a[i] < 0 for i in range(k)) and False",
    ],
)
def test_a_load_behind_a_false_condition_is_no_fault(body):
    assert not run(kernel(body), VALUES, 9)[0]


def test_a_fault_names_the_line_in_the_helper():
    def at(a, i):
        return a[i]

    with pytest.raises(IndexError) as caught:
        run(lambda a: at(a, thread.x), VALUES, shape=6)
    assert (caught.value.lineno, caught.value.thread) == (at.__code__.co_firstlineno + 1, (5,))


def test_a_fault_in_a_built_in_names_the_users_line():
    with pytest.raises(ValueError) as caught:
        run(lambda image: gk.sample(image, math.nan, 0.0), np.ones((2, 2), np.float32))
    assert caught.value.filename == __file__


def test_without_checks_stray_reads_clamp():
    found = run(lambda a: a[thread.x - 7], VALUES, shape=14, checks=False)
    assert found.tolist() == [10, 10, 10, 20, 30, 40, 50, 10, 20, 30, 40, 50, 50, 50]


def test_without_checks_asserts_stay():
    with pytest.raises(AssertionError):
        run(kernel("assert k\nreturn 1 // k"), VALUES, 0, checks=False)
