"""What is known about a CUDA kernel before any launch."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from numpy.typing import NDArray

from glkernel import _ir as ir
from glkernel._compiler.passes.resumable.counted import Counted, counted_form
from glkernel._compiler.passes.resumable.liveness import WORK, Liveness, is_effect
from glkernel._compiler.passes.resumable.regions import (
    AnyLoop,
    Region,
    Register,
    Stretch,
    escapes,
    make_region,
    make_stretch,
)
from glkernel._compiler.passes.resumable.windows import Held, Windowed, hold_windows
from glkernel._ir import walk

from ._passes import Shaders


@dataclass(frozen=True)
class Outline:
    """What a body holds, at any depth."""

    exits: tuple[ir.Label, ...]
    loaded: frozenset[ir.Buffer]
    stored: frozenset[ir.Buffer]
    has_barrier: bool
    has_effects: bool


class Program:
    """`builtins` are the stand-ins for `threadIdx.x` and its kin, and `tables` for constant arrays."""

    def __init__(
        self,
        kernel: ir.Kernel,
        builtins: Mapping[tuple[str, int], ir.Scalar],
        tables: Mapping[ir.Buffer, NDArray[Any]],
        is_current: Callable[[], bool],
    ) -> None:
        self.kernel, self.builtins, self.tables, self.is_current = kernel, builtins, tables, is_current
        self.liveness = Liveness(kernel.body)
        self.shaders = Shaders(kernel)
        self._outlines: dict[ir.Body, Outline] = {}
        self._regions: dict[object, tuple[Region, dict[ir.Buffer, Register]]] = {}
        self.counted: dict[ir.Loop, Counted] = {}
        self._windowed: dict[object, Windowed] = {}
        self._stretches: dict[AnyLoop, Stretch] = {}
        self._find_counted(kernel.body)
        whole = self.outline(kernel.body)
        self.loaded, self.stored = whole.loaded, whole.stored
        self.shared = [buffer for buffer in whole.loaded | whole.stored if buffer.space == "shared"]

    def _find_counted(self, body: ir.Body) -> None:
        for loop in walk.statements(body):
            if isinstance(loop, ir.Loop) and (counted := counted_form(loop, self.liveness)):
                self.counted[loop] = counted
                head = self.liveness.head[loop] - {counted.variable}
                self.liveness.include(counted.loop, head, self.liveness.label[counted.done])

    def windowed(self, loop: AnyLoop, shapes: Mapping[tuple[ir.Buffer, ...], tuple[int, ...]]) -> Windowed:
        """The loop with a window of the given shape for each group of names of one array."""
        key = loop, frozenset(shapes.items())
        if key not in self._windowed:
            held = {names: Held(names[0], shape) for names, shape in shapes.items()}
            made = hold_windows(loop, {name: held[names] for names in held for name in names})
            needed = {WORK, *self.liveness.after[loop], *made.exits.values()}
            needed.update(*(self.liveness.label[label] for label in made.exits))
            needed.update(*((window.values, window.stored) for window in held.values()))
            self.liveness.analyse(made.body, needed)
            self._find_counted(made.body)
            self._windowed[key] = made
        return self._windowed[key]

    def stretch(self, loop: AnyLoop) -> Stretch:
        if loop not in self._stretches:
            made = self._stretches[loop] = make_stretch(loop)
            head = self.liveness.head[loop]
            self.liveness.include(made.loop, head | {made.first, made.step}, head)
        return self._stretches[loop]

    def outline(self, body: ir.Body) -> Outline:
        if body not in self._outlines:
            statements = list(walk.statements(body))
            loaded = [s.source for s in statements if isinstance(s, ir.Load)]
            loaded += [s.destination for s in statements if isinstance(s, ir.Atomic)]
            stored = [s.destination for s in statements if isinstance(s, ir.Store | ir.Atomic)]
            self._outlines[body] = Outline(
                tuple(escapes(body)),
                frozenset(buffer for buffer in loaded if isinstance(buffer, ir.Buffer)),
                frozenset(buffer for buffer in stored if isinstance(buffer, ir.Buffer)),
                any(isinstance(s, ir.Barrier) for s in statements),
                any(map(is_effect, statements)),
            )
        return self._outlines[body]

    def region(self, loop: AnyLoop, kept: Iterable[ir.Buffer]) -> tuple[Region, dict[ir.Buffer, Register]]:
        """The loop as a region, with a register for each array in `kept`."""
        key = loop, frozenset(kept)
        if key not in self._regions:
            registers = {b: Register(ir.Var(b.name, b.type), ir.Var("stored", ir.BOOL)) for b in key[1]}
            self._regions[key] = make_region(loop, self.liveness, registers), registers
        return self._regions[key]
