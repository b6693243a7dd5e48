"""Collects what the threads of a launch print, and writes it in the order of their numbers."""

from __future__ import annotations

import sys
from collections.abc import Sequence
from operator import itemgetter

import numpy as np

from glkernel.cuda._statements import Print, PrintRound
from glkernel.cuda._symbolic.expressions import GridExpr
from glkernel.cuda._symbolic.mask import Mask

from .passes import Passes

#: For one launch.
MOST_PRINTS = 10_000


class OutOfRoundsError(Exception):
    """The loops that print are too long for the host. What they have printed so far has been written."""


class Printout:
    def __init__(self, passes: Passes) -> None:
        self.passes, self.count, self.rounds = passes, 0, 0
        self.texts: list[tuple[int, str]] = []  # Each with its thread.

    def add(self, statement: Print, mask: Mask, values: Sequence[GridExpr]) -> None:
        passes, axes = self.passes, self.passes.grid.axes
        passes.recorder.abandon()  # A replay would only draw.
        if isinstance(statement, PrintRound):
            self._begin_round(statement.most)
            return
        threads = np.flatnonzero(passes.read(mask.active, axes))
        self.count += len(threads)
        if len(self.texts) == MOST_PRINTS:
            threads = threads[threads < self.texts[-1][0]]
        if not len(threads := threads[:MOST_PRINTS]):
            return
        shown = [passes.unmasked.op("select", mask.active, v, passes.graph.zero(v.type)) for v in values]
        columns = [passes.read(node, axes)[threads].tolist() for node in shown]
        for thread, *numbers in zip(threads.tolist(), *columns, strict=True):
            given = iter(numbers)
            parts = [part if isinstance(part, str) else part(next(given)) for part in statement.parts]
            self.texts.append((thread, "".join(parts)))
        self.texts.sort(key=itemgetter(0))
        del self.texts[MOST_PRINTS:]

    def _begin_round(self, most: int) -> None:
        self.rounds += 1
        if self.rounds >= most:
            self.write()
            print(f"glkernel: prints after {most:,} iterations of a loop are not shown", file=sys.stderr)
            raise OutOfRoundsError

    def write(self) -> None:
        if self.texts:
            print("".join(text for _, text in self.texts), end="", flush=True)
        if self.count > MOST_PRINTS:
            # It is no warning, which a filter could turn into an error that loses the launch.
            print(
                f"glkernel: only the first {MOST_PRINTS:,} of {self.count:,} prints are shown",
                file=sys.stderr,
            )
