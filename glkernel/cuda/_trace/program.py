"""What is known about a CUDA kernel before any launch."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from numpy.typing import NDArray

from glkernel import _ir as ir
from glkernel._compiler.passes.liveness import WORK, Liveness, Name, is_effect
from glkernel._ir import walk
from glkernel.cuda._rewrites.accesses import Rewritten, with_accesses
from glkernel.cuda._rewrites.bands import Banded, Direction, with_bands
from glkernel.cuda._rewrites.counted import CountedLoop, counted_form
from glkernel.cuda._rewrites.forwarding import Forwarded, Forwarding, with_forwarding
from glkernel.cuda._rewrites.locks import with_critical_sections
from glkernel.cuda._rewrites.regions import AnyLoop, Region, Register, Strip, escapes, make_region, make_strip
from glkernel.cuda._rewrites.store_buffers import Buffered, StoreBuffer, count_stores, with_store_buffers
from glkernel.cuda._rewrites.turns import Iteration, Turns, alone, as_iteration, in_turns
from glkernel.cuda._rewrites.windows import Windowed, WindowVars, with_windows

from .passes import Shaders


@dataclass(frozen=True)
class Summary:
    """The effects of a body, at any depth. `exits` are the labels outside it that it jumps to."""

    exits: tuple[ir.Label, ...]
    loaded: frozenset[ir.Buffer]
    stored: frozenset[ir.Buffer]
    has_barrier: bool
    has_fence: bool
    has_effects: bool

    @property
    def used(self) -> frozenset[ir.Buffer]:
        return self.loaded | self.stored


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
        self._forwarded: dict[object, Forwarded] = {}
        self._buffered: dict[object, Buffered] = {}
        self._iterations: dict[object, Iteration] = {}
        self._turns: dict[object, Turns] = {}
        self._banded: dict[object, Banded] = {}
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
            self.include(loop, made.code, [x for w in windows.values() for x in (w.values, w.stored)])
            self._windowed[key] = made
        return self._windowed[key]

    def forwarded(self, loop: ir.For, plans: Mapping[tuple[ir.Buffer, ...], Forwarding]) -> Forwarded:
        key = loop, frozenset(plans.items())
        if key not in self._forwarded:
            kinds = {names[0]: self.element(names[0].dtype) for names in plans}
            made = with_forwarding(loop, plans, kinds)
            self.include(loop, made.code)
            self._forwarded[key] = made
        return self._forwarded[key]

    def buffered(
        self,
        loop: AnyLoop,
        shapes: Mapping[tuple[ir.Buffer, ...], tuple[int, ...]],
        size: int,
        integer_range: tuple[int, int],
        while_limit: int,
    ) -> Buffered:
        """The loop with a store buffer of about this size for each array. It has no atomics any more."""
        key = loop, frozenset(shapes.items()), size, integer_range, while_limit
        if key not in self._buffered:
            plain, buffers = alone(loop), {}
            for names, shape in shapes.items():
                kind, slack = self.element(names[0].dtype), count_stores(plain.loop, names)
                buffers[names] = StoreBuffer(kind, shape, size, slack, loop.span, integer_range[1])
            needed = self.needed_after(loop, plain)
            made = with_store_buffers(self.kernel, plain, buffers, needed, integer_range, while_limit)
            self.analyse((made.round,), {*made.floats})
            self._buffered[key] = made
        return self._buffered[key]

    def banded(self, loop: ir.For, directions: Mapping[ir.Buffer, Direction]) -> Banded:
        if (key := (loop, frozenset(directions.items()))) not in self._banded:
            self._banded[key] = made = with_bands(loop, directions)
            self.analyse((made.strip.loop,), {WORK, *self.liveness.head[loop]})
        return self._banded[key]

    def iteration(self, loop: ir.Loop, largest_int: int) -> Iteration:
        if (key := (loop, largest_int)) not in self._iterations:
            code = with_accesses(loop, (), lambda *_: None)
            needed = self.needed_after(loop, code) | self.liveness.head[loop]
            self._iterations[key] = made = as_iteration(code, needed, largest_int)
            self.analyse(made.body, needed)
        return self._iterations[key]

    def turns(self, loop: ir.Loop, largest_int: int) -> Turns:
        if (key := (loop, largest_int)) not in self._turns:
            live, needed = self.liveness.head[loop], partial(self.needed_after, loop)
            self._turns[key] = made = in_turns(loop, live, needed, [*self.builtins.values()], largest_int)
            self.analyse((made.loop,), set())
        return self._turns[key]

    def needed_after(self, loop: AnyLoop, code: Rewritten) -> set[Name]:
        """What is live at the end of the code that replaces the loop."""
        needed = {WORK, *self.liveness.after[loop], *code.exits.values()}
        return needed.union(*(self.liveness.label[label] for label in code.exits))

    def include(self, loop: AnyLoop, code: Rewritten, results: Iterable[Name] = ()) -> None:
        """Analyse the code that replaces a loop, and that has some further `results`."""
        self.analyse(code.body, self.needed_after(loop, code).union(results))

    def analyse(self, body: ir.Body, needed: set[Name]) -> None:
        self.liveness.analyse(body, needed)
        self._find_counted(body)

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
