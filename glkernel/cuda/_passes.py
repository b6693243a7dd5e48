"""Draws expressions into tables, within the device's samplers, and reports their faults."""

from __future__ import annotations

import copy
import weakref
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from numpy.typing import NDArray

from glkernel import _ir as ir
from glkernel._common.caches import remember
from glkernel._common.errors import KernelError, LimitError, kernel_error
from glkernel._compiler.passes.resumable.emit import Binding, Output, Recipe, uniform_values, widen
from glkernel._compiler.passes.resumable.graph import Graph, Node, Table, axes_of, in_order, ordered
from glkernel._compiler.passes.resumable.scope import Scope
from glkernel._compiler.passes.resumable.writer import DTYPE
from glkernel._launch.launcher import Launcher
from glkernel._runtime.array import Array
from glkernel._runtime.device import Device

from ._grid import Grid, extent, position
from ._recorder import EagerRecorder

_MOST_SHADERS = 512


@dataclass(frozen=True)
class Domain:
    """The threads of one draw. `origin` says which of the grid's threads each stands for."""

    axes: tuple[Node, ...]
    shape: tuple[int, ...]
    origin: Mapping[Node, Node] | None = None


class Shaders:
    """The launchers of one kernel's passes."""

    def __init__(self, model: ir.Kernel) -> None:
        self.model = model
        self._known: dict[Hashable, tuple[Binding, list[int | float], Launcher]] = {}

    def launcher(self, recipe: Recipe, literal: bool) -> tuple[Launcher, list[int | float]]:
        """With `literal`, every number is compiled in. Also returns the uniforms' values."""
        key = (recipe.key, repr(recipe.numbers)) if literal else recipe.key
        known = self._known.get(key)
        binding = widen(known[0], known[1], recipe.numbers) if known else (None,) * len(recipe.numbers)
        if known is None or binding != known[0]:
            known = binding, recipe.numbers, Launcher(recipe.kernel(self.model, binding))
        remember(self._known, key, known, _MOST_SHADERS)
        return known[2], uniform_values(binding, recipe.numbers)


