"""Which locks each thread holds, for the race check."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from glkernel import _ir as ir
from glkernel._ir import walk
from glkernel.cuda._rewrites.locks import polled

from .memory import Memory
from .program import CudaProgram

#: The number of the empty set.
NO_LOCKS = 0


@dataclass(eq=False)
class _Section:
    """One thread's time with one lock."""

    is_over: bool = False


class Locksets:
    """A thread holds an element from when it polls it until it writes it in another way.

    So one that only claims an element, as in a hash table, never lets go, and orders nothing.
    `held` has the number of each thread's set.
    """

    def __init__(self, threads: int) -> None:
        self.held = np.full(threads, NO_LOCKS)
        self._sets: list[dict[tuple[Memory, int], _Section]] = [{}]
        self._polls, self._releases = set[ir.Statement](), set[ir.Statement]()

    def recognise(self, program: CudaProgram, memories: Mapping[ir.Buffer, Memory]) -> None:
        body = program.kernel.body
        locks = {memories[buffer] for buffer in polled(ir.Block(ir.Label(), body))}
        for s in walk.statements(body):
            if isinstance(s, ir.Store | ir.Atomic) and isinstance(s.destination, ir.Buffer):
                is_poll = isinstance(s, ir.Atomic) and s.target in program.liveness.after[s]
                if memories[s.destination] in locks:
                    (self._polls if is_poll else self._releases).add(s)

    def access(
        self, statement: ir.Statement, memory: Memory, threads: NDArray[Any], elements: NDArray[Any]
    ) -> NDArray[np.bool_]:
        """Returns which of the threads have released a lock by it."""
        released = np.zeros(len(threads), bool)
        if self._releases and ((is_poll := statement in self._polls) or statement in self._releases):
            for n, (thread, element) in enumerate(zip(threads.tolist(), elements.tolist(), strict=True)):
                sections, lock = self._sets[self.held[thread]], (memory, element)
                if is_poll == (lock in sections):
                    continue
                sections = dict(sections)
                if is_poll:
                    sections[lock] = _Section()
                else:
                    sections.pop(lock).is_over = released[n] = True
                self.held[thread] = len(self._sets) if sections else NO_LOCKS
                self._sets += [sections] * bool(sections)
        return released

    def order(self, earlier: int, later: int) -> bool:
        """Whether a lock of the later set was in the earlier one, and has been released since."""
        return any(
            section.is_over and lock in self._sets[later] for lock, section in self._sets[earlier].items()
        )
