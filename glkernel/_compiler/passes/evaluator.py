"""The range analysis's values: what is known of each along a path, and the operations on them."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass, replace
from itertools import count
from typing import Any

from glkernel import _ir as ir
from glkernel._ir import walk
from glkernel._ir.ops import fold, result_type
from glkernel._ir.target import formula as f

from .facts import EITHER, Facts, Interval, Known, both, decide
from .host import BEYOND_FLOAT_INTEGERS, Host
from .integers import Integers
from .liveness import Name
from .long_ranges import ANY_LONG
from .longs import Longs
from .unroll import inlined_size

#: The origin of ints that the host knows exactly.
_HOST = 0


@dataclass
class FlowState:
    variables: dict[ir.Var, Known]
    facts: Facts

    def fork(self, facts: Facts) -> FlowState:
        return FlowState(dict(self.variables), both(self.facts, facts))


class Evaluator:
    """`wide` has the int64 variables and lists that do not fit an int. It grows as more are found."""

    def __init__(self, kernel: ir.Kernel, host: Host, wide: set[Name]) -> None:
        self._kernel = kernel
        self._host = host
        self._integers = Integers(self, host)
        self._longs = Longs(self, host)
        self._wide = wide
        self._narrowed: dict[Name, Any] = {}
        self._mutable = walk.mutable_variables(kernel)
        self._locals: dict[ir.Value, Known] = {}
        self._numbers: dict[Hashable, int] = {}
        self._fresh = count(_HOST + 1)
        self._path = FlowState({}, {})
        self._out: list[ir.Statement] = []
        self._span = kernel.span
        self._emitted = self._inlined = 0

    # Values

    def _number(self, *key: Hashable) -> int:
        return self._numbers.get(key) or self._numbers.setdefault(key, next(self._fresh))

    def _unknown(self, value: ir.Value, number: int | None = None) -> Known:
        value = self._holder(value) if isinstance(value, ir.Var) and value in self._mutable else value
        bounds = self._integers.anything if value.type is ir.INT else EITHER
        bounds = ANY_LONG if value.type is ir.INT64 else bounds
        return Known(value, number or next(self._fresh), bounds)

    def _holder(self, name: Any) -> Any:
        """The variable or list that stands for this one in the rewritten kernel."""
        if name.type is not ir.INT64 or name in self._wide:
            return name
        return self._narrowed.get(name) or self._narrowed.setdefault(name, replace(name, type=ir.INT))

    def _held(self, name: Name, known: Known) -> Known:
        """The value in the type of the holder of `name`, which is an int64."""
        if known.value.type is ir.INT64:
            self._wide.add(name)
        return self._longs.widen(known) if name in self._wide else known

    def _exactly(self, value: ir.Value, expr: f.Expr) -> Known:
        return Known(value, self._number(value.type, expr), Interval(expr, expr), _HOST, expr)

    def const(self, value: float, type: ir.Type = ir.INT) -> Known:
        constant = ir.Const(type.python(value), type)
        if type is ir.INT64:
            return Known(constant, self._number(type, constant.value), Interval.of(int(value), int(value)))
        if type.kind == "f":
            return Known(constant, self._number(type, repr(constant.value)))
        return self._exactly(constant, f.lift(int(value)))

    def _read(self, value: ir.Value, path: FlowState | None = None) -> Known:
        path = path or self._path
        if isinstance(value, ir.Const):
            return self._literal(value.value, value.type)
        if isinstance(value, ir.Var):
            known = (path.variables if value in self._mutable else self._locals).get(value)
            known = known or self._literal(0, value.type)
        else:
            known = self._locals.get(value) or self._locals.setdefault(value, self._input(value))
        if known.value.type is ir.INT64 and (nearest := self._numbers.get(("to_int", known.number))):
            return self._longs.bounded_by(known, path.facts.get(nearest))
        return known.under(path.facts)

    def _literal(self, value: float, type: ir.Type) -> Known:
        return self._longs.const(int(value)) if type is ir.INT64 else self.const(value, type)

    def _input(self, value: ir.Scalar | ir.ThreadIndex | ir.Extent) -> Known:
        if isinstance(value, ir.ThreadIndex):
            return Known(value, next(self._fresh), Interval(f.ZERO, self._host.shape[value.axis] - 1))
        if isinstance(value, ir.Extent):
            length = self._host.extent(value)
            return self.const(length.constant) if length.is_constant else self._exactly(value, length)
        return (
            self._exactly(value, self._host.scalar(value)) if value.type is ir.INT else self._unknown(value)
        )

    def _is_constant(self, value: ir.Value) -> bool:
        return isinstance(self._read(value).value, ir.Const)

    def _bind(self, var: ir.Var, known: Known, holder: ir.Var | None = None) -> None:
        if not isinstance(known.value, ir.Const):
            found = known.number, known.range, known.base, known.offset, known.implies, known.courses
            known = Known(holder or var, *found)
        (self._path.variables if var in self._mutable else self._locals)[var] = known

    def _assign(self, var: ir.Var, known: Known) -> None:
        holder, held = var, known
        if var.type is ir.INT64:
            held = self._held(var, known) if var in self._mutable else known
            holder = self._holder(var) if var in self._mutable else replace(var, type=known.value.type)
        self._out.append(ir.Assign(holder, "copy", self._operands(held), self._span))
        self._bind(var, known if isinstance(known.value, ir.Const) else held, holder)

    def _is_too_large(self, known: Known) -> bool:
        least, most = self._host.target.integer_range
        return known.constant is not None and not least <= known.constant <= most

    def _operands(self, *args: Known) -> tuple[ir.Value, ...]:
        for arg in filter(self._is_too_large, args):
            self.check_range(self.const(False, ir.BOOL), f"{arg.constant} is {BEYOND_FLOAT_INTEGERS}")
        return tuple(arg.value for arg in args)

    # Operations

    def apply(self, op: str, *args: Known) -> Known:
        type = result_type(op, *(arg.value.type for arg in args))
        constants = [(a.value.value, a.value.type) for a in args if isinstance(a.value, ir.Const)]
        if op == "copy":
            return args[0]
        if len(constants) == len(args) and not self._may_overflow_unseen(op, type):
            return self.const(fold(op, constants), type)
        if op == "select":
            return self._select(*args)
        if type is ir.INT:
            return self._integers.lower(op, args)
        if type is not ir.BOOL:
            return self.emit(op, type, args)
        bounds, implies = decide(op, args)
        if bounds.low is f.ONE or bounds.high is f.ZERO:
            return self.const(bounds.low is f.ONE, ir.BOOL)
        return replace(self.emit(op, type, args, bounds), implies=implies)

    def _may_overflow_unseen(self, op: str, type: ir.Type) -> bool:
        """Folding wraps to int32, which could bring a result back among the float integers."""
        return (
            type is ir.INT and op in ("mul", "pow", "shl", "to_int") and self._host.target.integers == "float"
        )

    def emit(self, op: str, type: ir.Type, args: tuple[Known, ...], bounds: Interval | None = None) -> Known:
        if type is ir.INT and bounds and bounds.low is bounds.high and bounds.low.is_constant:
            return self.const(bounds.low.constant)
        var = ir.Var("", type)
        self._out.append(ir.Assign(var, op, self._operands(*args), self._span))
        self._emitted += 1
        self._inlined += inlined_size(self._out[-1])
        known = self._unknown(var, self._number(op, *(arg.number for arg in args)))
        if bounds is None:
            return known
        a, b = args[0], args[-1]
        if op == "add" and a.base == _HOST:
            a, b = b, a
        if op in ("add", "sub") and b.base == _HOST and type is ir.INT:
            return Known(
                var, known.number, bounds, a.origin, a.offset + b.offset * (1 if op == "add" else -1)
            )
        return Known(var, known.number, bounds)

    def _select(self, condition: Known, yes: Known, no: Known) -> Known:
        if isinstance(condition.value, ir.Const):
            return yes if condition.value.value else no
        if no.value.type is ir.BOOL and isinstance(no.value, ir.Const):
            return (
                self.apply("or", self.apply("not", condition), yes)
                if no.value.value
                else self.apply("and", condition, yes)
            )
        if yes.value.type is ir.BOOL and isinstance(yes.value, ir.Const):
            return self._select(self.apply("not", condition), no, yes)
        bounds = None
        if yes.value.type is ir.INT:
            if self._is_too_large(yes) or self._is_too_large(no):
                large, other = (yes, no) if self._is_too_large(yes) else (no, yes)
                avoided = self.apply("not", condition) if large is yes else condition
                self.check_range(avoided, f"{large.constant} is {BEYOND_FLOAT_INTEGERS}")
                if self._kernel.checks:
                    return other
            bounds = yes.under(condition.implies[True]).range.widen(no.under(condition.implies[False]).range)
        return self.emit("select", yes.value.type, (condition, yes, no), bounds)

    def check_range(self, ok: Known, message: str, *values: Known) -> None:
        if self._kernel.checks and ok.range.low is not f.ONE:
            self._out.append(
                ir.Check(ok.value, "overflow", message, tuple(v.value for v in values), self._span)
            )
