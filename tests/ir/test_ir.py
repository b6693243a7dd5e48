"""What the verifier refuses, and how the IR is printed."""

import pytest

from glkernel import _ir as ir
from glkernel._ir.dump import dump
from glkernel._ir.verify import InvalidIR, verify

SPAN = ir.Span("k.py", 3)
A, N = ir.Buffer("a", "float32", 1), ir.Scalar("n", ir.INT)
X, K, TEST = ir.Var("x", ir.FLOAT), ir.Var("k", ir.INT), ir.Var("", ir.BOOL)
ZERO, ONE, DONE = ir.Const(0, ir.INT), ir.Const(1, ir.INT), ir.Label("done")


def kernel_of(*body, result=X):
    return ir.Kernel("k", 1, (A,), (N,), body, (ir.Result("float32", (result,)),), SPAN)


def test_dump_of_a_valid_kernel():
    step = (
        ir.Assign(TEST, "lt", (K, ir.ThreadIndex(0)), SPAN),
        ir.Check(TEST, "index", "{0} is stray", (K,), SPAN),
        ir.If(TEST, (ir.Load(X, A, (K,), SPAN),), (ir.Exit(DONE),)),
    )
    kernel = kernel_of(
        ir.Block(DONE, (ir.For(K, N, ir.Extent(A, 0), ONE, step, SPAN),)),
        ir.Assign(ir.Var("x", ir.FLOAT), "add", (X, ir.Const(0.5, ir.FLOAT)), SPAN),
    )
    verify(kernel)
    assert dump(kernel).splitlines() == [
        "kernel k(a: float32[1], n: int) rank 1:",
        "  block @done:",
        "    for k in range(n, a.shape[0], 1):",
        "      %0: bool = lt(k, thread.index[0])",
        "      check %0 else index '{0} is stray' with k",
        "      if %0:",
        "        x: float = a[k]",
        "      else:",
        "        exit @done",
        "  x.1: float = add(x, 0.5)",
        "  result float32 x",
    ]


@pytest.mark.parametrize(
    ("kernel", "rule"),
    [
        (kernel_of(ir.Assign(X, "add", (X, ONE), SPAN)), "no operation"),
        (kernel_of(ir.Assign(K, "copy", (X,), SPAN)), "must be float"),
        (kernel_of(ir.Assign(X, "copy", (ir.Const(0.1, ir.FLOAT),), SPAN)), "not a float constant"),
        (kernel_of(ir.Assign(K, "copy", (ir.Const(2**31, ir.INT),), SPAN)), "not a int constant"),
        (kernel_of(ir.Assign(K, "copy", (ir.ThreadIndex(1),), SPAN)), "no axis 1"),
        (kernel_of(ir.Assign(K, "copy", (ir.Scalar("m", ir.INT),), SPAN)), "no argument"),
        (kernel_of(ir.Load(X, A, (ONE, ONE), SPAN)), "takes 1 indices"),
        (kernel_of(ir.If(ONE, ())), "must be bool"),
        (kernel_of(ir.Block(DONE, ()), ir.Exit(DONE)), "outside its block"),
        (kernel_of(ir.For(K, ZERO, N, ZERO, (), SPAN)), "step is zero"),
        (
            kernel_of(ir.For(K, ZERO, N, ONE, (ir.Assign(K, "copy", (N,), SPAN),), SPAN)),
            "counter is assigned",
        ),
        (kernel_of(ir.For(K, ZERO, N, ONE, (), SPAN), ir.Load(X, A, (K,), SPAN)), "outside its loop"),
        (kernel_of(ir.Check(TEST, "value", "", (X, X), SPAN)), "one float"),
        (kernel_of(result=ONE), "float32 result"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_verifier_names_the_broken_rule(kernel, rule):
    with pytest.raises(InvalidIR, match=rule):
        verify(kernel)


def test_only_a_lowered_kernel_has_low_level_operations_and_unrolled_copies():
    copy = ir.Assign(K, "copy", (N,), SPAN)
    for rule, kernel in {
        "no operation": kernel_of(ir.Assign(K, "add_wrapping", (N, N), SPAN)),
        "counter is assigned": kernel_of(copy, ir.For(K, ZERO, N, ONE, (), SPAN)),
    }.items():
        verify(kernel, lowered=True)
        with pytest.raises(InvalidIR, match=rule):
            verify(kernel)
    for rule, kernel in {
        "no operation": kernel_of(ir.Assign(X, "add_wrapping", (X, X), SPAN)),
        "counter is assigned": kernel_of(ir.For(K, ZERO, N, ONE, (copy,), SPAN)),
    }.items():
        with pytest.raises(InvalidIR, match=rule):
            verify(kernel, lowered=True)
