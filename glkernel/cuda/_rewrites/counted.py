"""Recognises `while i < n: ...; i += stride` as a loop over a range."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass

from glkernel import _ir as ir
from glkernel._compiler.passes.builder import Builder
from glkernel._compiler.passes.liveness import Liveness
from glkernel._ir import walk

from .regions import escapes

_MIRRORED = {"lt": "gt", "le": "ge", "gt": "lt", "ge": "le"}


@dataclass(frozen=True)
class CountedLoop:
    """`prelude`, `loop` and an exit to `done` replace the `while`, if the step has the right sign.

    The range of a 64-bit variable is in `wide`, and has to fit in the ints that the loop counts in.
    """

    prelude: ir.Body
    loop: ir.For
    done: ir.Label
    variable: ir.Var
    rising: bool
    wide: tuple[ir.Value, ...]

    def applies(self, step: tuple[int, int]) -> bool:
        """Whether a step within these bounds moves the induction variable towards its limit."""
        return step[0] > 0 if self.rising else step[1] < 0


def counted_form(loop: ir.Loop, liveness: Liveness) -> CountedLoop | None:
    body, exits = loop.body, escapes(loop.body)
    test = next((s for s in body if not isinstance(s, ir.Assign)), None)
    if not isinstance(test, ir.If) or test.otherwise or [type(s) for s in test.then] != [ir.Exit]:
        return None
    rest = tuple(s for s in body if s is not test)
    if escapes(rest):
        return None
    writes = Counter(walk.target(s) for s in walk.statements(body))
    made = {s.target: s for s in body if isinstance(s, ir.Assign) and writes[s.target] == 1}
    fresh: dict[ir.Value, ir.Assign] = {var: s for var, s in made.items() if var not in liveness.head[loop]}
    invariant: dict[ir.Value, ir.Assign] = {}

    def is_fixed(value: ir.Value) -> bool:
        return not isinstance(value, ir.Var) or not writes[value] or value in invariant

    for var, statement in fresh.items():
        if all(map(is_fixed, statement.args)):
            invariant[var] = statement
    negation = fresh.get(test.condition)
    comparison = fresh.get(negation.args[0]) if negation and negation.op == "not" else None
    if (
        comparison is None
        or comparison.op not in _MIRRORED
        or comparison.args[0].type not in (ir.INT, ir.INT64)
    ):
        return None
    op, (variable, bound) = comparison.op, comparison.args
    if is_fixed(variable):
        op, variable, bound = _MIRRORED[op], bound, variable
    if not isinstance(variable, ir.Var) or variable not in made or variable in liveness.label[exits[0]]:
        return None
    update = made[variable]
    advance = fresh.get(update.args[0]) if update.op == "copy" else update
    if advance is None or advance.op not in ("add", "sub") or body.index(update) < body.index(test):
        return None
    base, stride = advance.args if advance.args[0] is variable or advance.op == "sub" else advance.args[::-1]
    if base is not variable or not is_fixed(stride) or not is_fixed(bound):
        return None

    prelude = Builder(loop.span)
    prelude.add(*invariant.values())
    stop = prelude.op("add", bound, ir.Const({"le": 1, "ge": -1}.get(op, 0), variable.type))
    step = prelude.op("neg" if advance.op == "sub" else "copy", stride)
    counter, start = ir.Var(variable.name, ir.INT), prelude.op("copy", variable)
    wide = () if variable.type is ir.INT else (start, stop, step)
    if wide:
        start, stop, step = (ir.Var("", ir.INT) for _ in wide)
    first = ir.Assign(variable, "to_int64" if wide else "copy", (counter,), loop.span)
    counted = ir.For(counter, start, stop, step, (first, *rest), loop.span)
    return CountedLoop(prelude.body, counted, exits[0], variable, op in ("lt", "le"), wide)
