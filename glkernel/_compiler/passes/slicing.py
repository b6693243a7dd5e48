"""Rewrites `&`, `|` and `^` for targets that lack them, by bit slicing: one bool for each bit.

Taking an int apart and putting it together cost more than the logic, so an int stays in bits through
a chain of operators, shifts and selects, and around a loop, until something needs the whole.
"""

from __future__ import annotations

import math
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace

from glkernel import _ir as ir
from glkernel._ir.graph import Graph, LoopRegion, Node
from glkernel._ir.ops import OPS, fold
from glkernel._ir.schedule import Schedule
from glkernel._ir.target.profile import Target

from .bits import ONE, ZERO, BitAlgebra, Bits, length_of, shifted, sole_variable, truncated, value_of
from .flatten import Thread

_OPERATORS = ("bitand", "bitor", "bitxor")
#: The second operands with which these make `x - 1` or `~x`.
_MODIFIERS = {"add": -1, "sub": 1, "bitxor": -1}


def slice_bits(thread: Thread, target: Target) -> Thread:
    if target.has_bit_operators:
        return thread
    schedule = Schedule([thread.failed, *thread.answers, *(v for values in thread.results for v in values)])
    if not any(node.op in _OPERATORS for node in schedule.nodes):
        return thread
    g = Graph()
    slicer = _Slicer(g, schedule, target)
    slicer.scope(None, None)
    return replace(
        thread,
        graph=g,
        results=tuple(tuple(map(slicer.whole, values)) for values in thread.results),
        failed=slicer.whole(thread.failed),
        answers=tuple(map(slicer.whole, thread.answers)),
    )


@dataclass
class _Value:
    """A node's new form: whole, in bits, or both. It is `sliced` while nothing uses the whole."""

    whole: Node | None = None
    bits: Bits = ()
    sliced: bool = False


def _bare(node: Node) -> Node:
    return node.args[0] if node.op == "natural" else node


def _exponent(node: Node) -> int | None:
    """Of a constant power of two."""
    is_power = node.op == "const" and node.data > 0 and node.data.bit_count() == 1
    return node.data.bit_length() - 1 if is_power else None


