"""Finds two threads that use one element, one of them storing to it, with no barrier or lock between them.

The device works out each access's element, and the host keeps shadow memory of who used each.
"""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from glkernel import _ir as ir
from glkernel._common.errors import KernelError
from glkernel._ir import walk
from glkernel.cuda._grid import WARP_SIZE, extent
from glkernel.cuda._statements import PartAtomic, PartLoad, PartStore
from glkernel.cuda._symbolic.expressions import GridExpr
from glkernel.cuda._symbolic.mask import Mask

from .locksets import NO_LOCKS, Locksets
from .memory import Memory
from .passes import Passes
from .program import CudaProgram

Statement = ir.Load | ir.Store | ir.Atomic
Scope = Literal["grid", "block", "warp"]

_VERBS = {ir.Load: "reads", ir.Store: "writes", ir.Atomic: "atomically updates"}
_COUNTING = "add", "sub", "inc", "dec"
_NOBODY = -1


class _Shadow:
    """The thread, the site and the locks of two accesses to each element, from different groups of threads.

    `groups` has each thread's: itself, its warp or its block. Two entries are enough, since the next access
    comes from a group that differs from one of them. A barrier of the `scope` above the groups orders them.
    """

    def __init__(self, size: int, scope: Scope, groups: NDArray[Any], locks: Locksets) -> None:
        self.scope, self.groups, self.locks = scope, groups, locks
        self.entries = np.full((2, size, 3), _NOBODY, np.int32)

    def _differ(self, ours: NDArray[Any], theirs: NDArray[Any]) -> Any:
        return (theirs[:, 0] != _NOBODY) & (self.groups[theirs[:, 0]] != self.groups[ours[:, 0]])

    def enter(self, elements: NDArray[Any], entries: NDArray[Any]) -> None:
        first, second = self.entries
        earlier = first[elements]
        # A thread's access with no lock conflicts with more than its earlier one with a lock.
        weaker = (earlier[:, 0] == entries[:, 0]) & (earlier[:, 2] != NO_LOCKS) & (entries[:, 2] == NO_LOCKS)
        taken = (earlier[:, 0] == _NOBODY) | weaker
        first[elements[taken]] = entries[taken]
        others = self._differ(entries, first[elements])
        second[elements[others]] = entries[others]

    def conflict(self, elements: NDArray[Any], entries: NDArray[Any]) -> tuple[int, Any, Any] | None:
        """An element that another group has used, with that group's entry and the new one."""
        for earlier in self.entries[:, elements]:
            for n in np.flatnonzero(self._differ(entries, earlier)):
                if not self.locks.order(earlier[n, 2], entries[n, 2]):
                    return int(elements[n]), earlier[n], entries[n]
        return None


