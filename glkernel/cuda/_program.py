"""What is known about a CUDA kernel before any launch."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any

from numpy.typing import NDArray

from glkernel import _ir as ir
from glkernel._compiler.passes.liveness import WORK, Liveness, is_effect
from glkernel._ir import walk

from ._passes import Shaders
from ._rewrites.counted import CountedLoop, counted_form
from ._rewrites.locks import with_critical_sections
from ._rewrites.regions import AnyLoop, Region, Register, Strip, escapes, make_region, make_strip
from ._rewrites.windows import Windowed, WindowVars, with_windows


@dataclass(frozen=True)
class Summary:
    """The effects of a body, at any depth. `exits` are the labels outside it that it jumps to."""

    exits: tuple[ir.Label, ...]
    loaded: frozenset[ir.Buffer]
    stored: frozenset[ir.Buffer]
    has_barrier: bool
    has_fence: bool
    has_effects: bool


class CudaProgram:
    """A kernel's IR, with the analyses and loop rewrites that all its launches share.

    `builtins` are the scalars that stand for `threadIdx.x` and the like, and `constants` has the contents of
    captured arrays. `is_current` says whether the captured values are still those that were compiled.
    """

    def __init__(
        self,
        kernel: ir.Kernel,
        builtins: Mapping[tuple[str, int], ir.Scalar],
        constants: Mapping[ir.Buffer, NDArray[Any]],
        is_current: Callable[[], bool],
    ) -> None:
        kernel = replace(kernel, body=with_critical_sections(kernel.body))
        self.kernel, self.builtins, self.constants, self.is_current = kernel, builtins, constants, is_current
        self.liveness = Liveness(kernel.body)
        self.shaders = Shaders(kernel)
        self._summaries: dict[ir.Body, Summary] = {}
        self._regions: dict[object, tuple[Region, dict[ir.Buffer, Register]]] = {}
        self.counted: dict[ir.Loop, CountedLoop] = {}
        self._windowed: dict[object, Windowed] = {}
        self._strips: dict[AnyLoop, Strip] = {}
        self._find_counted(kernel.body)
        whole = self.summary(kernel.body)
        self.loaded, self.stored = whole.loaded, whole.stored
        self.shared = [buffer for buffer in whole.loaded | whole.stored if buffer.space == "shared"]

    def element(self, dtype: ir.DType) -> ir.Type:
        """The type in which the kernel loads and stores such an array's elements."""
        return ir.ELEMENTS[dtype].exact if self.kernel.precision == "full" else ir.ELEMENTS[dtype].type

    def _find_counted(self, body: ir.Body) -> None:
        for loop in walk.statements(body):
            if isinstance(loop, ir.Loop) and (counted := counted_form(loop, self.liveness)):
                self.counted[loop] = counted
                head = self.liveness.head[loop] - {counted.variable}
                self.liveness.include(counted.loop, head, self.liveness.label[counted.done])

    def windowed(self, loop: AnyLoop, shapes: Mapping[tuple[ir.Buffer, ...], tuple[int, ...]]) -> Windowed:
        """The loop with a window of the given shape for each array, given as its aliases."""
        key = loop, frozenset(shapes.items())
        if key not in self._windowed:
            windows = {
                names: WindowVars(names[0].name, self.element(names[0].dtype), shape)
                for names, shape in shapes.items()
            }
            made = with_windows(loop, {name: windows[names] for names in windows for name in names})
            needed = {WORK, *self.liveness.after[loop], *made.exits.values()}
            needed.update(*(self.liveness.label[label] for label in made.exits))
            needed.update(*((window.values, window.stored) for window in windows.values()))
            self.liveness.analyse(made.body, needed)
            self._find_counted(made.body)
            self._windowed[key] = made
        return self._windowed[key]

    def strip(self, loop: AnyLoop) -> Strip:
        if loop not in self._strips:
            made = self._strips[loop] = make_strip(loop)
            head = self.liveness.head[loop]
            self.liveness.include(made.loop, head | {made.first, made.step}, head)
        return self._strips[loop]

    def summary(self, body: ir.Body) -> Summary:
        if body not in self._summaries:
            statements = list(walk.statements(body))
            loaded = [s.source for s in statements if isinstance(s, ir.Load)]
            loaded += [s.destination for s in statements if isinstance(s, ir.Atomic)]
            stored = [s.destination for s in statements if isinstance(s, ir.Store | ir.Atomic)]
            self._summaries[body] = Summary(
                tuple(escapes(body)),
                frozenset(buffer for buffer in loaded if isinstance(buffer, ir.Buffer)),
                frozenset(buffer for buffer in stored if isinstance(buffer, ir.Buffer)),
                any(isinstance(s, ir.Barrier) and not s.is_fence for s in statements),
                any(isinstance(s, ir.Barrier) and s.is_fence for s in statements),
                any(map(is_effect, statements)),
            )
        return self._summaries[body]

    def region(self, loop: AnyLoop, kept: Iterable[ir.Buffer]) -> tuple[Region, dict[ir.Buffer, Register]]:
        """The loop as a region, with a register for each array in `kept`."""
        key = loop, frozenset(kept)
        if key not in self._regions:
            registers = {
                b: Register(ir.Var(b.name, self.element(b.dtype)), ir.Var("stored", ir.BOOL)) for b in key[1]
            }
            self._regions[key] = make_region(loop, self.liveness, registers), registers
        return self._regions[key]
