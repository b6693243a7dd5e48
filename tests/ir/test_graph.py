"""What the graph's verifier refuses, and how a graph is printed."""

import pytest

from glkernel import _ir as ir
from glkernel._ir.dump_graph import dump_graph
from glkernel._ir.graph import Graph, LoopRegion
from glkernel._ir.verify import InvalidIR
from glkernel._ir.verify_graph import verify_graph

A = ir.Buffer("a", "float32", 1)


class Doubling:
    """`while x < 9: x += x`, from an element of `a`: for one thread, or with `lanes` for a fragment."""

    def __init__(self, lanes):
        self.g = g = Graph()
        self.loop = loop = LoopRegion(None, None, entry=None if lanes else g.true)
        if lanes:
            self.index = g.node("pixel", ir.FLOAT, 1, data=0)
            self.read = g.node("fetch", ir.FLOAT, 4, (self.index, self.index), A)
            self.lane = g.lane(self.read, 3)
            self.first = g.vector([self.lane, self.index, self.index, self.index])
        else:
            self.index = g.node("thread", ir.INT, 1, data=0)
            self.first = self.read = g.node("load", ir.FLOAT, 1, (self.index,), (A, ir.Part()))
        self.x = g.phi(loop, self.first, "x")
        self.sum = loop.following[self.x] = g("add", self.x, self.x)
        self.nine = g.const(9, ir.FLOAT)
        self.done = g("ge", self.x, self.nine)
        stop = g("or", g("any", self.done), g.spent(loop)) if lanes else self.done
        self.result = g.close(loop, stop, {"x": self.x})["x"]
        self.root = g("neg", self.result)


def test_dump_of_a_thread():
    it = Doubling(lanes=False)
    verify_graph([it.root], lanes=False)
    assert dump_graph({"result": it.root}).splitlines() == [
        "  %0: int = thread[0]()",
        "  %1: float = load[a](%0)",
        "  open-ended loop if True:",
        "    %2.x: float = phi(%1)",
        "    %3: float = add(%2.x, %2.x)",
        "    %4: bool = ge(%2.x, 9.0)",
        "    stop if %4",
        "    next %2.x = %3",
        "  %5.x: float = result(%2.x)",
        "  %6: float = neg(%5.x)",
        "  result = %6",
    ]


def test_dump_of_a_fragment():
    it = Doubling(lanes=True)
    verify_graph([it.root], lanes=True)
    assert dump_graph({"colour": it.root}).splitlines()[:5] == [
        "  %0: float = pixel[0]()",
        "  %1: floatx4 = fetch[a](%0, %0)",
        "  %2: float = swizzle[w](%1)",
        "  %3: floatx4 = vector(%2, %0, %0, %0)",
        "  open-ended loop:",
    ]


@pytest.mark.parametrize(
    ("lanes", "damage", "rule"),
    [
        (False, "it.sum.op = 'plus'", "no such operation"),
        (False, "it.sum.args = it.x, it.index", r"no form \(float, int\)"),
        (False, "it.root.type = ir.INT", r"no form \(float\) -> int"),
        (False, "it.root.width = 4", "cannot stand before lanes"),
        (False, "it.index.op = 'question'", "cannot stand before lanes"),
        (False, "it.root.serial = 0", "before its operand"),
        (False, "it.root = it.sum", "an output is inside a loop"),
        (False, "it.root.args = (it.sum,)", "outside that value's loop"),
        (False, "it.sum.args = it.first, it.first", "does not depend on"),
        (False, "it.nine.data = 9", "9 is not a float constant"),
        (False, "it.read.args = ()", "an int for each axis of a"),
        (False, "it.loop.following.clear()", "a first and a next value"),
        (False, "it.loop.following[it.x] = it.done", "another type"),
        (False, "it.loop.initial[it.x] = it.sum", "in another loop"),
        (False, "it.loop.following[it.x] = it.root", "not computed yet"),
        (False, "it.loop.exits.clear()", "no such exit"),
        (False, "it.loop.exits['x'] = it.g.phi(LoopRegion(None, None), it.first)", "a value of its loop"),
        (False, "it.loop.stop = it.sum", "one bool"),
        (False, "it.loop.entry = it.done", "that it can read"),
        (False, "it.loop.entry = None", "no entry"),
        (True, "it.index.op = 'thread'", "cannot stand after lanes"),
        (True, "it.root.width = 1", "width does not follow"),
        (True, "it.read.args = (it.index,)", "two scalar floats"),
        (True, "it.lane.data = (4,)", "lacks the lanes"),
        (True, "it.first.args = it.first.args[1:]", "do not fill it"),
        (True, "it.x.width = it.result.width = it.root.width = 1", "another type or width"),
        (True, "it.loop.trips = 3", "not open-ended"),
        (True, "it.loop.abort = it.done", "part of its stop"),
        (True, "it.loop.stop = it.done", "one bool"),
    ],
)
def test_verifier_names_the_broken_rule(lanes, damage, rule):
    it = Doubling(lanes)
    exec(damage)
    with pytest.raises(InvalidIR, match=rule):
        verify_graph([it.root], lanes=lanes)