class Races:
    def __init__(self, passes: Passes, memories: Mapping[ir.Buffer, Memory], stored: Iterable[ir.Buffer]):
        self.passes, self.memories = passes, memories
        self.stored = {memories[buffer] for buffer in stored}
        self.block_size = math.prod(passes.grid.threads)
        self.sites: dict[Statement, int] = {}
        threads = np.arange(extent(passes.grid.axes))
        in_block = threads % self.block_size
        #: What a barrier of each scope orders: blocks, warps or threads, each named by its first thread.
        self.groups: dict[Scope, NDArray[Any]] = {
            "grid": threads - in_block,
            "block": threads - in_block % WARP_SIZE,
            "warp": threads,
        }
        self.locks = Locksets(len(threads))
        #: For an array, a kind of access and a part, a shadow for each scope, since its last barrier.
        self.shadows: dict[tuple[Memory, type, str], list[_Shadow]] = {}
        self.latest: dict[
            tuple[Memory, str], NDArray[Any]
        ] = {}  # The bits last stored to each global element.
        #: The atomics that count, and whose result is used.
        self.tickets: set[Statement] = set()
        self.fenced = np.zeros(len(threads), bool)
        passes.recorder.abandon()

    def note_locks(self, program: CudaProgram) -> None:
        self.locks.recognise(program, self.memories)
        counts = (s for s in walk.statements(program.kernel.body) if isinstance(s, ir.Atomic))
        self.tickets = {s for s in counts if s.op in _COUNTING and s.target in program.liveness.after[s]}

    def watches(self, buffer: ir.Buffer) -> bool:
        return self.memories[buffer] in self.stored

    def access(
        self,
        statement: Statement,
        buffer: ir.Buffer,
        mask: Mask,
        indices: Sequence[GridExpr],
        value: GridExpr | None,
    ) -> None:
        """`value` is that of a store."""
        passes, memory = self.passes, self.memories[buffer]
        kind, part = _kind(statement), _part(statement)
        is_global = buffer.space != "shared"
        passes.spill([])
        targets = passes.read(memory.targets(mask, indices), passes.grid.axes)
        threads = np.flatnonzero(targets < memory.size)
        elements = targets[threads]
        site = self.sites.setdefault(statement, len(self.sites))
        entries = np.stack([threads, np.full_like(threads, site), self.locks.held[threads]], axis=1)
        released = self.locks.access(statement, memory, threads, elements)
        if kind is ir.Store:  # A plain store may release a lock that others are polling.
            threads, elements, entries = threads[~released], elements[~released], entries[~released]
        if (memory, kind, part) not in self.shadows:
            self.shadows[memory, kind, part] = [
                _Shadow(memory.size, scope, groups, self.locks)
                for scope, groups in self.groups.items()
                if is_global or scope != "grid"
            ]
        own = self.shadows[memory, kind, part]

        def compare(shadows: Iterable[_Shadow], chosen: Any = slice(None)) -> None:
            for shadow in shadows:
                if conflict := shadow.conflict(elements[chosen], entries[chosen]):
                    raise self._report(buffer, *conflict)

        for (owner, other_kind, other_part), shadows in self.shadows.items():
            overlaps = owner is memory and {part, other_part} != {"real", "imag"}
            if overlaps and (other_kind is not kind or (kind is ir.Store and shadows is not own)):
                compare(shadows)
        differing: Any = slice(None)
        if value is not None and is_global:
            # Many threads may store one value, as to a flag: their order makes no difference.
            value = passes.unmasked.op(part, value) if part else value
            stored = passes.unmasked.op("select", mask.active, value, mask.graph.zero(value.type))
            values = passes.read(stored, passes.grid.axes)[threads]
            bits = values.view(f"V{values.itemsize}")
            if (memory, part) not in self.latest:
                self.latest[memory, part] = np.zeros(memory.size, bits.dtype)
            latest = self.latest[memory, part]
            compare(own, latest[elements] != bits)
            latest[elements] = bits
            differing = latest[elements] != bits
        for shadow in own:
            shadow.enter(elements, entries)
        if value is not None:
            compare(own, differing)
        if is_global and statement in self.tickets:
            self._publish(threads[self.fenced[threads]])

    def fence(self, active: GridExpr) -> None:
        if self.tickets:
            self.fenced |= self.passes.read(active, self.passes.grid.axes)

    def _publish(self, threads: NDArray[Any]) -> None:
        """With a fence and then a ticket, a block hands its work to the one that draws the last ticket."""
        self.fenced[threads] = False
        scopes: tuple[Scope, ...] = "warp", "grid"
        own, blocks = (np.isin(self.groups[s], self.groups[s][threads]) for s in scopes)
        for shadows in self.shadows.values():
            for shadow in shadows:
                done = blocks if shadow.scope == "grid" else own
                shadow.entries[done[shadow.entries[..., 0]]] = _NOBODY

    def barrier(self, active: GridExpr, scope: Scope) -> None:
        """Threads that have returned count as having come, except to a warp's, which names its lanes."""
        reached = self.passes.read(active, self.passes.grid.axes)
        if scope != "warp":
            span = self.block_size if scope == "block" else len(reached)
            reached = np.repeat(reached.reshape(-1, span).any(axis=1), span)
        ordered = [*self.groups][[*self.groups].index(scope) :]
        for shadows in self.shadows.values():
            for shadow in shadows:
                if shadow.scope in ordered:
                    shadow.entries[reached[shadow.entries[..., 0]]] = _NOBODY

    def _report(self, buffer: ir.Buffer, element: int, *entries: NDArray[Any]) -> KernelError:
        grid, statements = self.passes.grid, list(self.sites)
        index = np.unravel_index(element, self.memories[buffer].shape)[buffer.space == "shared" :]
        blocks = [_dim3(number // self.block_size, grid.blocks) for number, *_ in entries]
        place, apart = f"{buffer.name}[{', '.join(map(str, index)) or '()'}]", blocks[0] != blocks[1]
        lines = [
            f"race on {place}: threads of two blocks use it, and nothing orders blocks. "
            "Use cuda.atomic or cuda.cg.this_grid().sync(), or split the work into two launches"
            if apart
            else f"race on {place} in block {blocks[0]}: "
            "two threads use it with no cuda.syncthreads() between them"
        ]
        for block, (number, site, _) in zip(blocks, entries, strict=True):
            thread, statement = _dim3(number % self.block_size, grid.threads), statements[site]
            span, verb = statement.span, _VERBS[_kind(statement)]
            who = f"thread {thread} of block {block}" if apart else f"thread {thread}"
            lines += [f'  File "{span.file}", line {span.line}, {who} {verb} it', f"    {span.text.strip()}"]
        error = KernelError("\n".join(lines), span.file, span.line, thread)
        error.block = block
        return error


def _kind(statement: Statement) -> type[Statement]:
    return next(kind for kind in _VERBS if isinstance(statement, kind))


def _part(statement: Statement) -> str:
    """The part of a complex element that it uses, or "" for a whole element."""
    if isinstance(statement, PartLoad | PartStore):
        return statement.which
    return statement.part if isinstance(statement, PartAtomic) else ""


def _dim3(number: int, extents: tuple[int, int, int]) -> tuple[int, ...]:
    return tuple(int(n) for n in np.unravel_index(number, extents[::-1]))[::-1]