class Passes:
    """The device's side of one launch. `owed` are checks and loops that must run even if unused."""

    def __init__(
        self, device: Device, shaders: Shaders, graph: Graph, grid: Grid, floats: Sequence[float]
    ) -> None:
        self.device, self.shaders, self.graph, self.grid = device, shaders, graph, grid
        self.anywhere = Scope(graph)
        self.recorder = EagerRecorder(device, floats)
        self.owed: dict[Node, Scope] = {}
        self.outputs: weakref.WeakSet[Node] = weakref.WeakSet()

    def call(self, function: Callable[..., Any], *tables: Table) -> Table:
        """Apply a function of device arrays."""
        try:
            return _tables([self.recorder.call(function, [table.data for table in tables])])[0]
        except OverflowError as error:  # Float integers, in a total of many threads' values.
            span, message = self.graph.span, str(error).splitlines()[0]
            fault = kernel_error("overflow", message, span.file, span.line, span.text, ())
            raise _reworded(fault, "in a sum over threads", (), ()) from None

    def read(self, node: Node, axes: Sequence[Node] | None = None) -> NDArray[Any]:
        """The value at each position of `axes`, flat. A launch that depends on data is not replayed."""
        self.save(self.loop_outputs([node]))
        (table,) = self.tabulate([node], [ordered(node.axes) if axes is None else axes])
        if not node.known:
            self.recorder.abandon()
        values: NDArray[Any] = table.data.numpy()
        return values

    def loop_outputs(self, roots: Iterable[Node]) -> list[Node]:
        """All that is still wanted from the loops that the roots need."""
        loops = {node for node in in_order(roots) if node.op == "loop"} if self.outputs else ()
        found = [node for node in self.outputs if node.op == "output" and node.args[0] in loops]
        return sorted(found, key=lambda node: node.serial)

    def run_loops(self, roots: Iterable[Node]) -> None:
        """Run the loops that the roots need, so that no later pass repeats them."""
        if outputs := self.loop_outputs(roots):
            self.save(outputs)

    def save(self, nodes: Sequence[Node]) -> None:
        """Turn each node into a load of its values, and run whatever is owed."""
        owed, self.owed = list(self.owed), {}
        batches: dict[frozenset[Node], list[Node]] = {}
        for node in dict.fromkeys([*owed, *nodes, *self.loop_outputs([*owed, *nodes])]):
            batches.setdefault(frozenset(a for a in node.axes if a.detail == "loop"), []).append(node)
        for loops in sorted(batches, key=len):
            checks = [node for node in batches[loops] if node.op in ("check", "loop")]
            values = [node for node in batches[loops] if node.op not in ("check", "loop")]
            groups = self.grid.arrange(axes_of(batches[loops]))
            bundles = [[node] for node in values]
            if len(values) > self.device.limits.texture_units // 2:
                bundles = [same for kind in ir.Type if (same := [n for n in values if n.type is kind])]
            tables = self._tabulate(bundles or [[self.graph.true]], groups, checks)
            for bundle, table in zip(bundles, tables, strict=False):
                self._redirect(bundle, table, groups)

    def _redirect(self, bundle: Sequence[Node], table: Table, groups: Sequence[Sequence[Node]]) -> None:
        for column, node in enumerate(bundle):
            indices = [position(self.anywhere, group, only=node.axes) for group in groups]
            node.become(self.anywhere.load(table, indices + [self.graph.const(column)] * (len(bundle) > 1)))

    def tabulate(self, nodes: Sequence[Node], groups: Sequence[Sequence[Node]]) -> list[Table]:
        """A table for each node, with one axis for each group of axes."""
        self.run_loops(nodes)
        return self._tabulate([[node] for node in nodes], groups, [])

    def _tabulate(
        self, bundles: Sequence[Sequence[Node]], groups: Sequence[Sequence[Node]], checks: Sequence[Node]
    ) -> list[Table]:
        shape = tuple(map(extent, groups))
        axes = tuple(self.graph.axis(length, "element") for length in shape)
        origin: dict[Node, Node] = {}
        for axis, group in zip(axes, groups, strict=True):
            origin.update(zip(group, self.anywhere.unflatten(axis, [a.high + 1 for a in group]), strict=True))
        moved = iter(self.anywhere.substitute([*checks, *(n for bundle in bundles for n in bundle)], origin))
        checks = [next(moved) for _ in checks]
        outputs = [Output(DTYPE[bundle[0].type], tuple(next(moved) for _ in bundle)) for bundle in bundles]
        return self.draw(Domain(axes, shape, origin), outputs, checks)

    def draw(self, domain: Domain, outputs: Sequence[Output], checks: Sequence[Node] = ()) -> list[Table]:
        for output in outputs:
            self.device.place(domain.shape, output.dtype)  # Refuses what no texture holds.
        samplers, literal = self.device.limits.texture_units, False
        while True:
            recipe = Recipe(domain.axes, outputs, checks)
            if len(recipe.tables) > samplers:
                self._shrink(domain, recipe, samplers)
                continue
            launcher, uniforms = self.shaders.launcher(recipe, literal)
            try:
                arrays = [table.data for table in recipe.tables]
                return _tables(self.recorder.run(launcher, arrays, uniforms, domain.shape, recipe.arguments))
            except KernelError as error:
                raise self._located(error, domain) from None
            except LimitError:  # Too many uniforms: numbers take them, and so does each array.
                if uniforms:
                    literal = True
                elif len(recipe.tables) > 2:
                    samplers = len(recipe.tables) - 1
                else:
                    raise

    def _shrink(self, domain: Domain, recipe: Recipe, samplers: int) -> None:
        """Draw part of a pass that reads too many tables beforehand."""
        reads: dict[Node, frozenset[Table]] = {}
        for node in recipe.nodes:
            reads[node] = frozenset(node.tables).union(*(reads[part] for part in node.inputs))
        values = [node for node in recipe.nodes if node.op not in ("check", "loop")]
        if fitting := [node for node in values if 1 < len(reads[node]) <= samplers]:
            bundle = [max(fitting, key=lambda node: len(reads[node]))]
        else:
            # Many values meet that each come from a table of their own: put some in one table.
            loads = [node for node in values if node.op == "load" and len(reads[node]) == 1]
            by_type = [list({n.tables[0]: 0 for n in loads if n.type is kind}) for kind in ir.Type]
            chosen = max(by_type, key=len)[:samplers]
            if len(chosen) < 2:
                raise LimitError(
                    f"a loop in {self.shaders.model.name} reads from {len(recipe.tables)} textures, and "
                    f"profile {self.device.profile.name!r} has room for {samplers}. Split the loop in two."
                )
            bundle = [node for node in loads if node.tables[0] in chosen]
        (table,) = self.draw(domain, [Output(DTYPE[bundle[0].type], tuple(bundle))])
        self._redirect(bundle, table, [[axis] if axis.op == "axis" else [] for axis in domain.axes])

    def _located(self, error: KernelError, domain: Domain) -> KernelError:
        """The error, with a block and a thread in place of a position in the draw."""
        here = {a: self.graph.const(n) for a, n in zip(domain.axes, error.thread, strict=False) if a.axes}
        found = dict(domain.origin or {})
        found = dict(zip(found, self.anywhere.substitute(found.values(), here), strict=True))
        block, thread = (
            tuple(found[axis].detail if axis in found else 0 for axis in axes)
            for axes in (self.grid.block, self.grid.thread)
        )
        where = f"block {block}, thread {thread}"
        if domain.origin is None or any(node.op != "const" for node in found.values()):
            where, block, thread = f"the thread that stores to element {error.thread}", (), ()
        return _reworded(error, where, block, thread)

    def constant(self, value: Node, shape: tuple[int, ...], dtype: ir.DType | None = None) -> Table:
        """A table that holds one value everywhere."""
        domain = Domain((self.graph.const(0),) * len(shape), shape)
        return self.draw(domain, [Output(dtype or DTYPE[value.type], (value,))])[0]


def _reworded(error: KernelError, where: str, block: tuple[int, ...], thread: tuple[int, ...]) -> KernelError:
    message = str(error).replace(f"thread {error.thread}", where).replace("@gk.kernel(", "@cuda.jit(")
    reworded = copy.copy(error)
    reworded.block, reworded.thread = block, thread
    reworded.args = (message,)
    return reworded


def _tables(arrays: Sequence[Array]) -> list[Table]:
    """Raises the fault of the draw that made them."""
    arrays[0].settle()
    return [Table(array.placement.dtype, array.shape, array) for array in arrays]
