"""Affine forms of int expressions, and their bounds under a set of conditions.

An *atom* is any node that is not itself a sum or a constant.
"""

from __future__ import annotations

import math
from dataclasses import dataclass

from .expressions import GridExpr

Terms = tuple[tuple[GridExpr, int], ...]
Bounds = tuple[int, int]

#: What the enclosing branch conditions imply: bounds on sums, keyed by their `primitive` terms.
Facts = dict[Terms, Bounds]


@dataclass(frozen=True)
class Linear:
    """`constant` plus the sum of `factor * atom`, in unbounded integers."""

    terms: Terms = ()
    constant: int = 0

    @staticmethod
    def of(node: GridExpr) -> Linear:
        """The node's value, modulo 2**32 if it may wrap."""
        if node.op == "const":
            return Linear((), node.detail)
        if node.op == "sum":
            factors, constant = node.detail
            return Linear(tuple(zip(node.args, factors, strict=True)), constant)
        return Linear(((node, 1),))

    def __add__(self, other: Linear | int) -> Linear:
        if isinstance(other, int):
            return Linear(self.terms, self.constant + other)
        factors = dict(self.terms)
        for atom, factor in other.terms:
            factors[atom] = factors.get(atom, 0) + factor
        terms = sorted(((a, f) for a, f in factors.items() if f), key=lambda term: term[0].serial)
        return Linear(tuple(terms), self.constant + other.constant)

    def __mul__(self, scale: int) -> Linear:
        return Linear(tuple((a, f * scale) for a, f in self.terms if scale), self.constant * scale)

    def __sub__(self, other: Linear | int) -> Linear:
        return self + other * -1

    def primitive(self) -> tuple[Terms, int]:
        """The terms divided by a scale that leaves no common factor, and the first one positive."""
        scale = math.gcd(*(factor for _, factor in self.terms)) * (1 if self.terms[0][1] > 0 else -1)
        return tuple((atom, factor // scale) for atom, factor in self.terms), scale

    def recombined(self) -> Linear:
        """With each `n * (x // n) + x % n` turned back into `x`."""
        for atom, factor in self.terms:
            if atom.op == "mod" and atom.args[1].op == "const":
                whole = factor * atom.args[1].detail
                for other, other_factor in self.terms:
                    if other.op == "floordiv" and other.args == atom.args and other_factor == whole:
                        pair = Linear(((atom, factor),)) + Linear(((other, whole),))
                        return (self - pair + Linear.of(atom.args[0]) * factor).recombined()
        return self


def _scaled(bounds: Bounds, scale: int) -> Bounds:
    low, high = bounds[0] * scale, bounds[1] * scale
    return (low, high) if scale >= 0 else (high, low)


def interval(form: Linear) -> Bounds:
    """Bounds that hold for every thread."""
    parts = [_scaled((atom.low, atom.high), factor) for atom, factor in form.terms]
    return form.constant + sum(p[0] for p in parts), form.constant + sum(p[1] for p in parts)


def bounds(form: Linear, facts: Facts) -> Bounds:
    """Bounds that hold where the facts do."""
    if not facts or not form.terms:
        return interval(form)
    parts = [_scaled(_atom_bounds(atom, facts), factor) for atom, factor in form.terms]
    low, high = form.constant + sum(p[0] for p in parts), form.constant + sum(p[1] for p in parts)
    factors = dict(form.terms)
    for terms, known in facts.items():
        scale = factors.get(terms[0][0], 0) // terms[0][1]
        if len(terms) > 1 and scale and all(factors.get(a) == f * scale for a, f in terms):
            part, rest = _scaled(known, scale), bounds(form - Linear(terms) * scale, facts)
            low, high = max(low, part[0] + rest[0]), min(high, part[1] + rest[1])
    return low, high


def _atom_bounds(atom: GridExpr, facts: Facts) -> Bounds:
    low, high = facts.get(((atom, 1),), (atom.low, atom.high))
    if atom.op == "floordiv" and atom.cost < 20 and (divisor := atom.args[1]).op == "const":
        dividend = Linear.of(atom.args[0])
        if divisor.detail > 0 and interval(dividend) == (atom.args[0].low, atom.args[0].high):
            least, most = bounds(dividend, facts)
            low, high = max(low, least // divisor.detail), min(high, most // divisor.detail)
    return low, high


def operation_bounds(op: str, args: tuple[GridExpr, ...]) -> Bounds | None:
    """Bounds on an int operation that is not linear, before any wrapping."""
    a, b = args[0], args[-1]
    size = max(-a.low, a.high)
    match op:
        case "select":
            return min(args[1].low, b.low), max(args[1].high, b.high)
        case "min":
            return min(a.low, b.low), min(a.high, b.high)
        case "max":
            return max(a.low, b.low), max(a.high, b.high)
        case "abs":
            return 0, size
        case "mul":
            corners = [x * y for x in (a.low, a.high) for y in (b.low, b.high)]
            return min(corners), max(corners)
        case "floordiv" if b.low > 0:
            return min(a.low // b.low, a.low // b.high), max(a.high // b.low, a.high // b.high)
        case "floordiv":
            return -size, size
        case "mod":
            return min(b.low + 1, 0), max(b.high - 1, 0)
        case "shr":
            return min(a.low, 0), max(a.high, 0)
        case "bitand" if a.low >= 0 or b.low >= 0:
            return 0, min(side.high for side in args if side.low >= 0)
        case "bitor" | "bitxor" if a.low >= 0 and b.low >= 0:
            return 0, (1 << max(a.high, b.high).bit_length()) - 1
        case "to_int" if a.type.value == "bool":
            return 0, 1
    return None
