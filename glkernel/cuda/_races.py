"""Finds two threads that use one element, one of them storing to it, with no barrier between them.

The device works out each access's element, and the host keeps shadow memory of who used each.
"""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from glkernel import _ir as ir
from glkernel._common.errors import KernelError

from ._memory import Memory
from ._passes import Passes
from ._symbolic.expressions import GridExpr
from ._symbolic.mask import Mask

Statement = ir.Load | ir.Store | ir.Atomic

_VERBS = {ir.Load: "reads", ir.Store: "writes", ir.Atomic: "atomically updates"}
_NOBODY = -1


class _Shadow:
    """The thread and the site of two accesses to each element, from different groups of threads.

    A group is `group` consecutive threads: one, or a block. Two entries are enough, since the next access
    comes from a group that differs from one of them.
    """

    def __init__(self, size: int, group: int) -> None:
        self.group, self.entries = group, np.full((2, size, 2), _NOBODY, np.int32)

    def _differ(self, ours: NDArray[Any], theirs: NDArray[Any]) -> Any:
        return (theirs[:, 0] != _NOBODY) & (theirs[:, 0] // self.group != ours[:, 0] // self.group)

    def enter(self, elements: NDArray[Any], entries: NDArray[Any]) -> None:
        first, second = self.entries
        vacant = first[elements, 0] == _NOBODY
        first[elements[vacant]] = entries[vacant]
        others = self._differ(entries, first[elements])
        second[elements[others]] = entries[others]

    def conflict(self, elements: NDArray[Any], entries: NDArray[Any]) -> tuple[int, Any, Any] | None:
        """An element that another group has used, with that group's entry and the new one."""
        for earlier in self.entries[:, elements]:
            for n in np.flatnonzero(self._differ(entries, earlier))[:1]:
                return int(elements[n]), earlier[n], entries[n]
        return None


class Races:
    def __init__(self, passes: Passes, memories: Mapping[ir.Buffer, Memory], stored: Iterable[ir.Buffer]):
        self.passes, self.memories = passes, memories
        self.stored = {memories[buffer] for buffer in stored}
        self.block_size = math.prod(passes.grid.threads)
        self.sites: dict[Statement, int] = {}
        #: For an array and a kind of access, a shadow of the threads since their last barrier. A global
        #: array has a shadow of blocks too, which no barrier orders.
        self.shadows: dict[tuple[Memory, type], list[_Shadow]] = {}
        self.latest: dict[Memory, NDArray[Any]] = {}  # The bits last stored to each global element.
        passes.recorder.abandon()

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
        passes, memory, kind = self.passes, self.memories[buffer], type(statement)
        is_global = buffer.space != "shared"
        passes.spill([])
        targets = passes.read(memory.targets(mask, indices), passes.grid.axes)
        threads = np.flatnonzero(targets < memory.size)
        elements = targets[threads]
        site = self.sites.setdefault(statement, len(self.sites))
        entries = np.stack([threads, np.full_like(threads, site)], axis=1)
        if (memory, kind) not in self.shadows:
            groups = [self.block_size, 1] if is_global else [1]
            self.shadows[memory, kind] = [_Shadow(memory.size, group) for group in groups]
        own = self.shadows[memory, kind]

        def compare(shadows: Iterable[_Shadow], chosen: Any = slice(None)) -> None:
            for shadow in shadows:
                if conflict := shadow.conflict(elements[chosen], entries[chosen]):
                    raise self._report(buffer, *conflict)

        for (owner, other_kind), shadows in self.shadows.items():
            if owner is memory and other_kind is not kind:
                compare(shadows)
        differing: Any = slice(None)
        if value is not None and is_global:
            # Many threads may store one value, as to a flag: their order makes no difference.
            stored = passes.unmasked.op("select", mask.active, value, mask.graph.zero(value.type))
            values = passes.read(stored, passes.grid.axes)[threads]
            bits = values.view(f"V{values.itemsize}")
            if memory not in self.latest:
                self.latest[memory] = np.zeros(memory.size, bits.dtype)
            latest = self.latest[memory]
            compare(own, latest[elements] != bits)
            latest[elements] = bits
            differing = latest[elements] != bits
        for shadow in own:
            shadow.enter(elements, entries)
        if value is not None:
            compare(own, differing)

    def barrier(self, active: GridExpr) -> None:
        reached: Any = (
            self.passes.read(active, self.passes.grid.axes).reshape(-1, self.block_size).any(axis=1)
        )
        for *_, shadow in self.shadows.values():
            shadow.entries[reached[shadow.entries[..., 0] // self.block_size]] = _NOBODY

    def _report(self, buffer: ir.Buffer, element: int, *entries: NDArray[Any]) -> KernelError:
        grid, statements = self.passes.grid, list(self.sites)
        index = np.unravel_index(element, self.memories[buffer].shape)[buffer.space == "shared" :]
        blocks = [_dim3(number // self.block_size, grid.blocks) for number, _ in entries]
        place, apart = f"{buffer.name}[{', '.join(map(str, index)) or '()'}]", blocks[0] != blocks[1]
        lines = [
            f"race on {place}: threads of two blocks use it, and nothing orders blocks. "
            "Use cuda.atomic, or split the work into two launches"
            if apart
            else f"race on {place} in block {blocks[0]}: "
            "two threads use it with no cuda.syncthreads() between them"
        ]
        for block, (number, site) in zip(blocks, entries, strict=True):
            thread, statement = _dim3(number % self.block_size, grid.threads), statements[site]
            span, verb = statement.span, _VERBS[type(statement)]
            who = f"thread {thread} of block {block}" if apart else f"thread {thread}"
            lines += [f'  File "{span.file}", line {span.line}, {who} {verb} it', f"    {span.text.strip()}"]
        error = KernelError("\n".join(lines), span.file, span.line, thread)
        error.block = block
        return error


def _dim3(number: int, extents: tuple[int, int, int]) -> tuple[int, ...]:
    return tuple(int(n) for n in np.unravel_index(number, extents[::-1]))[::-1]
