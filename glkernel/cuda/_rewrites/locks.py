"""Moves a lock's critical section into the loop that spins for the lock.

In lockstep, a thread that has left a loop waits for those still in it, and so would never release its lock:

    while not acquire():          while True:
        pass                          if acquire():
    update()                →             update()
    release()                             release()
                                          break

Each thread runs the same statements as before. So a loop that is taken for a lock by mistake is still right,
and a lock that is missed ends in `LoopLimitError`.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from itertools import takewhile
from typing import NamedTuple

from glkernel import _ir as ir
from glkernel._ir import walk

from .regions import escapes


class _Spin(NamedTuple):
    """A statement as a `prelude` and an `attempt`, which exits to `retry` if it must be made again."""

    prelude: ir.Body
    attempt: ir.Body
    retry: ir.Label
    loop: ir.Loop


def with_critical_sections(body: ir.Body) -> ir.Body:
    for place, statement in enumerate(body):
        for spin in _spins(statement):
            locks, rest = polled(spin.loop), body[place + 1 :]
            reachable = takewhile(lambda s: not _has_barrier(s), rest)
            if end := max((n for n, s in enumerate(reachable, 1) if _stores_to(s, locks)), default=0):
                done = ir.Label("released")
                section = with_critical_sections((*spin.attempt, *rest[:end]))
                loop = ir.Loop((ir.Block(spin.retry, (*section, ir.Exit(done))),), spin.loop.span)
                before = with_critical_sections((*body[:place], *spin.prelude))
                return (*before, ir.Block(done, (loop,)), *with_critical_sections(rest[end:]))
    return tuple(walk.map_children(s, with_critical_sections) if polled(s) else s for s in body)


def _spins(statement: ir.Statement) -> Iterator[_Spin]:
    """The loops that poll an array, also inside branches and blocks, such as an inlined device function's."""
    if not polled(statement) or _has_barrier(statement):
        return
    if isinstance(statement, ir.Loop):
        retry = ir.Label("retry")
        yield _Spin((), (*statement.body, ir.Exit(retry)), retry, statement)
    elif isinstance(statement, ir.Block):
        for spin in _spins_among(statement.body):
            if statement.label not in escapes(spin.prelude):
                yield spin._replace(attempt=(ir.Block(statement.label, spin.attempt),))
    elif isinstance(statement, ir.If):
        then, otherwise = statement.then, statement.otherwise
        for op, side, other in (("copy", then, otherwise), ("not", otherwise, then)):
            for spin in _spins_among(side):
                taken = ir.Var("taken", ir.BOOL)
                choice = ir.Assign(taken, op, (statement.condition,), spin.loop.span)
                prelude = choice, replace(statement, condition=taken, then=spin.prelude, otherwise=())
                attempt = replace(statement, condition=taken, then=spin.attempt, otherwise=other)
                yield spin._replace(prelude=prelude, attempt=(attempt,))


def _spins_among(body: ir.Body) -> Iterator[_Spin]:
    for place, statement in enumerate(body):
        for spin in _spins(statement):
            yield spin._replace(
                prelude=(*body[:place], *spin.prelude), attempt=(*spin.attempt, *body[place + 1 :])
            )


def polled(statement: ir.Statement) -> set[ir.Buffer]:
    """The arrays that it tests and sets, or reads with an atomic that adds zero."""
    inside = list(walk.statements((statement,)))
    polls = [
        s
        for s in inside
        if isinstance(s, ir.Atomic)
        and (s.op in ("cas", "exch", "bitor") or (isinstance(s.value, ir.Const) and s.value.value == 0))
    ]
    used = {value for s in inside for value in walk.operands(s)} if polls else set()
    return {s.destination for s in polls if s.target in used}


def _has_barrier(statement: ir.Statement) -> bool:
    return any(isinstance(s, ir.Barrier) and not s.is_fence for s in walk.statements((statement,)))


def _stores_to(statement: ir.Statement, arrays: set[ir.Buffer]) -> bool:
    inside = walk.statements((statement,))
    return any(isinstance(s, ir.Store | ir.Atomic) and s.destination in arrays for s in inside)
