"""A long list comprehension that is reduced at once, as in `sum([... for k in range(500)])`, becomes a loop.

The list is made first, as usual, which gives its length and its errors. The next attempt goes through it
as a generator. That makes its counters ints of the device where they were Python's, so the list comes back
unless all that is worked out from them alone is the same either way.
"""

from __future__ import annotations

import ast
import math
from collections.abc import Iterator

from glkernel import _ir as ir
from glkernel._common.errors import CompileError, LimitError
from glkernel._ir import walk

from . import iteration, library, limits
from .context import Context
from .draft import Draft, Nested, flatten
from .values import Foreign, Value, is_constant, is_number, type_of

_LONGEST_LISTED = 64
#: Every device holds the ints up to this.
_EXACT = 1 << 24
#: What reduces the generator. Each takes every item, since making a later one may fault.
_REDUCERS = {
    id(function): Foreign(reducer)
    for function, reducer in [
        *((function, function) for function in (sum, min, max, math.prod, math.fsum)),
        (any, library.any_of_all),
        (all, library.all_of_all),
    ]
}
#: On ints, these are no further from zero than the operands' distances added up.
_SMALL_STEPS = ("copy", "add", "sub", "neg", "abs", "min", "max", "floordiv", "mod", "to_float")


def applies(t: Context, function: Value, call: ast.Call) -> bool:
    """Other arguments must be literals, because Python evaluates them after the items."""
    return (
        isinstance(function, Foreign)
        and id(function.obj) in _REDUCERS
        and bool(call.args)
        and isinstance(call.args[0], ast.ListComp)
        and not any(clause.ifs for clause in call.args[0].generators)
        and all(isinstance(other, ast.Constant) and function.obj is sum for other in call.args[1:])
        and not (call.keywords or t.dialect.writes_arrays or call in t.facts.listed)
    )


def reduce(t: Context, function: Foreign, call: ast.Call) -> Value:
    if t.site in t.facts.looped:
        return _as_loop(t, _REDUCERS[id(function.obj)], call)
    made, *others = map(t.evaluate, call.args)
    items = made.items
    if len(items) > _LONGEST_LISTED and all(is_number(i) and not is_constant(i) for i in items):
        if len(set(map(type_of, items))) == 1:
            t.facts.looped.add(t.site)
            t.outdated = True
    return t.invoke(function, [made, *others], {})


def _as_loop(t: Context, reducer: Foreign, call: ast.Call) -> Value:
    comprehension, *others = call.args
    assert isinstance(comprehension, ast.ListComp)
    stored, draft, failed = dict(t.facts.stored), t.gap(), False
    try:
        with t.into(draft):
            return t.invoke(reducer, [iteration.generator(t, comprehension), *map(t.evaluate, others)], {})
    except (CompileError, LimitError):  # Such as a dict that is indexed by the counter.
        failed = True
    finally:
        if failed or not _is_faithful(draft):
            t.facts.listed.add(call)
            t.outdated = True
            if failed or t.facts.stored != stored:
                t.facts.stored = stored  # Only the loop needed storage for a list that it changes.
                raise CompileError("this attempt is outdated")


def _statements(draft: Draft) -> Iterator[ir.Statement]:
    for entry in flatten(draft):
        yield entry.head if isinstance(entry, Nested) else entry
        for body in entry.bodies if isinstance(entry, Nested) else ():
            yield from _statements(body)


def _is_faithful(draft: Draft) -> bool:
    """Whether all that a list would have folded is exact arithmetic on small ints, and no list is touched."""
    reach: dict[ir.Value, float] = {}  # How far from zero the counters get, and what is made of them alone.
    for statement in _statements(draft):
        if isinstance(statement, ir.Store) or (
            isinstance(statement, ir.Load) and isinstance(statement.source, ir.LocalList)
        ):
            return False
        operands = walk.operands(statement)
        sizes = [abs(v.value) if isinstance(v, ir.Const) else reach.get(v) for v in operands]
        known = [size for size in sizes if size is not None]
        if isinstance(statement, ir.For):
            reach[statement.counter] = max(known if known == sizes else [limits.LIST_LENGTH, *known])
        elif isinstance(statement, ir.Assign) and known == sizes and any(v in reach for v in operands):
            if statement.op not in (*_SMALL_STEPS, "mul") or any(v.type is not ir.INT for v in operands):
                return False
            reach[statement.target] = math.prod(known) if statement.op == "mul" else sum(known)
    return max(reach.values(), default=0) <= _EXACT
