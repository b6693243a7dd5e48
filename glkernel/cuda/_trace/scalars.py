"""The int scalars of a launch: constants of its trace at first, and inputs once they are seen to change.

An input has a range, which keeps index arithmetic in 32 bits. The trace may assume more of it where that
saves a check or bounds a loop. All of this becomes guards of the recording, which the host tests.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import reduce
from operator import or_
from typing import Any

from glkernel import _ir as ir
from glkernel._ir.target import formula
from glkernel.cuda._grid import extent
from glkernel.cuda._symbolic import widths
from glkernel.cuda._symbolic.expressions import ExprGraph, GridExpr, axes_of
from glkernel.cuda._symbolic.linear import Bounds, Linear, bounds
from glkernel.cuda._symbolic.mask import Mask

#: A scatter by so many threads takes longer than a trace.
_LARGE_SCATTER = 1 << 16


class NeedsConstantsError(Exception):
    """The draws depend on the values of some scalars. `scalars` has a bit for each."""

    def __init__(self, scalars: int) -> None:
        self.scalars = scalars


def require_constants(nodes: Sequence[GridExpr]) -> None:
    if scalars := reduce(or_, (node.scalars for node in nodes), 0):
        raise NeedsConstantsError(scalars)


def prefer_constants(indices: Sequence[GridExpr]) -> None:
    """Before a scatter to these indices, which constants might turn into a gather."""
    if all(index.static for index in indices) and extent(axes_of(indices)) >= _LARGE_SCATTER:
        require_constants(indices)


class History:
    """The values that a kernel's int scalars have had, in launches of one set of sizes.

    A bool is a constant, with a recording for either value, unless there are `free_bools`.
    """

    def __init__(self, scalars: Sequence[ir.Scalar], values: Sequence[Any], free_bools: bool = False) -> None:
        self._types = [scalar.type for scalar in scalars]
        self._whole = [n for n, kind in enumerate(self._types) if kind.kind not in "fc"]
        #: The least and the greatest value of each that may be an input.
        self._seen = {
            n: (values[n], values[n]) for n in self._whole if free_bools or self._types[n] is not ir.BOOL
        }
        self._inputs: set[int] = set()

    def note(self, values: Sequence[Any]) -> None:
        for number, (low, high) in self._seen.items():
            if not low <= values[number] <= high:
                self._seen[number] = min(low, values[number]), max(high, values[number])
                self._inputs.add(number)

    def fix(self, scalars: int) -> None:
        """Keep these constant from now on, given as bits."""
        self._seen = {n: seen for n, seen in self._seen.items() if not scalars >> n & 1}
        self._inputs &= self._seen.keys()

    def constants(self, values: Sequence[Any]) -> tuple[Any, ...]:
        return tuple([None if n in self._inputs else values[n] for n in self._whole])

    def ranges(self, values: Sequence[Any], device_ints: Bounds) -> list[Bounds | None]:
        """For each input, the first of a few ranges that holds all of its values so far."""
        return [
            wide_range(self._types[n], self._seen[n], values[n], device_ints) if n in self._inputs else None
            for n in range(len(values))
        ]


def wide_range(kind: ir.Type, seen: Bounds, value: int, device_ints: Bounds) -> Bounds | None:
    """The first leaves room for a product with a size, and the last in the device's ints for a sum."""
    if kind is ir.BOOL:
        return 0, 1
    bits = device_ints[1].bit_length()
    for top in (1 << bits // 2, 1 << 22, 1 << bits - 2):
        if -top <= seen[0] and seen[1] < top:
            return max(min(seen[0], 1) if seen[0] >= 0 else -top, kind.low), min(top - 1, kind.high)
    low, high = device_ints if kind is ir.INT else (kind.low, kind.high)
    return (low, high) if low <= value <= high else None


class Scalars:
    """The scalars in one trace. `nodes` has an expression for each of `values`."""

    def __init__(
        self,
        graph: ExprGraph,
        scalars: Sequence[ir.Scalar],
        values: Sequence[Any],
        ranges: Sequence[Bounds | None],
    ) -> None:
        self.graph, self.values = graph, values
        self.nodes: list[GridExpr] = []
        self._inputs: dict[int, GridExpr] = {}
        self._assumed: list[tuple[Linear, Bounds]] = []
        self._whole = [n for n, scalar in enumerate(scalars) if scalar.type.kind not in "fc"]
        for number, (scalar, limits) in enumerate(zip(scalars, ranges, strict=True)):
            if limits:
                kind = ir.INT if graph.holds(*limits) else scalar.type
                node = self._inputs[number] = graph.node("argument", kind, (), number, limits)
                is_bool, mask = scalar.type is ir.BOOL, Mask(graph)
                self.nodes.append(
                    mask.op("ne", node, 0) if is_bool else widths.convert(mask, node, scalar.type)
                )
            elif number in self._whole:
                self.nodes.append(graph.const(values[number], scalar.type))
            else:
                self.nodes.append(graph.node("argument", scalar.type, (), number))

    def guards(self) -> Iterator[tuple[formula.Expr, int, int]]:
        """Expressions of the scalars, with the bounds that the trace relies on."""
        for number in self._whole:
            node = self._inputs.get(number)
            yield formula.given(number), *((node.low, node.high) if node else (int(self.values[number]),) * 2)
        for form, limits in self._assumed:
            yield sum((formula.given(a.detail) * f for a, f in form.terms), formula.ZERO), *limits

    def _split(self, form: Linear) -> tuple[Linear, int]:
        """The terms that are inputs, and their sum in this launch."""
        terms = tuple(term for term in form.terms if term[0].op == "argument")
        return Linear(terms), sum(self.values[atom.detail] * factor for atom, factor in terms)

    def assume(self, mask: Mask, condition: GridExpr) -> bool:
        """Make a condition hold for all these threads by bounding the inputs, if this launch allows."""
        if not condition.scalars:
            return False
        if condition.op == "and":
            held = [self.assume(mask, part) or not mask.where(mask.negate(part)) for part in condition.args]
            return all(held)
        if condition.op not in ("le", "ge") or condition.args[0].type is not ir.INT:
            return False
        excess = (mask.exact(condition.args[0]) - mask.exact(condition.args[1])) * (
            1 if condition.op == "le" else -1
        )
        if bounds(excess, mask.facts)[1] <= 0:
            return True
        # A test of the mask, such as `i < n`, may bound the threads' part by other inputs.
        tests = [(Linear(terms), limits) for terms, limits in mask.facts.items() if len(terms) > 1]
        spare = [Linear(()), *(form * -1 + high for form, (_, high) in tests)]
        spare += [form - low for form, (low, _) in tests]
        return any(self._assume_at_most_zero(mask, excess + slack) for slack in spare)

    def _assume_at_most_zero(self, mask: Mask, form: Linear) -> bool:
        inputs, value = self._split(form)
        most = -bounds(form - inputs, mask.facts)[1]
        if not inputs.terms or value > most:
            return False
        (atom, factor), *others = inputs.terms
        if others:
            self._assumed.append((inputs, (min(bounds(inputs, {})[0], most), most)))
        elif factor > 0:  # The nodes that are already made keep their wider bounds, which still hold.
            atom.high = min(atom.high, most // factor)
        else:
            atom.low = max(atom.low, -(most // -factor))
        return True

    def assume_small(self, mask: Mask, op: str, left: GridExpr, right: GridExpr) -> None:
        """Bound the right side of a shift, a power or an `^`, since no later test bounds the result."""
        if right.scalars and right.type.kind in "iu" and (small := widths.narrow(mask, right)):
            bits = self.graph.high.bit_length()
            limits = [(1 << left.high.bit_length()) - 1] if op == "bitxor" else [bits // 2 - 1, bits - 2]
            any(self.assume(mask, mask.op("le", small, min(most, self.graph.high))) for most in limits)

    def trips(self, mask: Mask, distance: GridExpr, step: GridExpr) -> int | None:
        """A power of two that no thread's iterations exceed, in any launch with about as many as this one."""
        form = mask.exact(distance)
        inputs, value = self._split(form)
        if not inputs.terms or step.op != "const" or any(a.op != "axis" for a, _ in (form - inputs).terms):
            return None
        stride, others = abs(step.detail), bounds(form - inputs, mask.facts)[1]
        most = max(1 << (-(-max(value + others, 1) // stride) - 1).bit_length(), 4)
        least = most // 2 * stride - others + 1 if most > 4 else min(bounds(inputs, {})[0], value)
        self._assumed.append((inputs, (least, most * stride - others)))
        return most
