"""The dump and the verifier of the form that launches are traced in."""

import numpy as np
import pytest

from glkernel import _ir as ir
from glkernel import cuda
from glkernel._compiler.passes.liveness import Liveness
from glkernel._ir.verify import InvalidIR
from glkernel.cuda._rewrites.regions import make_region
from glkernel.cuda._symbolic.dump import dump
from glkernel.cuda._symbolic.expressions import ExprGraph, Tensor
from glkernel.cuda._symbolic.mask import Mask
from glkernel.cuda._symbolic.verify import verify

SPAN = ir.Span("kernel.py", 7)
CHECK = ir.Check(ir.Const(True, ir.BOOL), "index", "", (), SPAN)


class Example:
    """`if i < 100: total = sum(range(a[i]))` in 4 blocks of 32, where ints are kept in floats."""

    def __init__(self):
        graph = self.graph = ExprGraph((-(2**24), 2**24), SPAN)
        self.axes = [graph.axis(4, "block"), graph.axis(32, "thread")]
        self.index = Mask(graph).flatten(self.axes, (4, 32))
        mask = Mask(graph).where(Mask(graph).op("lt", self.index, 100))
        self.load = mask.load(Tensor("int32", ir.INT, (100,), external=True), [self.index])
        k, n, total = (ir.Var(name, ir.INT) for name in ("k", "n", "total"))
        zero, one = ir.Const(0, ir.INT), ir.Const(1, ir.INT)
        loop = ir.For(k, zero, n, one, (ir.Assign(total, "add", (total, k), SPAN),), SPAN)
        region = make_region(loop, Liveness((loop,), [total]), {})
        inputs = graph.const(0), self.load, graph.const(1), graph.const(0)
        self.loop = graph.node("loop", ir.BOOL, (mask.active, *inputs), region)
        self.output = graph.node("output", ir.INT, (self.loop,), 0)
        self.argument = graph.node("argument", ir.FLOAT, (), 0)
        self.half = graph.const(0.5)
        self.product = mask.op("mul", self.argument, self.half)
        self.check = graph.node("check", ir.BOOL, (mask.active,), CHECK)
        self.roots = [self.check, self.output, self.product]


def test_a_dump_shows_every_kind_of_node():
    assert dump(Example().roots).splitlines() == [
        "@0: int32[100]",
        "%0: int 0..3 = axis block",
        "%1: int 0..31 = axis thread",
        "%2: int 0..127 = sum(32 * %0, 1 * %1, 0)",
        "%3: bool = le(%2, 99)",
        "%4: bool = check index(%3)",
        "%5: int -16777216..16777216 = load(@0, %2) if %3",
        "%6: bool = loop(%3, 0, %5, 1, 0)",
        "%7: int -16777216..16777216 = output 0(%6)",
        "%8: float = argument 0",
        "%9: float = mul(%8, 0.5)",
        "roots %4, %7, %9",
    ]


@pytest.mark.parametrize(
    ("node", "attribute", "broken", "rule"),
    [
        ("load", "axes", lambda e: frozenset(), "axis that it does not list"),
        ("index", "low", lambda e: 128, "bounds are empty"),
        ("load", "guard", lambda e: e.index, "guard must be bool"),
        ("load", "guard", lambda e: e.check, "input is no value"),
        ("half", "detail", lambda e: 1, "value has another type"),
        ("argument", "type", lambda e: ir.BOOL, "a bool argument is a constant"),
        ("index", "args", lambda e: (e.axes[0], e.half), "sum is of ints"),
        ("index", "detail", lambda e: ((32, 0), 0), "needs a factor"),
        ("load", "args", lambda e: tuple(e.axes), "one int for each axis"),
        ("load", "type", lambda e: ir.FLOAT, "holds another type"),
        ("loop", "args", lambda e: e.loop.args[:2], "the region's inputs"),
        ("loop", "tensors", lambda e: e.load.tensors, "the region's arrays"),
        ("output", "args", lambda e: (e.load,), "must be a loop"),
        ("output", "detail", lambda e: 1, "no such output"),
        ("check", "args", lambda e: (e.index,), "takes a condition"),
        ("product", "type", lambda e: ir.INT, "gives another type"),
        ("product", "op", lambda e: "shl", r"no operation shl\(float, float\)"),
    ],
)
def test_the_verifier_names_the_broken_rule(node, attribute, broken, rule):
    example = Example()
    verify(example.roots, example.axes)
    setattr(getattr(example, node), attribute, broken(example))
    with pytest.raises(InvalidIR, match=f"near line 7: .*{rule}"):
        verify(example.roots, example.axes)


def test_every_launch_in_these_tests_is_verified(default_device, monkeypatch):
    @cuda.jit
    def number(out):
        out[cuda.grid(1)] = cuda.threadIdx.x

    monkeypatch.setattr(Mask, "substitute", lambda _, roots, values: list(roots))
    with pytest.raises(InvalidIR, match="the draw has no such axis"):
        number[2, 4](np.zeros(8, np.int32))
