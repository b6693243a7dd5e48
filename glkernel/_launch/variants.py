"""The few programs that a kernel needs, and which of them suits a call."""

from __future__ import annotations

import threading
from collections.abc import Sequence
from dataclasses import replace

from glkernel import _ir as ir
from glkernel._common.errors import LimitError
from glkernel._compiler.compilation import compile_kernel, dump_stages
from glkernel._ir.target import formula as f
from glkernel._ir.target.profile import Target
from glkernel._ir.target.program import Options, Program
from glkernel._runtime import progress

_DEFAULTS = Options()
_MOST_VARIANTS = 8
#: Only the first few have constant axes, so that lengths which keep changing do not use up the rest.
_MOST_WITH_CONSTANT_AXES = 3


class Variants:
    """A kernel's programs for one target, each specialised on what the host could prove.

    The `plain` form is for a driver that gets the others wrong. It runs one thread at a time, assumes
    nothing about the call, and trusts none of the driver's functions.
    """

    def __init__(
        self, kernel: ir.Kernel, target: Target, options: Options = _DEFAULTS, plain: bool = False
    ) -> None:
        if plain:
            kernel = replace(kernel, fastmath=False)
            target = replace(target, trusted=frozenset(), skips_branches=False, can_redraw=False)
            options = Options(lanes=1, rows=1, unroll=1)
        self._job = kernel, target, options
        self._most = 0 if plain else _MOST_VARIANTS
        self._lock = threading.Lock()
        self._examples: list[tuple[Program, tuple[f.Number, ...]]] = []
        self._compiled: dict[tuple[int | None, bool], Program] = {}
        self._with_constant_axes: set[int] = set()

    def select(self, inputs: Sequence[f.Number]) -> tuple[Program, list[f.Number]]:
        return self._select(inputs)[1:]

    def diagnostic(self, inputs: Sequence[f.Number]) -> tuple[Program, list[f.Number]]:
        program = self._variant(self._select(inputs)[0], True)
        return program, program.formula.evaluate(inputs)

    def general(self, diagnose: bool = False) -> Program:
        return self._variant(None, diagnose)

    def dump_stages(self, program: Program) -> dict[str, str]:
        """How a program that `select` gave was compiled."""
        number = next((n for n, (known, _) in enumerate(self._examples) if known is program), None)
        return dump_stages(*self._job_for(number), None if number is None else self._examples[number][1])

    def _job_for(self, number: int | None) -> tuple[ir.Kernel, Target, Options]:
        kernel, target, options = self._job
        return kernel, replace(target, constant_axes=number in self._with_constant_axes), options

    def _compile(
        self, number: int | None, example: Sequence[f.Number] | None, diagnose: bool = False
    ) -> Program:
        with progress.compiling(self._job[0].name):
            return compile_kernel(*self._job_for(number), example, diagnose)

    def _specialise(self, number: int, example: Sequence[f.Number]) -> Program:
        """Constant axes unroll loops, which may take a kernel over a limit that it otherwise keeps."""
        if number < _MOST_WITH_CONSTANT_AXES:
            self._with_constant_axes.add(number)
            try:
                return self._compile(number, example)
            except LimitError:
                self._with_constant_axes.remove(number)
        return self._compile(number, example)

    def _variant(self, number: int | None, diagnose: bool) -> Program:
        if (number, diagnose) not in self._compiled:
            example = None if number is None else self._examples[number][1]
            self._compiled[number, diagnose] = self._compile(number, example, diagnose)
        return self._compiled[number, diagnose]

    def _select(self, inputs: Sequence[f.Number]) -> tuple[int | None, Program, list[f.Number]]:
        with self._lock:
            usable = []
            for number, (program, _) in enumerate(self._examples):
                values = program.formula.evaluate(inputs)
                if program.accepts(values):
                    if not any(values[slot] for slot in program.missed):
                        return number, program, values
                    usable.append((number, program, values))
            if len(self._examples) < self._most:
                program = self._specialise(len(self._examples), inputs)
                self._examples.append((program, tuple(inputs)))
                return len(self._examples) - 1, program, program.formula.evaluate(inputs)
            if usable:
                return max(usable, key=lambda found: len(found[1].assumes))
            program = self.general()
            return None, program, program.formula.evaluate(inputs)
