"""Finds which thread stores to a given element, so that the store can be drawn as a gather.

The indices of a store are equations in the grid's axes. They are solved digit by digit, like a
number in a mixed radix: a term is decided once the others together span less than its factor.
The answer is right for every thread that does store. For any other element it is arbitrary, so the
gather computes the indices again from the answer, and keeps the old value unless they match.
"""

from __future__ import annotations

from collections.abc import Sequence

from .expressions import GridExpr, postorder
from .linear import Linear, bounds
from .mask import Mask


def invert(mask: Mask, indices: Sequence[GridExpr], element: Sequence[GridExpr]) -> dict[GridExpr, GridExpr]:
    """Those axes that follow from `indices == element`, as expressions in `element`."""
    solver = _Solver(mask)
    for terms, (low, high) in mask.facts.items():
        if low == high:
            solver.require(Linear(terms), mask.graph.const(low))
    for index, position in zip(indices, element, strict=True):
        solver.require(mask.exact(index), position)
    while solver.advance():
        pass
    return solver.axes


class _Solver:
    """Each equation is an affine form and its value. `atoms` are the solved terms, some of them `axes`."""

    def __init__(self, mask: Mask) -> None:
        self.mask, self.unmasked = mask, Mask(mask.graph)
        self.equations: list[tuple[Linear, GridExpr]] = []
        self.atoms: dict[GridExpr, GridExpr] = {}
        self.axes: dict[GridExpr, GridExpr] = {}
        self.divisions: set[tuple[GridExpr, ...]] = set()
        #: The dividend, divisor, quotient and remainder of each division by a scalar that is not yet undone.
        self.divided: list[tuple[GridExpr, ...]] = []

    def require(self, form: Linear, value: GridExpr) -> None:
        """Add an equation, and `x == n * (x // n) + x % n` for each division in it."""
        self.equations.append((form, value))
        for atom, _ in form.terms:
            if atom.op in ("floordiv", "mod") and atom.args not in self.divisions:
                dividend, divisor = atom.args
                if dividend.axes and _is_stride(divisor) and atom.static:
                    self.divisions.add(atom.args)
                    quotient, rest = (self.unmasked.op(op, *atom.args) for op in ("floordiv", "mod"))
                    if divisor.op != "const":
                        self.divided.append((dividend, divisor, quotient, rest))
                        continue
                    parts = Linear.of(quotient) * divisor.detail + Linear.of(rest)
                    self.require(self.mask.exact(dividend) - parts, self.mask.graph.const(0))

    def value_of(self, atom: GridExpr) -> GridExpr | None:
        if atom not in self.atoms and atom.axes <= self.axes.keys():
            # Elements that nobody stores to have arbitrary axes, which must not fault or run loops.
            harmless = self.mask.graph.wraps or atom.static
            if harmless and all(node.op != "loop" for node in postorder([atom])):
                self.atoms[atom] = self.unmasked.substitute([atom], self.axes)[0]
        return self.atoms.get(atom)

    def advance(self) -> bool:
        """Solve for one more term, if any equation allows."""
        op = self.unmasked.op
        for number, (form, value) in enumerate(self.equations):
            value, unknown = op("sub", value, form.constant), []
            for atom, factor in form.terms:
                if (known := self.value_of(atom)) is None:
                    unknown.append((atom, factor))
                else:
                    value = op("sub", value, op("mul", known, factor))
            for atom, factor in sorted(unknown, key=lambda term: -abs(term[1])):
                sign = 1 if factor > 0 else -1
                rest = Linear(tuple(term for term in unknown if term[0] is not atom)) * sign
                low, high = bounds(rest, self.mask.facts)
                if high - low < abs(factor):
                    shifted = op("sub", op("mul", value, sign), low)
                    self.equations[number] = (rest, op("add", op("mod", shifted, abs(factor)), low))
                    self.learn(atom, op("floordiv", shifted, abs(factor)))
                    return True
            if self.mask.graph.wraps and self.divide(number, Linear(tuple(unknown)), value):
                return True
        for parts in self.divided if self.mask.graph.wraps else ():
            dividend, divisor, quotient, remainder = parts
            if quotient in self.atoms and remainder in self.atoms:
                self.divided.remove(parts)
                whole = op("add", op("mul", self.atoms[quotient], divisor), self.atoms[remainder])
                self.require(self.mask.exact(dividend), whole)
                return True
        return False

    def divide(self, number: int, unknown: Linear, value: GridExpr) -> bool:
        """Split `stride * x + rest == value`, where the stride is a scalar and `0 <= rest < stride`."""
        op, facts = self.unmasked.op, self.mask.facts
        for atom, factor in unknown.terms:
            if (product := self.product(atom)) is None or factor < 0:
                continue
            stride, rest = op("mul", product[1], factor), unknown - Linear.of(atom) * factor
            largest = Linear(())  # The rest, with each remainder at its most.
            for term, scale in rest.terms:
                is_remainder = term.op == "mod" and scale > 0 and _is_stride(term.args[1])
                largest += (self.mask.exact(term.args[1]) - 1 if is_remainder else Linear.of(term)) * scale
            room = self.mask.exact(stride) - largest
            if _is_stride(stride) and bounds(rest, facts)[0] >= 0 and bounds(room, facts)[0] > 0:
                self.equations[number] = rest, op("mod", value, stride)
                self.require(self.mask.exact(product[0]), op("floordiv", value, stride))
                return True
        return False

    def product(self, atom: GridExpr) -> tuple[GridExpr, GridExpr] | None:
        """Its other factor and its stride, if it is a product with a stride that cannot wrap."""
        if atom.op == "mul" and (atom.low, atom.high) != (self.mask.graph.low, self.mask.graph.high):
            for side, other in (atom.args, atom.args[::-1]):
                if _is_stride(other):
                    return side, other
        return None

    def learn(self, atom: GridExpr, value: GridExpr) -> None:
        self.atoms[atom] = value
        if atom.op == "axis":
            self.axes[atom] = value
        elif self.mask.graph.wraps and (product := self.product(atom)):
            self.require(self.mask.exact(product[0]), self.unmasked.op("floordiv", value, product[1]))
        elif atom.op == "bitxor":
            for side, other in (atom.args, atom.args[::-1]):
                if other.op == "const" or (other.static and not other.axes and self.mask.graph.wraps):
                    self.require(self.mask.exact(side), self.unmasked.op("bitxor", value, other))


def _is_stride(node: GridExpr) -> bool:
    """Whether it is positive, and the same for every thread."""
    return node.static and not node.axes and node.low > 0
