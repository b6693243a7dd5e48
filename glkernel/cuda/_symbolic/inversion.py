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

    def require(self, form: Linear, value: GridExpr) -> None:
        """Add an equation, and `x == n * (x // n) + x % n` for each division in it."""
        self.equations.append((form, value))
        for atom, _ in form.terms:
            if atom.op in ("floordiv", "mod") and atom.args not in self.divisions:
                dividend, divisor = atom.args
                if divisor.op == "const" and divisor.detail > 0 and atom.static:
                    self.divisions.add(atom.args)
                    quotient, rest = (self.unmasked.op(op, *atom.args) for op in ("floordiv", "mod"))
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
        return False

    def learn(self, atom: GridExpr, value: GridExpr) -> None:
        self.atoms[atom] = value
        if atom.op == "axis":
            self.axes[atom] = value
        elif atom.op == "bitxor":
            for side, other in (atom.args, atom.args[::-1]):
                if other.op == "const":
                    self.require(self.mask.exact(side), self.unmasked.op("bitxor", value, other))
