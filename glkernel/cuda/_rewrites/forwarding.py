"""Store forwarding: a thread keeps the latest few stores of each statement in variables, for its own loads.

Any other load reads a snapshot of the array from before the loop. So the loop no longer loads from the
arrays that it stores to, and `out[i] = out[i - 1] + a[i]` runs as if the sum were carried in a variable.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from itertools import pairwise
from typing import NamedTuple

from glkernel import _ir as ir
from glkernel._compiler.passes.builder import Builder

from .accesses import AnyAccess, Rewritten, with_accesses


class Reuse(NamedTuple):
    """The `load` has the element stored `distance` iterations ago. Its `age` is 1 if that is the latest."""

    load: ir.Statement
    distance: int
    age: int


class Forwarding(NamedTuple):
    """For one array: the `axes` in which its indices differ, and how many stores each statement keeps.

    Loads compare their indices with those of the stores, unless the `reuses` are known.
    """

    axes: tuple[int, ...]
    depths: tuple[tuple[ir.Statement, int], ...]
    reuses: tuple[Reuse, ...] | None


class _Entry(NamedTuple):
    key: tuple[ir.Var, ...]
    value: ir.Var


@dataclass(frozen=True)
class Forwarded:
    """`snapshots` has the stand-in that each array's loads read. `keys` must start as -1.

    `start` and `step` must be those of the loop's range.
    """

    code: Rewritten
    snapshots: Mapping[ir.Buffer, ir.Buffer]
    keys: Sequence[ir.Var]
    start: ir.Var
    step: ir.Var


def with_forwarding(
    loop: ir.For, plans: Mapping[tuple[ir.Buffer, ...], Forwarding], kinds: Mapping[ir.Buffer, ir.Type]
) -> Forwarded:
    """Each array in `plans` is given as its aliases. The depths must be enough for all of its loads."""
    plan_of = {name: plan for names, plan in plans.items() for name in names}
    snapshots = {name: replace(name) for name in plan_of}
    start, step = ir.Var("start", ir.INT), ir.Var("step", ir.INT)
    queues = {
        store: [
            _Entry(
                tuple(ir.Var("key", ir.INT) for _ in _key(plan, [ir.Const(0, ir.INT)] * name.rank)),
                ir.Var(name.name, kinds[name]),
            )
            for _ in range(depth)
        ]
        for (name, *_), plan in plans.items()
        for store, depth in plan.depths
    }

    def emit(out: Builder, s: AnyAccess, array: ir.Buffer) -> None:
        plan = plan_of[array]
        key = _key(plan, s.indices)
        others = [entry for store, _ in plan.depths if store is not s for entry in queues[store]]
        if isinstance(s, ir.Load):
            found = ir.Var("", s.target.type)
            out.add(replace(s, target=found, source=snapshots[array]))
            for entry in others if plan.reuses is None else ():  # The oldest first, so the latest wins.
                found = out.op("select", _matches(out, entry, key), entry.value, found)
            for reuse in (reuse for reuse in plan.reuses or () if reuse.load is s):
                passed = out.op("abs", out.op("sub", loop.counter, start))
                is_stored = out.op("ge", passed, out.op("mul", out.op("abs", step), reuse.distance))
                found = out.op("select", is_stored, others[-reuse.age].value, found)
            out.assign(s.target, "copy", found)
            return
        out.add(replace(s))
        for entry in others:
            out.assign(entry.value, "select", _matches(out, entry, key), s.value, entry.value)
        rows: list[Sequence[ir.Value]] = [(*entry.key, entry.value) for entry in queues.get(s, ())]
        for older, newer in pairwise([*rows, (*key, s.value)]):
            for variable, value in zip(older, newer, strict=True):
                assert isinstance(variable, ir.Var)
                out.assign(variable, "copy", value)

    keys = [key for queue in queues.values() for entry in queue for key in entry.key]
    return Forwarded(with_accesses(loop, plan_of, emit), snapshots, keys, start, step)


def _key(plan: Forwarding, indices: Sequence[ir.Value]) -> list[ir.Value]:
    if plan.reuses is not None:
        return []
    return [indices[axis] for axis in plan.axes] or [ir.Const(0, ir.INT)]


def _matches(out: Builder, entry: _Entry, key: Sequence[ir.Value]) -> ir.Var:
    tests = [out.op("eq", a, b) for a, b in zip(entry.key, key, strict=True)]
    return reduce(lambda a, b: out.op("and", a, b), tests)
