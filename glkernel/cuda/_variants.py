"""Launches quicker forms of a kernel first. Each rests on a guess, and faults where that is wrong."""

from __future__ import annotations

import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cached_property, partial
from typing import Any

from glkernel import _ir as ir
from glkernel._common.errors import CompileError, KernelError, LimitError
from glkernel._compiler import frontend
from glkernel._runtime.device import Device

from ._call import Runner, Settings
from ._dialects.common import CudaDialect
from ._rewrites import prints
from ._rewrites.capacities import FIRST_CAPACITY, OUTGROWN, with_capacity
from ._trace.printing import OutOfRoundsError
from ._trace.program import CudaProgram

#: The rounds that are left to loops which have once been too long to print from.
_FEW_ROUNDS = 64

Job = tuple[Device, Settings, Sequence[Any], Sequence[Any]]
Translate = Callable[..., tuple[frontend.Translation, CudaDialect]]


class KernelVariants:
    """Those of one translation. `plain` launches it as it is."""

    def __init__(self, translate: Translate, has_0d_arrays: bool) -> None:
        self._source = translate, has_0d_arrays
        try:
            made, dialect = _translated(translate, has_0d_arrays)
        except CompileError as error:
            made, dialect = _translated(partial(translate, skips_prints=True), has_0d_arrays)
            _report(error)
        self._made, self._dialect = made, dialect
        self.plain, self.capacity = self._runner(made.kernel), FIRST_CAPACITY
        self._runners: dict[object, Runner] = {}
        self._prints = prints.has_prints(made.kernel.body)
        self._most_rounds: int | None = None

    def run(self, device: Device, settings: Settings, arrays: Sequence[Any], scalars: Sequence[Any]) -> None:
        """If it raises, no array has changed, and so the next variant can start afresh."""
        job = device, settings, arrays, scalars
        if not self._prints:
            return self._run(job)
        try:
            self._run_printing(job)
        except KernelError as error:
            self._silent.run(*job)
            _report(error)

    @cached_property
    def _silent(self) -> KernelVariants:
        """It does not even compute the arguments of `print`."""
        translate, has_0d_arrays = self._source
        return KernelVariants(partial(translate, skips_prints=True), has_0d_arrays)

    def _run_printing(self, job: Job) -> None:
        with suppress(KernelError):
            return self._run(job, prints.with_prints_as_faults)
        if not prints.prints_in_loops(self._made.kernel.body):
            return self.plain.run(*job)
        with suppress(KernelError, LimitError):
            return self._run(job, prints.with_prints_deferred)
        with suppress(OutOfRoundsError):
            return self._run(job, prints.with_rounds_counted, self._most_rounds or job[1].most_rounds)
        self._most_rounds = _FEW_ROUNDS
        return self._run(job, prints.without_prints)

    def _run(self, job: Job, rewrite: Callable[..., ir.Kernel] | None = None, *options: int) -> None:
        while True:
            if (key := (rewrite, options, self.capacity)) not in self._runners:
                whole = self._made.kernel
                kernel = with_capacity(rewrite(whole, *options) if rewrite else whole, self.capacity)
                self._runners[key] = self.plain if kernel is whole else self._runner(kernel)
            try:
                return self._runners[key].run(*job)
            except KernelError as error:
                if not str(error).startswith(OUTGROWN):
                    raise
            self.capacity *= 4

    def _runner(self, kernel: ir.Kernel) -> Runner:
        dialect = self._dialect
        program = CudaProgram(kernel, dialect.builtins, dialect.constants, self._made.captures.unchanged)
        return Runner(program, 1 if dialect.dynamic is None else dialect.dynamic.itemsize, dialect.declared)


def _translated(translate: Translate, has_0d_arrays: bool) -> tuple[frontend.Translation, CudaDialect]:
    """A 0-d array is a number, unless the kernel needs an array, as it does to store to it."""
    try:
        return translate()
    except CompileError:
        if not has_0d_arrays:
            raise
        return translate(keeps_0d_arrays=True)


def _report(error: Exception) -> None:
    print(f"glkernel: the kernel runs without its prints, since one fails: {error}", file=sys.stderr)
