"""Leaves the exponent out of emulated float64 arithmetic in loops.

Two thirds of such an operation go on its exponent, on infinities and on subnormals, which few loops ever
meet. So a speculative program keeps a loop's numbers unscaled, as glsl/double_unscaled.glsl describes. One
that leaves their range is lost, and so is all that is computed from it. A thread fails where a lost number
is compared or scaled again, and the launcher then draws the complete program.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace

from glkernel import _ir as ir
from glkernel._ir import FLOAT64, walk
from glkernel._ir.ops import COMPARISONS, OPS
from glkernel._ir.target.profile import Target

from .doubles import is_power_of_two
from .moduli import can_square
from .wide.writer import Writer

#: The operations that must not be given a lost number.
CHECKED = frozenset({"from_unscaled", "lt_unscaled", "le_unscaled", "eq_unscaled"})

_ARITHMETIC = ("add", "sub", "mul", "div", "sqrt")
_ORDERINGS = COMPARISONS - {"eq", "ne"}
#: These take either form.
_MOVES = ("copy", "select", "neg", "abs")
#: Constants beyond these, in size, leave too little room.
_SMALLEST, _LARGEST = 2.0**-60, 2.0**50
_LARGEST_SCALE = 2.0**30


def lower(kernel: ir.Kernel, target: Target) -> ir.Kernel:
    if "float64" in target.native or not target.can_redraw:
        return kernel
    assignments = [s for s in walk.statements(kernel.body) if isinstance(s, ir.Assign)]
    if not any(s.target.type is FLOAT64 for s in assignments):
        return kernel
    loops = (s.body for s in walk.statements(kernel.body) if isinstance(s, ir.Loop | ir.For))
    repeated = {id(s): s for body in loops for s in walk.statements(body) if isinstance(s, ir.Assign)}
    rewriter = _Unscaler(kernel, assignments, [s for s in repeated.values() if s.target.type is FLOAT64])
    return replace(kernel, body=rewriter.body(kernel.body)) if rewriter.is_worthwhile else kernel


def _is_arithmetic(s: ir.Assign) -> bool:
    if s.op == "pow":
        return isinstance(s.args[1], ir.Const) and s.args[1].value == 2
    return s.op in _ARITHMETIC


def has_room(constant: float) -> bool:
    return constant == 0 or _SMALLEST <= abs(constant) <= _LARGEST


def _is_outside(value: ir.Value) -> bool:
    return isinstance(value, ir.Const) and value.type is FLOAT64 and not has_room(value.value)


class _Unscaler:
    def __init__(self, kernel: ir.Kernel, assignments: list[ir.Assign], repeated: list[ir.Assign]) -> None:
        self._out = Writer(kernel.span)
        self._writers: dict[ir.Value, list[ir.Statement]] = defaultdict(list)
        self._readers: dict[ir.Value, list[ir.Statement]] = defaultdict(list)
        for s in walk.statements(kernel.body):
            if var := walk.target(s):
                self._writers[var].append(s)
            for value in walk.operands(s):
                self._readers[value].append(s)
        # A variable that starts at infinity, say, stays as it is.
        self._barred = self._moved_from({arg for s in assignments for arg in s.args if _is_outside(arg)})
        chosen = [
            s
            for s in repeated
            if (_is_arithmetic(s) or self._is_compared_modulus(s))
            and self._barred.isdisjoint(s.args)
            and not self._stays_in_float32(s)
        ]
        #: These hold the square of their value, as in `moduli`.
        self._squared = self._moved_from({s.target for s in chosen if s.op == "hypot"})
        self._chosen = set(map(id, chosen))
        computed = (s.target for s in chosen if s.target not in self._barred)
        self._unscaled = self._moved_from(set(computed)) - self._barred
        # Beside a maths function there is little to gain, and its results are often out of range.
        has_function = any(
            OPS[s.op].size > 1 and not (_is_arithmetic(s) or s.target in self._squared) for s in repeated
        )
        has_product = any(s.op not in ("add", "sub") for s in chosen)
        self.is_worthwhile = len(chosen) > 1 and has_product and not has_function

    def _moved_from(self, sources: set[ir.Value]) -> set[ir.Value]:
        found, pending = set(sources), list(sources)
        while pending:
            for s in self._readers[pending.pop()]:
                if isinstance(s, ir.Assign) and s.op in _MOVES and s.target not in found:
                    found.add(s.target)
                    pending.append(s.target)
        return found

    def _is_compared_modulus(self, s: ir.Assign) -> bool:
        def is_test(use: ir.Assign) -> bool:
            bounds = [arg.value for arg in use.args if isinstance(arg, ir.Const)]
            return use.op in _ORDERINGS and any(can_square(b, FLOAT64) and has_room(b * b) for b in bounds)

        return (
            s.op == "hypot"
            and _all(_past_copies(s.target, self._readers, lambda copy: copy.target), is_test)
            and all(len(self._writers[var]) == 1 for var in self._moved_from({s.target}))
        )

    def _stays_in_float32(self, s: ir.Assign) -> bool:
        """Whether doubles.py may do without float64 here."""
        uses = _past_copies(s.target, self._readers, lambda copy: copy.target)
        return _all(uses, lambda use: use.op == "to_float") and all(
            isinstance(arg, ir.Const) or self._comes_from(arg, lambda origin: origin.op == "to_float64")
            for arg in s.args
        )

    def _comes_from(self, value: ir.Value, holds: Callable[[ir.Assign], bool]) -> bool:
        return _all(_past_copies(value, self._writers, lambda copy: copy.args[0]), holds)

    def _is_product(self, value: ir.Value) -> bool:
        """Whether it was rounded by a multiplication."""
        return self._comes_from(value, lambda s: s.op in ("mul", "pow") and not _scale_of(s))

    def _is_rounded(self, value: ir.Value) -> bool:
        return self._is_product(value) or self._comes_from(
            value, lambda s: s.op in ("add", "sub") and all(map(self._is_product, s.args))
        )

    def body(self, body: ir.Body) -> ir.Body:
        out = self._out
        outer, out.statements = out.statements, []
        for s in body:
            out.span = getattr(s, "span", out.span)
            if isinstance(s, ir.Assign):
                self._assignment(s)
            elif isinstance(s, ir.Store):
                out.add(replace(s, value=self._in_form(s.value, False)))
            elif isinstance(s, ir.Load) and s.target in self._unscaled:
                out.add(replace(s, target=(loaded := ir.Var("", FLOAT64))))
                out.assign(s.target, "to_unscaled", loaded)
            else:
                out.add(walk.map_children(s, self.body))
        inner, out.statements = out.body, outer
        return inner

    def _in_form(self, value: ir.Value, unscaled: bool) -> ir.Value:
        if value.type is not FLOAT64 or (value in self._unscaled) == unscaled:
            return value
        return self._out("to_unscaled" if unscaled else "from_unscaled", value)

    def _assignment(self, s: ir.Assign) -> None:
        out, wanted = self._out, s.target in self._unscaled
        if id(s) in self._chosen:
            out.assign(s.target, "copy" if wanted else "from_unscaled", self._arithmetic(s))
        elif s.op in COMPARISONS and self._barred.isdisjoint(s.args) and self._unscaled & set(s.args):
            args = s.args[:: -1 if s.op in ("gt", "ge") else 1]
            if self._squared.intersection(args):
                args = tuple(replace(x, value=x.value**2) if isinstance(x, ir.Const) else x for x in args)
            a, b = (self._in_form(arg, True) for arg in args)
            op = {"gt": "lt", "ge": "le", "ne": "eq"}.get(s.op, s.op)
            out.assign(s.target, "not" if s.op == "ne" else "copy", out(f"{op}_unscaled", a, b))
        elif s.op in _MOVES or not wanted:
            out.assign(s.target, s.op, *(self._in_form(arg, wanted) for arg in s.args))
        else:
            out.assign(s.target, "to_unscaled", out(s.op, *(self._in_form(arg, False) for arg in s.args)))

    def _arithmetic(self, s: ir.Assign) -> ir.Value:
        out = self._out
        if scale := _scale_of(s):
            value, factor = scale
            op = "scale_up_unscaled" if abs(factor) >= 1 else "scale_down_unscaled"
            return out(op, self._in_form(value, True), ir.Const(factor, FLOAT64))
        args = [self._in_form(arg, True) for arg in s.args[: 1 if s.op == "pow" else 2]]
        if s.op == "hypot":
            return out("add_rounded_unscaled", *(out("mul_unscaled", part, part) for part in args))
        if s.op not in ("add", "sub"):
            return out("mul_unscaled", *args * 2) if s.op == "pow" else out(f"{s.op}_unscaled", *args)
        op = "add_rounded_unscaled" if any(map(self._is_rounded, s.args)) else "add_unscaled"
        return out(op, args[0], out("neg", args[1]) if s.op == "sub" else args[1])


def _past_copies(
    value: ir.Value, table: dict[ir.Value, list[ir.Statement]], beyond: Callable[[ir.Assign], ir.Value]
) -> Iterator[ir.Statement | None]:
    """The statements that `table` has for a value and for its copies. None stands for one that has none."""
    seen, pending = {value}, [value]
    while pending:
        found = table[pending.pop()]
        if not found:
            yield None
        for s in found:
            if not (isinstance(s, ir.Assign) and s.op == "copy"):
                yield s
            elif beyond(s) not in seen:
                seen.add(beyond(s))
                pending.append(beyond(s))


def _all(statements: Iterable[ir.Statement | None], holds: Callable[[ir.Assign], bool]) -> bool:
    return all(isinstance(s, ir.Assign) and holds(s) for s in statements)


def _scale_of(s: ir.Assign) -> tuple[ir.Value, float] | None:
    """The operand and the factor, if this multiplies by a moderate power of two."""
    for value, factor in {"mul": [s.args, s.args[::-1]], "div": [s.args]}.get(s.op, ()):
        if isinstance(factor, ir.Const) and is_power_of_two(factor.value, _LARGEST_SCALE):
            return value, factor.value if s.op == "mul" else 1 / factor.value
    return None
