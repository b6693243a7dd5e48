"""Execution masks, and a builder that simplifies expressions under what a mask's conditions imply."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property, reduce

from glkernel import _ir as ir
from glkernel._ir.ops import COMPARISONS, evaluate, result_type
from glkernel._ir.types import NARROW

from . import widths
from .expressions import ExprGraph, GridExpr, Tensor, postorder
from .linear import Bounds, Facts, Linear, bounds, interval, operation_bounds

_MIRRORED = {"le": "ge", "ge": "le", "eq": "eq"}


class Mask:
    """The threads for which all `conditions` hold. `facts` are the bounds on ints that follow from them.

    An expression made here is right for those threads, and may have any value for the others.
    """

    def __init__(
        self, graph: ExprGraph, conditions: tuple[GridExpr, ...] = (), facts: Facts | None = None
    ) -> None:
        self.graph, self.conditions, self.facts = graph, conditions, facts or {}

    @cached_property
    def active(self) -> GridExpr:
        """The mask as one bool expression."""
        return self.beyond(0)

    def beyond(self, first: int) -> GridExpr:
        """Whether the conditions from number `first` on hold."""
        return reduce(lambda a, b: self._logic("and", a, b), self.conditions[first:], self.graph.true)

    def within(self, other: Mask) -> bool:
        """Whether these threads are provably a subset of the others."""
        return set(other.conditions) <= set(self.conditions)

    def where(self, condition: GridExpr) -> Mask | None:
        """Those of the threads for which `condition` holds, or None if there provably are none."""
        mask, pending = self, [condition]
        while pending:
            part = pending.pop()
            if part.op == "and":
                pending += reversed(part.args)
            elif part.op == "not" and part.args[0].op == "or":
                pending += [self.negate(side) for side in reversed(part.args[0].args)]
            elif (decided := mask._decide(part)) is None:
                mask = Mask(self.graph, (*mask.conditions, part), mask._facts_with(part))
            elif not decided:
                return None
        return mask

    def _decide(self, condition: GridExpr) -> bool | None:
        if condition in self.conditions:
            return True
        if condition.op in _MIRRORED and condition.args[0].type is ir.INT:
            condition = self._compare(condition.op, *condition.args)
        return bool(condition.detail) if condition.op == "const" else None

    def _facts_with(self, condition: GridExpr) -> Facts:
        test = condition.args[0] if condition.op == "not" else condition
        if test.op not in _MIRRORED or test.args[1].type is not ir.INT or test.args[1].op != "const":
            return self.facts
        form, limit = self.exact(test.args[0]), test.args[1].detail
        if form.constant or not form.terms or form.primitive()[1] != 1:
            return self.facts
        low, high = bounds(form, self.facts)
        if test is condition:
            low = low if test.op == "le" else max(low, limit)
            high = high if test.op == "ge" else min(high, limit)
        elif test.op == "eq":
            low, high = low + (low == limit), high - (high == limit)
        facts = {**self.facts, form.terms: (low, high)}
        # From `i < n`, a bound on the scalar `n` is also one on `i`.
        own = Linear(tuple(term for term in form.terms if term[0].axes))
        if own.terms and own.terms != form.terms and own.primitive()[1] in (1, -1):
            (terms, sign), (least, most) = own.primitive(), bounds(form - own, self.facts)
            ends = sorted((sign * (low - most), sign * (high - least)))
            known = bounds(Linear(terms), self.facts)
            facts[terms] = max(known[0], ends[0]), min(known[1], ends[1])
        return facts

    def exact(self, node: GridExpr) -> Linear:
        """The node as an affine form that is exact. A sum that may wrap stays one opaque term."""
        form = Linear.of(node)
        return form if self.graph.holds(*interval(form)) else Linear(((node, 1),))

    def bounds(self, node: GridExpr) -> Bounds:
        return bounds(self.exact(node), self.facts)

    def reach(self, node: GridExpr) -> Bounds:
        """As `bounds`, and also for a sum that wraps only in other threads."""
        (low, high), (least, most) = self.bounds(node), bounds(Linear.of(node), self.facts)
        return (max(low, least), min(high, most)) if self.graph.holds(least, most) else (low, high)

    def from_linear(self, form: Linear) -> GridExpr:
        form = form.recombined()
        if not form.terms:
            return self.graph.const(form.constant)
        if len(form.terms) == 1 and form.terms[0][1] == 1 and not form.constant:
            return form.terms[0][0]
        atoms, factors = zip(*form.terms, strict=True)
        return self.integer("sum", atoms, interval(form), (factors, form.constant))

    def flatten(self, indices: Sequence[GridExpr], shape: Sequence[int]) -> GridExpr:
        flat = self.graph.const(0)
        for index, extent in zip(indices, shape, strict=True):
            flat = self.op("add", self.op("mul", flat, extent), index)
        return flat

    def unflatten(self, flat: GridExpr, shape: Sequence[int]) -> list[GridExpr]:
        indices = []
        for extent in reversed(shape[1:]):
            indices.append(self.op("mod", flat, extent))
            flat = self.op("floordiv", flat, extent)
        return [flat, *reversed(indices)][: len(shape)]

    def inside(self, indices: Sequence[GridExpr], shape: Sequence[int]) -> GridExpr:
        """Whether the indices, which do not wrap, lie in an array of that shape."""
        tests = [(self.op("ge", i, 0), self.op("lt", i, n)) for i, n in zip(indices, shape, strict=True)]
        return self.all(test for pair in tests for test in pair)

    def all(self, conditions: Iterable[GridExpr]) -> GridExpr:
        return reduce(lambda a, b: self._logic("and", a, b), conditions, self.graph.true)

    def load(self, tensor: Tensor, indices: Sequence[GridExpr], limits: Bounds | None = None) -> GridExpr:
        """`limits` are bounds on the elements, if any are known."""
        guard = None
        if tensor.dtype == "int32" and tensor.type is ir.INT and not self.graph.wraps:
            # Where ints are kept in floats, loading a large one faults, and a stray index may find one.
            safe = not tensor.external and Mask(self.graph).inside(indices, tensor.shape) is self.graph.true
            guard = None if safe else self._guard()
        limits = ir.ELEMENTS[tensor.dtype].limits or limits
        return self.graph.node("load", tensor.type, (*indices,), None, limits, (tensor,), guard)

    def op(self, op: str, *operands: GridExpr | int | float) -> GridExpr:
        """A Python number has 32 bits, or the type of a wider operand."""
        graph = self.graph
        wide = next((a.type for a in operands if isinstance(a, GridExpr) and a.type not in NARROW), None)
        args = tuple(a if isinstance(a, GridExpr) else graph.const(a, wide) for a in operands)
        if op == "copy":
            return args[0]
        if op == "select":
            return self._select(*args)
        if op == "not":
            return self.negate(args[0])
        if op in ("and", "or"):
            return self._logic(op, *args)
        kind = result_type(op, *(arg.type for arg in args))
        if wide or kind not in NARROW:
            return widths.apply(self, op, kind, args)
        if args[0].type is ir.INT and (simpler := self._on_integers(op, args[0], args[-1])) is not None:
            return simpler
        if all(arg.op == "const" for arg in args):
            value = evaluate(op, *(arg.detail for arg in args)).item()
            if graph.wraps or kind is not ir.INT or self._folds_exactly(op, args, value):
                return graph.const(value)
        if kind is ir.INT:
            limits = (
                (0, 1) if args[0].type is ir.BOOL else operation_bounds(op, [(a.low, a.high) for a in args])
            )
            return self.integer(op, args, limits)
        return graph.node(op, kind, args)

    def _folds_exactly(self, op: str, args: tuple[GridExpr, ...], value: int) -> bool:
        if op == "pow":
            base, exponent = abs(args[0].low), max(args[1].low, 0)
            return bool(base ** min(exponent, 32) <= self.graph.high)
        return op not in ("mul", "shl") and self.graph.holds(value, value)

    def _guard(self) -> GridExpr | None:
        return self.active if self.conditions else None

    def integer(
        self, op: str, args: tuple[GridExpr, ...], limits: Bounds | None, detail: object = None
    ) -> GridExpr:
        graph = self.graph
        if limits is not None and graph.holds(*limits):
            return graph.node(op, ir.INT, args, detail, limits)
        return graph.node(op, ir.INT, args, detail, guard=None if graph.wraps else self._guard())

    def negate(self, condition: GridExpr) -> GridExpr:
        if condition.op == "const":
            return self.graph.const(not condition.detail)
        if condition.op == "not":
            return condition.args[0]
        if condition.op in ("le", "ge") and condition.args[0].type is ir.INT:
            opposite = "gt" if condition.op == "le" else "lt"
            return Mask(self.graph)._compare(opposite, *condition.args)  # noqa: SLF001
        return self.graph.node("not", ir.BOOL, (condition,))

    def _logic(self, op: str, a: GridExpr, b: GridExpr) -> GridExpr:
        for this, other in ((a, b), (b, a)):
            if this.op == "const":
                return other if this.detail == (op == "and") else this
        return a if a is b else self.graph.node(op, ir.BOOL, (a, b))

    def _select(self, condition: GridExpr, yes: GridExpr, no: GridExpr) -> GridExpr:
        graph = self.graph
        if (decided := self._decide(condition)) is not None or yes is no:
            return yes if decided else no
        if yes.type is ir.BOOL:
            opposite = self.negate(condition)
            for test, other, taken, skipped in (
                (condition, opposite, yes, no),
                (opposite, condition, no, yes),
            ):
                if skipped in (test, graph.false):
                    return self._logic("and", test, taken)
                if skipped in (other, graph.true):
                    return self._logic("or", other, taken)
        args = (condition, yes, no)
        if yes.type not in NARROW:
            return widths.apply(self, "select", yes.type, args)
        limits = (min(yes.low, no.low), max(yes.high, no.high)) if yes.type is ir.INT else None
        return graph.node("select", yes.type, args, None, limits)

    def _on_integers(self, op: str, a: GridExpr, b: GridExpr) -> GridExpr | None:
        if op in COMPARISONS:
            return self._compare(op, a, b)
        if op == "mul" and a.op == "const":
            a, b = b, a
        known: int = b.detail if b.op == "const" else 0
        form = None
        match op:
            case "add" | "sub":
                form = Linear.of(a) + Linear.of(b) * (1 if op == "add" else -1)
            case "neg":
                form = Linear.of(a) * -1
            case "mul" if b.op == "const":
                form = Linear.of(a) * known
            case "shl" if b.op == "const" and 0 <= known < 31:
                form = Linear.of(a) * (1 << known)
            case "shr" if b.op == "const" and 0 <= known < 24:
                return self.op("floordiv", a, 1 << known)
            case "bitand" if 0 < known < self.graph.high and known & (known + 1) == 0:
                return self.op("mod", a, known + 1)
            case "floordiv" | "mod" if known > 0:
                form = self._divided(op, self.exact(a), known)
            case "min" | "max":
                low, high = bounds(self.exact(a) - self.exact(b), self.facts)
                if high <= 0 or low >= 0:
                    return a if (high <= 0) == (op == "min") else b
            case "abs" | "wrap_index" if self.bounds(a)[0] >= 0:
                return a
            case "wrap_index" if self.bounds(a)[1] < 0:
                return self.op("add", a, b)
            case "in_bounds":
                return self._logic("and", self.op("ge", a, self.op("neg", b)), self.op("lt", a, b))
            case "clamp_index":
                return self.op("max", self.op("min", self.op("wrap_index", a, b), self.op("sub", b, 1)), 0)
        if form is None or not all(
            self.graph.holds(n, n) for n in (form.constant, *dict(form.terms).values())
        ):
            return None
        return self.from_linear(form)

    def _divided(self, op: str, dividend: Linear, divisor: int) -> Linear | None:
        """The quotient or remainder, where one of them needs no division."""
        for rest in (dividend, Linear(tuple(t for t in dividend.terms if t[1] % divisor), dividend.constant)):
            low, high = bounds(rest, self.facts)
            if low // divisor == high // divisor:
                if op == "mod":
                    return rest - low // divisor * divisor
                return Linear(tuple((a, f // divisor) for a, f in (dividend - rest).terms), low // divisor)
        return None

    def _compare(self, op: str, a: GridExpr, b: GridExpr) -> GridExpr:
        """As `terms <= n`, `terms >= n` or `terms == n`, so that equal tests are one node."""
        graph = self.graph
        if op == "ne":
            return self.negate(self._compare("eq", a, b))
        excess = self.exact(a) - self.exact(b) + {"lt": 1, "gt": -1}.get(op, 0)
        test = {"lt": "le", "gt": "ge"}.get(op, op)
        low, high = bounds(excess, self.facts)
        if (test == "ge" or high <= 0) and (test == "le" or low >= 0):
            return graph.true
        if (test != "ge" and low > 0) or (test != "le" and high < 0):
            return graph.false
        terms, scale = excess.primitive()
        if not graph.holds(*interval(Linear(terms))):
            return graph.node(op, ir.BOOL, (a, b))
        test = test if scale > 0 else _MIRRORED[test]
        if test == "eq" and excess.constant % scale:
            return graph.false
        limit = -(excess.constant // scale) if test == "ge" else -excess.constant // scale
        return graph.node(test, ir.BOOL, (self.from_linear(Linear(terms)), graph.const(limit)))

    def substitute(self, roots: Iterable[GridExpr], values: Mapping[GridExpr, GridExpr]) -> list[GridExpr]:
        """The roots with `values` in place of some axes, simplified afresh."""
        roots, new, span = list(roots), dict(values), self.graph.span
        for node in postorder(roots):
            if node not in new:
                new[node] = node if node.axes.isdisjoint(values) else self._rebuilt(node, new)
        self.graph.span = span
        return [new[root] for root in roots]

    def _rebuilt(self, node: GridExpr, new: Mapping[GridExpr, GridExpr]) -> GridExpr:
        graph, args = self.graph, tuple(new[arg] for arg in node.args)
        mask = self if node.guard is None else self.where(new[node.guard])
        graph.span = node.span
        if mask is None:
            return graph.zero(node.type)
        if node.op == "sum":
            form = Linear((), node.detail[1])
            for arg, factor in zip(args, node.detail[0], strict=True):
                form += Linear.of(arg) * factor
            return mask.from_linear(_wrapped(form) if graph.wraps else form)
        if node.op == "load":
            return mask.load(node.tensors[0], args, (node.low, node.high))
        if node.op == "loop":
            args = (self._logic("and", self.active, args[0]), *args[1:])
        if node.op == "check":
            args = (self._logic("or", self.negate(self.active), args[0]), *args[1:])
        if node.op in ("loop", "output", "check"):
            return graph.node(node.op, node.type, args, node.detail, tensors=node.tensors)
        return mask.op(node.op, *args)


def _wrapped(form: Linear) -> Linear:
    def wrap(n: int) -> int:
        return (n + (1 << 31)) % (1 << 32) - (1 << 31)

    return Linear(tuple((atom, wrap(f)) for atom, f in form.terms if wrap(f)), wrap(form.constant))