class _Slicer:
    def __init__(self, g: Graph, schedule: Schedule, target: Target) -> None:
        self._g = g
        self._schedule = schedule
        self._algebra = BitAlgebra(g, target)
        self._values: dict[Node, _Value] = {}
        #: The phis that are carried as bits, and the lengths that have been tried for each.
        self._lengths: dict[Node, list[int]] = {}

    def whole(self, old: Node) -> Node:
        value = self._values[old]
        value.whole, value.sliced = value.whole or self._algebra.join(value.bits), False
        if value.whole.op != "const":
            value.whole.name = value.whole.name or old.name
        return value.whole

    def _bits(self, old: Node) -> Bits:
        value = self._values[old]
        value.bits = value.bits or self._algebra.split(self.whole(old), self._algebra.length)
        return value.bits

    def scope(self, old: LoopRegion | None, new: LoopRegion | None) -> None:
        for item in self._schedule.body[old]:
            if isinstance(item, LoopRegion):
                self._region(item, new)
            else:
                self._values[item] = self._node(item)

    # Operations

    def _node(self, node: Node) -> _Value:
        if node.op in _OPERATORS:
            return self._operator(node.op, *node.args)
        if node.op == "natural":
            return self._natural(node.args[0], node.args[1].data)
        if node.op == "select" and node.type is ir.INT:
            return self._select(node)
        bits: Bits = ()
        if node.args and all(arg.type is ir.INT for arg in node.args):
            bits = self._by_cases(node) or self._moved(node) or self._decided(node)
        elif node.op == "to_int" and node.args[0].type is ir.BOOL:
            bits = (self._algebra.of(self.whole(node.args[0])), *self._algebra.constant(0)[1:])
        if bits and node.type is ir.BOOL:
            return _Value(self._algebra.condition(bits[0]))
        if bits and any(self._values[arg].sliced for arg in node.args):
            return _Value(None, bits, sliced=True)
        return _Value(self._copy(node), bits)

    def _copy(self, node: Node) -> Node:
        args = tuple(map(self.whole, node.args))
        if OPS[node.op].types:
            return self._g(node.op, *args)
        return self._g.node(node.op, node.type, node.width, args, node.data)

    def _operator(self, op: str, left: Node, right: Node) -> _Value:
        for mask, other in ((left, right), (right, left)):
            if not self._values[other].sliced and (whole := self._by_shifts(op, _bare(mask), other)):
                length = (min if op == "bitand" else max)(length_of(self._bits(n)) for n in (mask, other))
                return _Value(whole, self._algebra.split(whole, length))
        algebra, logic = self._algebra, getattr(self._algebra, op)
        value = _Value(None, tuple(map(logic, self._bits(left), self._bits(right))), sliced=True)
        for mask, other in ((left, right), (right, left)):
            sign = self._bits(mask)[-1]
            if sign.source and set(self._bits(mask)) == {sign} and not self._values[other].sliced:
                cases = (tuple(logic(bit, case) for bit in self._bits(other)) for case in (ONE, ZERO))
                value.whole = self._g("select", algebra.condition(sign), *map(algebra.join, cases))
        return value

    def _by_shifts(self, op: str, mask: Node, other: Node) -> Node | None:
        """`1 << n` with any operator, and `~(1 << n)` or `(1 << n) - 1` with `&`, for a variable n."""
        g, algebra, form = self._g, self._algebra, mask.op.removesuffix("_wrapping")
        modified = op == "bitand" and mask.args and mask.args[-1].equals(_MODIFIERS.get(form, math.nan))
        unit = _bare(mask.args[0]) if modified else mask
        if unit.op != "shl" or not unit.args[0].equals(1) or unit.args[1].op == "const":
            return None
        x, count = self.whole(other), self.whole(unit.args[1])
        above = g("shr", x, count)
        if form in ("add", "sub"):
            return algebra.minus(x, g("shl", above, count))
        weight, is_set = self.whole(unit), algebra.condition(algebra.split(above, algebra.length)[0])
        if op == "bitand":
            common = g("select", is_set, weight, 0)
            return algebra.minus(x, common) if modified else common
        # In one step, since a float cannot hold a negative number without its bit 24.
        when_set = g.const(0) if op == "bitor" else algebra.minus(g.const(0), weight)
        return algebra.plus(x, g("select", is_set, when_set, weight))

    def _natural(self, operand: Node, length: int) -> _Value:
        value, bits = self._values[operand], self._bits(operand)
        if value.whole and bits[0].source is value.whole and length < length_of(bits):
            bits = self._algebra.split(value.whole, length)
        return replace(value, bits=truncated(bits, length))

    def _select(self, node: Node) -> _Value:
        algebra, test = self._algebra, self.whole(node.args[0])
        arms = [self._values[arm] for arm in node.args[1:]]
        yes, no = map(self._bits, node.args[1:])
        sliced = [arm.sliced for arm in arms]
        value = _Value(sliced=any(sliced))
        if not all(sliced):
            value.whole = self._g("select", test, *(arm.whole or algebra.join(arm.bits) for arm in arms))
        if value.whole and not value.sliced and any(bit.source for bit in yes + no):
            value.bits = algebra.split(value.whole, max(length_of(yes), length_of(no)))
        else:
            value.bits = tuple(algebra.select(algebra.of(test), a, b) for a, b in zip(yes, no, strict=True))
        return value

    def _by_cases(self, node: Node) -> Bits:
        """Any operation on ints that depend on just one bit, such as `-(x & 1)`."""
        algebra, op = self._algebra, OPS[node.op].form_of or node.op
        if node.type not in (ir.INT, ir.BOOL) or not OPS[op].numpy:
            return ()
        operands = [self._bits(arg) for arg in node.args]
        if not (variable := sole_variable(*operands)):
            return ()
        yes, no = (
            algebra.constant(fold(op, [(value_of(bits, case), ir.INT) for bits in operands]))
            for case in (True, False)
        )
        return tuple(a if a == b else variable.flip(b == ONE) for a, b in zip(yes, no, strict=True))

    def _moved(self, node: Node) -> Bits:
        """Arithmetic that only moves bits or drops them."""
        op, a, b = node.op.removesuffix("_wrapping"), node.args[0], node.args[-1]
        if op == "mul" and a.op == "const":
            a, b = b, a
        if op in ("shl", "shr") and b.op == "const" and b.data >= 0:
            return shifted(self._bits(a), b.data if op == "shl" else -b.data)
        if op in ("mul", "floordiv", "mod") and (count := _exponent(b)) is not None:
            bits = self._bits(a)
            return truncated(bits, count) if op == "mod" else shifted(bits, count if op == "mul" else -count)
        if op == "add" and all(ZERO in pair for pair in zip(self._bits(a), self._bits(b), strict=True)):
            return tuple(map(self._algebra.bitor, self._bits(a), self._bits(b)))
        return ()

    def _decided(self, node: Node) -> Bits:
        """A condition that the top bits settle."""
        a, b = node.args[0], node.args[-1]
        if node.op in ("lt", "ge") and b.equals(0) and self._values[a].sliced:
            return (self._bits(a)[-1].flip(node.op == "ge"),)
        if node.op in ("bitor_fits", "bitxor_fits") and self._has_room(a, 0) and self._has_room(b, 0):
            return (ONE,)
        if node.op == "mul_fits" and (count := _exponent(b)) is not None and self._has_room(a, count):
            return (ONE,)
        return ()

    def _has_room(self, old: Node, count: int) -> bool:
        """Whether it is surely from -2**24 to below 2**24, also when shifted left so far."""
        return len(set(self._bits(old)[-2 - count :])) == 1

    # Loops

    def _region(self, old: LoopRegion, parent: LoopRegion | None) -> None:
        """The body is built again until it bears out what was supposed of its phis."""
        g, algebra, phis = self._g, self._algebra, self._schedule.phis[old]
        settled = False
        while not settled:
            new = LoopRegion(parent, old.trips, old.copies)
            for phi in phis:
                self._values[phi] = self._phi(phi, new)
            carried = {phi: replace(self._values[phi]) for phi in phis}
            self.scope(old, new)
            settled = False not in [self._carry(phi, carried[phi], new) for phi in phis]

        new.entry, new.abort = (node and self.whole(node) for node in (old.entry, old.abort))
        stop = self.whole(old.stop)
        leaving = {r: old.exits[r.data[1]] for r in self._schedule.results[old] if r.op == "result"}
        exits: dict[Hashable, Node] = {}
        for result, value in leaving.items():
            if self._values[value].sliced or value in self._lengths:
                exits |= {(result, n): algebra.condition(bit) for n, bit in enumerate(self._bits(value))}
            else:
                exits[result] = self.whole(value)
        left = g.close(new, stop, exits)
        for result in self._schedule.results[old]:
            if result.op == "unfinished":
                self._values[result] = _Value(g.unfinished(new))
            elif result in left:
                self._values[result] = _Value(left[result])
            else:
                self._values[result] = self._sliced([left[result, n] for n in range(algebra.length)])

    def _sliced(self, conditions: Sequence[Node]) -> _Value:
        bits = tuple(map(self._algebra.of, conditions))
        return _Value(None, bits + (ZERO,) * (self._algebra.length - len(bits)), sliced=True)

    def _phi(self, phi: Node, region: LoopRegion) -> _Value:
        initial = phi.data.initial[phi]
        if phi not in self._lengths:
            return _Value(self._g.phi(region, self.whole(initial), phi.name))
        tried, bits = self._lengths[phi], self._bits(initial)
        tried[-1] = max(tried[-1], length_of(bits))
        conditions = map(self._algebra.condition, bits[: tried[-1]])
        return self._sliced([self._g.phi(region, c, f"{phi.name}_bit") for c in conditions])

    def _carry(self, phi: Node, carried: _Value, region: LoopRegion) -> bool:
        """Give the phi its next value. False if it must or should take another form."""
        algebra, following = self._algebra, phi.data.following[phi]
        if carried.whole:
            sliced = self._values[following].sliced
            region.following[carried.whole] = self.whole(following)
            if sliced and 3 * len(algebra.taken[carried.whole]) >= length_of(self._bits(following)):
                self._lengths[phi] = [0]
            return phi not in self._lengths
        tried, bits = self._lengths[phi], self._bits(following)
        if length_of(bits) > tried[-1]:
            tried.append(length_of(bits) if len(tried) == 1 else algebra.length)
            return False
        for own, bit in zip(carried.bits, bits, strict=True):
            if own.source:
                region.following[own.source] = algebra.condition(bit)
        return True
