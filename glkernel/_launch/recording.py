"""A run of launches as plain data: a pipeline, a CUDA launch, or some slices of a long loop.

`replay` plays it in Python and `_js/replay.js` in an exported module. It has no control flow, so whatever
depends on data is decided between plays.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol

import numpy as np

from glkernel._compiler.frontend.captures import same
from glkernel._ir import DType
from glkernel._ir.target.formula import Formula

from .launcher import Launcher


class Constant(Protocol):
    """A numpy array that belongs to the recording, or a handle on the device, whose contents may change."""

    @property
    def shape(self) -> tuple[int, ...]: ...

    @property
    def dtype(self) -> np.dtype[Any]: ...


class Input(NamedTuple):
    """An array argument, by its position, in one dtype. A `named` one is that of `gk.asarray(x, dtype)`."""

    argument: int
    dtype: DType
    named: bool


@dataclass(frozen=True)
class Command:
    """One launch. `arrays` and `results` are array numbers; `scalars` and `shape` are slots.

    A `reshape` is a launch of the copying kernel, which may be skipped where the texels would not move.
    An `optional` one may be skipped where its last arrays have its shape, as its results are then those.
    """

    launcher: Launcher
    arrays: tuple[int, ...]
    scalars: tuple[int, ...]
    shape: tuple[int, ...]
    results: tuple[int, ...]
    reshape: bool = False
    optional: bool = False


@dataclass(frozen=True, eq=False)
class Recording:
    """Arrays are numbered from 0: arguments, constants and results as they appear.

    A pipeline's `inputs` say which numbers its arguments have, since one may be needed in several dtypes.
    Its last `results` are not returned: they are the new contents of the array arguments in `written`.

    Slots are those of `formula`, which has a guard for each value that the recording depends on. A pipeline
    gives it each array argument's shape and then the scalars; a CUDA launch gives it only those.
    """

    formula: Formula
    constants: dict[int, Constant]
    commands: tuple[Command, ...]
    results: tuple[int, ...]
    returns_tuple: bool
    inputs: dict[int, Input] = field(default_factory=dict)
    written: tuple[int, ...] = ()
    #: Each says whether values that were compiled in, beside those of the launchers, are still the same.
    conditions: tuple[Callable[[], bool], ...] = ()

    def values(self, shapes: Sequence[Sequence[int]], scalars: Sequence[Any]) -> list[Any] | None:
        """The value of every slot. None where Python may go another way: a guard fails or a step raises."""
        plain = [scalar.item() if isinstance(scalar, np.generic) else scalar for scalar in scalars]
        try:
            return self.formula.evaluate([*(extent for shape in shapes for extent in shape), *plain])
        except (ArithmeticError, ValueError):
            return None

    def is_like(self, other: Recording) -> bool:
        """Whether replaying either does the same."""
        return (
            (self.commands, self.results, self.returns_tuple, self.inputs, self.written)
            == (other.commands, other.results, other.returns_tuple, other.inputs, other.written)
            and self.conditions == other.conditions
            and same(self.formula.steps, other.formula.steps)
            and self.constants.keys() == other.constants.keys()
            and all(map(identical, self.constants.values(), other.constants.values()))
        )

    def with_dead_arrays(self) -> Iterator[tuple[Command, list[int]]]:
        """Each command, with the arrays that nothing needs after it."""
        used = [dict.fromkeys((*command.arrays, *command.results)) for command in self.commands]
        last = {number: index for index, numbers in enumerate(used) for number in numbers}
        last |= dict.fromkeys(self.results, -1)
        for index, command in enumerate(self.commands):
            yield command, [number for number in used[index] if last[number] == index]


def identical(a: Constant, b: Constant) -> bool:
    if not (isinstance(a, np.ndarray) and isinstance(b, np.ndarray)):
        return a is b
    return (a.shape, a.dtype, a.tobytes()) == (b.shape, b.dtype, b.tobytes())
