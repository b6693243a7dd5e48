"""The opt-in race check: who touched each shared element since its block's last barrier.

The device computes every access's element, and the host keeps the books.
"""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .. import ir
from .._errors import KernelError
from ..passes.resumable.graph import Node
from ._memory import Memory
from ._passes import Passes

Statement = ir.Load | ir.Store | ir.Atomic

_VERBS = {ir.Load: "reads", ir.Store: "writes", ir.Atomic: "atomically updates"}
_NOBODY = -1


class Races:
    def __init__(self, passes: Passes, memories: Mapping[ir.Buffer, Memory]) -> None:
        self.passes, self.memories = passes, memories
        self.sites: dict[Statement, int] = {}
        #: For an array and a kind of access: the thread and the site of two accesses to each element.
        #: Two different threads are enough, since whoever comes next differs from one of them.
        self.books: dict[tuple[Memory, type], NDArray[Any]] = {}
        passes.tape.abandon()

    def access(self, statement: Statement, buffer: ir.Buffer, target: Node) -> None:
        """`target` is as `Memory.targets` gives it."""
        memory, kind = self.memories[buffer], type(statement)
        self.passes.save([])
        targets = self.passes.read(target, self.passes.grid.axes)
        threads = np.flatnonzero(targets < memory.size)
        elements = targets[threads]
        if (memory, kind) not in self.books:
            self.books[memory, kind] = np.full((2, memory.size, 2), _NOBODY, np.int32)
        site = self.sites.setdefault(statement, len(self.sites))
        entries = np.stack([threads, np.full_like(threads, site)], axis=1)
        first, second = self.books[memory, kind]
        vacant = first[elements, 0] == _NOBODY
        first[elements[vacant]] = entries[vacant]
        others = first[elements, 0] != threads
        second[elements[others]] = entries[others]

        for (owner, other_kind), book in self.books.items():
            if owner is memory and (other_kind is not kind or kind is ir.Store):
                for rivals in book[:, elements]:
                    clashes = np.flatnonzero((rivals[:, 0] != _NOBODY) & (rivals[:, 0] != threads))
                    if len(clashes):
                        n = clashes[0]
                        raise self._report(buffer, int(elements[n]), rivals[n], entries[n])

    def barrier(self, mask: Node) -> None:
        grid = self.passes.grid
        blocks = math.prod(grid.blocks)
        reached = self.passes.read(mask, grid.axes).reshape(blocks, -1).any(axis=1)
        for book in self.books.values():
            book.reshape(2, blocks, -1)[:, reached] = _NOBODY

    def _report(self, buffer: ir.Buffer, element: int, *entries: NDArray[Any]) -> KernelError:
        grid, statements = self.passes.grid, list(self.sites)
        block_number, *index = np.unravel_index(element, self.memories[buffer].shape)
        block = _dim3(int(block_number), grid.blocks)
        lines = [
            f"race on {buffer.name}[{', '.join(map(str, index))}] in block {block}: "
            "two threads use it with no cuda.syncthreads() between them"
        ]
        for number, site in entries:
            thread, statement = _dim3(number % math.prod(grid.threads), grid.threads), statements[site]
            span, verb = statement.span, _VERBS[type(statement)]
            lines += [
                f'  File "{span.file}", line {span.line}, thread {thread} {verb} it',
                f"    {span.text.strip()}",
            ]
        error = KernelError("\n".join(lines), span.file, span.line, thread)
        error.block = block
        return error


def _dim3(number: int, extents: tuple[int, int, int]) -> tuple[int, ...]:
    return tuple(int(n) for n in np.unravel_index(number, extents[::-1]))[::-1]
