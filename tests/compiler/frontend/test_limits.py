"""Large programs compile to small, flat IR, and larger ones are refused."""

import numpy as np
import pytest
from support.translating import agree, run, translate

import glkernel as gk
from glkernel._compiler.frontend import limits
from glkernel._ir import walk


def kernel(lines, before=""):
    return before + "def kernel(a):\n    x = a[thread.x]\n" + "".join(f"    {line}\n" for line in lines)


def depth(body):
    return 1 + max((depth(child) for statement in body for child in walk.children(statement)), default=0)


def elif_chain(n):
    return kernel(
        ["if x < 0: r = 0", *(f"elif x == {i}: r = {i * i}" for i in range(n)), "else: r = x", "return r"]
    )


def elif_chain_of_different_variables(n):
    start = [f"v{i} = x" for i in range(n)] + ["if x < 0: pass"]
    return kernel([*start, *(f"elif x == {i}: v{i} = 0" for i in range(n)), f"return {_sum('v{}', n)}"])


def early_returns(n):
    return kernel([*(f"if x == {i}: return {i * i}" for i in range(n)), "return -1"])


def conditional_chain(n):
    return kernel(["return " + "".join(f"{i * i} if x == {i} else " for i in range(n)) + "-1"])


def long_sum(n):
    return kernel([f"return {_sum('x * {}', n * 4)}"])


def long_condition(n):
    return kernel(["return " + " and ".join(f"a[x % 3] != {i + 9}" for i in range(n))])


def loops_that_each_widen_the_next(n):
    lines = [line for i in range(n) for line in (f"t{i + 1} = 0", f"for _ in range(x % 2): t{i + 1} += t{i}")]
    return kernel(["t0 = x / 2", *lines, f"return t{n} + 0.5"])


def shift_register(n):
    shifts = [f"    v{i} = v{i + 1}" for i in range(n)]
    return kernel(
        [
            *(f"v{i} = 0" for i in range(n)),
            f"v{n} = 0.5",
            "for _ in range(x % 3):",
            *shifts,
            "return v0 + 0.5",
        ]
    )


def _sum(term, n):
    return " + ".join(term.format(i) for i in range(n))


A = np.array([0, 7, 299, 300, -1], np.int32)
SHAPES = [
    elif_chain,
    elif_chain_of_different_variables,
    early_returns,
    conditional_chain,
    long_sum,
    long_condition,
    loops_that_each_widen_the_next,
    shift_register,
]


@pytest.mark.parametrize("make", SHAPES)
def test_long_programs_are_right_flat_and_linear(make):
    agree(make(300), A, shape=len(A))
    small, large = (translate(make(n), A).kernel.body for n in (30, 300))
    assert depth(large) <= 4
    assert len(list(walk.statements(large))) <= 11 * len(list(walk.statements(small)))


def test_nested_loops_that_widen_are_not_translated_exponentially():
    lines = []
    for level in range(18):
        lines += [" " * level + f"t{level} = 0", " " * level + "for _ in range(x % 2):"]
    lines.append(" " * 18 + "t17 += 0.5")
    lines += [" " * level + f"t{level - 1} += t{level}" for level in range(17, 0, -1)]
    agree(kernel([*lines, "return t0"]), A, shape=len(A))


def helpers(levels, call):
    chain = "".join(f"def f{i + 1}(x):\n    return {call.format(f'f{i}')}\n" for i in range(levels))
    return kernel([f"return f{levels}(x)"], before="def f0(x):\n    return x + 1\n" + chain)


def test_helpers_ten_deep_that_each_call_the_next_twice():
    agree(helpers(10, "{0}({0}(x))"), A, shape=len(A))


def test_nesting_up_to_the_limit():
    agree(helpers(limits.NESTING - 2, "{0}(x) + 1"), A, shape=len(A))
    agree(
        kernel([" " * i + f"if x > {i}:" for i in range(90)] + [" " * 90 + "x = 0", "return x"]), A, shape=5
    )


def test_the_longest_list():
    lines = [f"v = [1] * {limits.LIST_LENGTH}", "v[x] = x", "return sum(v)"]
    assert run(kernel(lines), A, shape=len(A)).tolist() == (A + limits.LIST_LENGTH - 1).tolist()


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (kernel(["return ([0] * 1025)[x]"]), "1,025 items is over the limit of 1,024"),
        (kernel(["return ([0] * 10**12)[x]"]), "limit of 1,024"),
        (kernel(["return [i for i in range(10**9)]"]), "1,024 items"),
        (kernel(["x += 1"] * 10_000 + ["return x"]), "the limit is 10,000"),
        ("#" * 1_000_001, "the limit is 1,000,000"),
        (helpers(30, "{0}({0}(x))"), "more than 10,000 calls"),
        (helpers(120, "{0}(x)"), "nested more than 100 deep"),
        (kernel(["return " + "-" * 300 + "x"]), "nested more than 250 deep"),
        (kernel(["return " + "(" * 300 + "x" + ")" * 300]), "Python's parser"),
        (kernel(["return " + "x + " * 50_000 + "x"]), "Python's parser"),
    ],
    ids=lambda value: value[-24:],
)
def test_beyond_a_limit(text, words):
    with pytest.raises(gk.LimitError, match=words):
        translate(text, A)


def test_too_many_operations(monkeypatch):
    monkeypatch.setattr(limits, "STEPS", 5000)
    with pytest.raises(gk.LimitError, match="more than 5,000 operations"):
        translate(kernel(["for i in (1,) * 60:", "    for j in (1,) * 60: x += j", "return x"]), A)


def test_an_enormous_constant_is_refused_without_being_worked_out():
    with pytest.raises(gk.CompileError, match="does not fit"):
        translate(kernel(["return x + 9**9**9"]), A)
