"""An int as its single bits, and the arithmetic that takes it apart and puts it together again.

A bit stays symbolic for as long as it is a constant or a known place of some int. So shifts, masks,
rotations and any operator on disjoint bits make no node, and a run of places comes back as one field.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterator
from itertools import permutations, product
from typing import NamedTuple

from glkernel import _ir as ir
from glkernel._ir.graph import Graph, Node
from glkernel._ir.target.profile import FLOAT_INTEGER_LIMIT, Target

#: A shorter run costs less bit by bit than as a quotient and a remainder.
_SHORTEST_FIELD = 4
#: The most common factors that one operator takes out. A chain may be long, or a bit its own factor.
_MOST_FACTORS = 8


class Bit(NamedTuple):
    """A constant if `source` is None, else a bool, or bit `place` of an int that has `length` bits.

    An int that is shorter than the target's is a natural number.
    """

    flipped: bool
    source: Node | None = None
    place: int = 0
    length: int = 0

    def flip(self, when: bool = True) -> Bit:
        return Bit(not self.flipped, *self[1:]) if when else self

    def follows(self, other: Bit) -> bool:
        return self.length > 0 and self == other._replace(place=other.place + 1)


ZERO, ONE = Bit(False), Bit(True)
#: Two's complement, from the lowest bit to the sign.
Bits = tuple[Bit, ...]


def length_of(bits: Bits) -> int:
    """How many bits are left without the leading zeros."""
    return next((place + 1 for place in reversed(range(len(bits))) if bits[place] != ZERO), 0)


def shifted(bits: Bits, left: int) -> Bits:
    """A negative count shifts to the right."""
    count = min(abs(left), len(bits))
    return (ZERO,) * count + bits[: len(bits) - count] if left > 0 else bits[count:] + bits[-1:] * count


def truncated(bits: Bits, length: int) -> Bits:
    return bits[:length] + (ZERO,) * (len(bits) - length)


def sole_variable(*operands: Bits) -> Bit | None:
    """The one bit on which all the operands depend, if there is just one."""
    found = None
    for bits in operands:
        for bit in bits:
            if bit.source:
                if found and found[1:] != bit[1:]:
                    return None
                found = bit
    return found and found.flip(found.flipped)


def value_of(bits: Bits, variable: bool = False) -> int:
    """The int, where its sole variable has this value."""
    total = sum((bit.flipped != (variable and bit.source is not None)) << n for n, bit in enumerate(bits))
    return total - (total >> len(bits) - 1 << len(bits))


class BitAlgebra:
    """Operations on bits, which add their nodes to `g`. `taken` has the places read of each int."""

    def __init__(self, g: Graph, target: Target) -> None:
        self._g = g
        self._wraps = target.integers == "int"
        self._suffix = "_wrapping" if self._wraps else ""
        #: With floats, 2**24 takes a 25th bit, and the sign one more.
        self.length = 32 if self._wraps else FLOAT_INTEGER_LIMIT.bit_length() + 1
        self.taken: dict[Node, set[int]] = defaultdict(set)
        self._factors: dict[Bit, tuple[Bit, Bit]] = {}
        self._conditions: dict[Bit, Node] = {}

    # From nodes

    def constant(self, value: int) -> Bits:
        return tuple(ONE if value >> place & 1 else ZERO for place in range(self.length))

    def split(self, whole: Node, length: int) -> Bits:
        if whole.op == "const":
            return self.constant(whole.data)
        places = tuple(Bit(False, whole, place, length) for place in range(length))
        return places + (ZERO,) * (self.length - length)

    def of(self, condition: Node) -> Bit:
        if condition.op == "not":
            return self.of(condition.args[0]).flip()
        return Bit(condition.data) if condition.op == "const" else Bit(False, condition)

    # Logic

    def bitxor(self, a: Bit, b: Bit, most: int = _MOST_FACTORS) -> Bit:
        if a[1:] == b[1:]:
            return Bit(a.flipped != b.flipped)
        if not (a.source and b.source):
            return a.flip(b.flipped) if a.source else b.flip(a.flipped)
        if shorter := self._factored(self.bitxor, a, b, most):
            return shorter
        differ = self._g("ne", self.condition(a.flip(a.flipped)), self.condition(b.flip(b.flipped)))
        return self.of(differ).flip(a.flipped != b.flipped)

    def bitand(self, a: Bit, b: Bit) -> Bit:
        if ZERO in (a, b) or a == b.flip():
            return ZERO
        if a in (ONE, b) or b == ONE:
            return a if b == ONE else b
        if a.flipped and b.flipped:
            both = self.of(self._g("or", self.condition(a.flip()), self.condition(b.flip()))).flip()
        else:
            both = self.of(self._g("and", self.condition(a), self.condition(b)))
        self._factors[both] = a, b
        return both

    def bitor(self, a: Bit, b: Bit, most: int = _MOST_FACTORS) -> Bit:
        return self._factored(self.bitor, a, b, most) or self.bitand(a.flip(), b.flip()).flip()

    def _factored(self, combine: Callable[[Bit, Bit, int], Bit], a: Bit, b: Bit, most: int) -> Bit | None:
        """`|` or `^` of `x & y` and `x & z`, or of `x & y` and `~x & z`."""
        if most and a in self._factors and b in self._factors:
            for (x, y), (also_x, z) in product(*(permutations(self._factors[bit]) for bit in (a, b))):
                if x == also_x:
                    return self.bitand(x, combine(y, z, most - 1))
                if x == also_x.flip():
                    return self.select(x, y, z)
        return None

    def select(self, test: Bit, yes: Bit, no: Bit) -> Bit:
        if yes[1:] == no[1:]:
            return no if yes == no else self.bitxor(no, test)
        return self.of(self._g("select", *map(self.condition, (test, yes, no))))

    # To nodes

    def condition(self, bit: Bit) -> Node:
        if bit.flipped:
            return self._g("not", self.condition(bit.flip()))
        if bit.source is None or not bit.length:
            return bit.source or self._g.false
        if bit not in self._conditions:
            self.taken[bit.source].add(bit.place)
            self._conditions[bit] = self._test(bit.source, bit.place, bit.length)
        return self._conditions[bit]

    def _test(self, whole: Node, place: int, length: int) -> Node:
        g = self._g
        if place == length - 1:
            return g("lt", whole, 0) if length == self.length else g("ge", whole, 1 << place)
        if self._wraps:
            return g("lt", self._times(whole, 1 << 31 - place), 0)
        return g("ge", g("fract", g("mul", g("as_float", whole), 0.5 ** (place + 1))), 0.5)

    def join(self, bits: Bits) -> Node:
        """The int. Floats stay exact because what is negative, or 2**24 and more, is summed apart."""
        g, sign = self._g, len(bits) - 1
        while sign and bits[sign - 1] == bits[sign]:
            sign -= 1
        weights: dict[tuple[Bit, bool], int] = defaultdict(int)
        terms: tuple[list[Node], list[Node]] = [], []
        for start, stop in self._runs(bits, sign):
            bit, apart = bits[start], stop > min(sign, self.length - 2)
            if stop - start >= _SHORTEST_FIELD:
                terms[apart].append(self._times(self._field(bit, stop - start, stop > sign), 1 << start))
                continue
            for place in range(start, stop):
                weights[bits[place], place >= min(sign, self.length - 2)] += (
                    -1 if place == sign else 1
                ) << place
        for (bit, apart), weight in weights.items():
            if bit != ZERO:
                terms[apart].append(self._times(g("to_int", self.condition(bit)), weight))
        sums = [self._sum(group) for group in terms if group]
        return self._sum(sums) if sums else g.const(0)

    def _sum(self, terms: list[Node]) -> Node:
        """A chain compiles sooner, but with floats a tree runs faster: a CPU waits long for each sum."""
        cut = len(terms) - 1 if self._wraps else len(terms) // 2
        return self.plus(self._sum(terms[:cut]), self._sum(terms[cut:])) if cut else terms[0]

    def _runs(self, bits: Bits, sign: int) -> Iterator[tuple[int, int]]:
        """Stretches of consecutive places, up to the sign."""
        last = bits[sign]
        # A field can hold the sign if it is its source's too, or if all above it wraps away.
        signed = last.place == self.length - 1 or (self._wraps and sign == self.length - 1)
        start = sign
        while signed and start and bits[start].follows(bits[start - 1]):
            start -= 1
        yield start, sign + 1
        stop = start
        for start in reversed(range(stop)):
            beyond_floats = not self._wraps and start == self.length - 2
            if not start or beyond_floats or not bits[start].follows(bits[start - 1]):
                yield start, stop
                stop = start

    def _field(self, first: Bit, count: int, signed: bool) -> Node:
        """So many bits from `first` up, as a number."""
        g, whole, end = self._g, first.source, first.place + count
        assert whole
        field = g("floordiv", whole, 1 << first.place) if first.place else whole
        if signed or end == first.length < self.length:
            pass
        elif end >= self.length - 1:
            field = self.plus(field, self._times(g("to_int", g("lt", whole, 0)), 1 << count))
        else:
            field = g("mod", field, 1 << count)
        if first.flipped:
            return self.minus(g.const(-1 if signed else (1 << count) - 1), field)
        return field

    def plus(self, a: Node, b: Node) -> Node:
        return self._g(f"add{self._suffix}", a, b)

    def minus(self, a: Node, b: Node) -> Node:
        return self._g(f"sub{self._suffix}", a, b)

    def _times(self, a: Node, factor: int) -> Node:
        factor = (factor - ir.INT.low) % (1 << 32) + ir.INT.low
        if a.equals(1):
            return self._g.const(factor)
        return a if factor == 1 else self._g(f"mul{self._suffix}", a, factor)
