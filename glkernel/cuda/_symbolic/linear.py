"""Affine forms of int expressions, and their bounds under a set of conditions.

An *atom* is any node that is not itself a sum or a constant.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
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


def operation_bounds(op: str, operands: Sequence[Bounds]) -> Bounds | None:
    """Bounds on an int operation before any wrapping, from those on its operands but a select's condition."""
    a, b = operands[0], operands[-1]
    size = max(-a[0], a[1])
    match op:
        case "add":
            return a[0] + b[0], a[1] + b[1]
        case "sub":
            return a[0] - b[1], a[1] - b[0]
        case "neg":
            return -a[1], -a[0]
        case "select":
            return min(a[0], b[0]), max(a[1], b[1])
        case "min":
            return min(a[0], b[0]), min(a[1], b[1])
        case "max":
            return max(a[0], b[0]), max(a[1], b[1])
        case "abs":
            return 0, size
        case "mul":
            corners = [x * y for x in a for y in b]
            return min(corners), max(corners)
        case "shl" if b[1] < 64:
            return operation_bounds("mul", [a, (1 << b[0] if b[0] >= 0 else 0, 1 << max(b[1], 0))])
        case "pow" if b[0] >= 0 and b[1] < 64:
            most = max(size, 1) ** b[1]
            return 0 if a[0] >= 0 else -most, most
        case "floordiv" if b[0] > 0:
            return min(a[0] // b[0], a[0] // b[1]), max(a[1] // b[0], a[1] // b[1])
        case "floordiv":
            return -size, size
        case "mod":
            return min(b[0] + 1, 0), max(b[1] - 1, 0)
        case "shr":
            least = min(max(b[0], 0), 64)
            return min(a[0], 0) >> least, max(a[1], 0) >> least
        case "bitand" if a[0] >= 0 or b[0] >= 0:
            return 0, min(high for low, high in (a, b) if low >= 0)
        case "bitand" | "bitor" | "bitxor":
            top = 1 << max(a[1], b[1], ~a[0], ~b[0]).bit_length()
            return 0 if a[0] >= 0 and b[0] >= 0 else -top, top - 1
    return None
