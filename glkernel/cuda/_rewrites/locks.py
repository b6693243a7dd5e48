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
    """The loops that poll an array, also inside blocks, such as that of an inlined device function."""
    if not polled(statement) or _has_barrier(statement):
        return
    if isinstance(statement, ir.Loop):
        retry = ir.Label("retry")
        yield _Spin((), (*statement.body, ir.Exit(retry)), retry, statement)
    elif isinstance(statement, ir.Block):
        for place, inner in enumerate(statement.body):
            for spin in _spins(inner):
                prelude = (*statement.body[:place], *spin.prelude)
                if statement.label not in escapes(prelude):
                    attempt = ir.Block(statement.label, (*spin.attempt, *statement.body[place + 1 :]))
                    yield spin._replace(prelude=prelude, attempt=(attempt,))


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
