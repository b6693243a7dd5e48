"""Draws expressions into tensors, within the device's limits, and reports their faults."""

from __future__ import annotations

import copy
import weakref
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any

from numpy.typing import NDArray

from glkernel import _ir as ir
from glkernel._common.caches import remember
from glkernel._common.errors import KernelError, LimitError, kernel_error
from glkernel._compiler import compilation
from glkernel._ir.types import NARROW
from glkernel._launch import planes
from glkernel._launch.launcher import Launcher
from glkernel._launch.long_loops import ResumingLauncher
from glkernel._runtime.array import Array
from glkernel._runtime.device import Device
from glkernel.cuda._grid import Grid, extent, position
from glkernel.cuda._symbolic.emit import Binding, Output, Template, uniform_values, widen
from glkernel.cuda._symbolic.expressions import GridExpr, Tensor, axes_of, postorder, sorted_axes
from glkernel.cuda._symbolic.mask import Mask
from glkernel.cuda._symbolic.verify import verify

from . import fitting
from .recorder import EagerRecorder
from .scalars import Scalars, require_constants

_MOST_SHADERS = 512
#: The 64-bit arguments that one draw is sure to have uniforms for.
_FEW_ARGUMENTS = 4
#: Enough to repay a longer shader, and the samplers, for spilling in planes.
_MANY_THREADS = 1 << 13


@dataclass(frozen=True)
class Domain:
    """The threads of one draw. `origin` says which of the grid's threads each stands for."""

    axes: tuple[GridExpr, ...]
    shape: tuple[int, ...]
    origin: Mapping[GridExpr, GridExpr] | None = None


class Shaders:
    """The compiled draws of one kernel, by their templates."""

    def __init__(self, model: ir.Kernel) -> None:
        self.model = model
        self._known: dict[Hashable, tuple[Binding, Sequence[object], Launcher]] = {}

    def launcher(
        self, template: Template, literal: bool, results: tuple[planes.Split, ...]
    ) -> tuple[Launcher, list[Any]]:
        """With `literal`, every number is compiled in. Also returns the uniforms' values."""
        buffers = tuple(tuple(plane.placement.dtype for plane in t.planes) for t in template.tensors)
        key = template.key, buffers, results, literal and repr(template.numbers)
        known = self._known.get(key)
        binding = widen(known[0], known[1], template.numbers) if known else (None,) * len(template.numbers)
        if known is None or binding != known[0]:
            kernel = planes.rewrite(template.kernel(self.model, binding), buffers, results)
            known = binding, template.numbers, ResumingLauncher(kernel)
        remember(self._known, key, known, _MOST_SHADERS)
        return known[2], uniform_values(binding, template.numbers)


class Passes:
    """The device's side of one launch.

    `pending_checks` are the checks, and the loops that can fail, which must run even if nothing uses them.
    `outputs` are the results of in-shader loops that are still referred to.
    """

    def __init__(
        self, device: Device, shaders: Shaders, grid: Grid, scalars: Scalars, recorder: type[EagerRecorder]
    ) -> None:
        self.device, self.shaders, self.grid, self.scalars = device, shaders, grid, scalars
        self.graph, self.unmasked = scalars.graph, Mask(scalars.graph)
        self.recorder = recorder(device, scalars.values)
        self.pending_checks: dict[GridExpr, Mask] = {}
        self.outputs: weakref.WeakSet[GridExpr] = weakref.WeakSet()

    def call(self, function: Callable[..., Any], *tensors: Tensor) -> list[Tensor]:
        """Apply a function that launches kernels on `gk.Array`s, and returns one or a tuple of them.

        None of the tensors is split into planes.
        """
        try:
            made = _settled(self.recorder.call(function, [tensor.planes[0] for tensor in tensors]))
        except OverflowError as error:  # On a device that keeps ints in floats.
            span, message = self.graph.span, str(error).splitlines()[0]
            fault = kernel_error("overflow", message, span.file, span.line, span.text, ())
            raise _reworded(fault, "in a sum over threads", (), ()) from None
        dtypes = [array.placement.dtype for array in made]
        return [Tensor(d, ir.ELEMENTS[d].type, a.shape, (a,)) for d, a in zip(dtypes, made, strict=True)]

    def read(self, node: GridExpr, axes: Sequence[GridExpr] | None = None) -> NDArray[Any]:
        """The value at each position of `axes`, flat. A launch that depends on data is not replayed."""
        if node.static and self.recorder.is_recording:
            require_constants([node])
        self.spill(self.loop_outputs([node]))
        (tensor,) = self.materialise([node], [sorted_axes(node.axes) if axes is None else axes])
        if not node.static:
            self.recorder.abandon()
        return planes.download(tensor.planes, tensor.dtype)

    def loop_outputs(self, roots: Iterable[GridExpr]) -> list[GridExpr]:
        """The live outputs of the loops that the roots need."""
        loops = {node for node in postorder(roots) if node.op == "loop"} if self.outputs else ()
        found = [node for node in self.outputs if node.op == "output" and node.args[0] in loops]
        return sorted(found, key=lambda node: node.serial)

    def run_loops(self, roots: Iterable[GridExpr]) -> None:
        """Run the loops that the roots need, so that no later pass repeats them."""
        if outputs := self.loop_outputs(roots):
            self.spill(outputs)

    def spill(self, nodes: Sequence[GridExpr]) -> None:
        """Turn each node into a load of its values, and run the pending checks."""
        pending, self.pending_checks = list(self.pending_checks), {}
        batches: dict[frozenset[GridExpr], list[GridExpr]] = {}
        for node in dict.fromkeys([*pending, *nodes, *self.loop_outputs([*pending, *nodes])]):
            batches.setdefault(frozenset(a for a in node.axes if a.detail == "loop"), []).append(node)
        for loops in sorted(batches, key=len):
            checks = [node for node in batches[loops] if node.op in ("check", "loop")]
            values = [node for node in batches[loops] if node.op not in ("check", "loop")]
            groups = self.grid.arrange(axes_of(batches[loops]))
            bundles = [[node] for node in values]
            if len(values) > self.device.limits.texture_units // 2:
                bundles = fitting.by_type(values)
            few = len(values) <= self.device.limits.texture_units // 8
            quickest = few and extent(axes_of(values)) >= _MANY_THREADS
            tensors = self._materialise(bundles or [[self.graph.true]], groups, checks, quickest)
            for bundle, tensor in zip(bundles, tensors, strict=False):
                self._redirect(bundle, tensor, groups)

    def _redirect(
        self, bundle: Sequence[GridExpr], tensor: Tensor, groups: Sequence[Sequence[GridExpr]]
    ) -> None:
        """Make the nodes loads of `tensor`, which has a last axis for them if they are several."""
        for column, node in enumerate(bundle):
            indices = [position(self.unmasked, group, only=node.axes) for group in groups]
            indices += [self.graph.const(column)] * (len(bundle) > 1)
            node.replace_with(self.unmasked.load(tensor, indices))

    def materialise(self, nodes: Sequence[GridExpr], groups: Sequence[Sequence[GridExpr]]) -> list[Tensor]:
        """A tensor for each node, with one axis for each group of axes."""
        self.run_loops(nodes)
        return self._materialise([[node] for node in nodes], groups, [])

    def pack(self, nodes: Sequence[GridExpr], axes: Sequence[GridExpr]) -> Tensor:
        """A tensor with a row of the nodes for each position of the axes. It runs the pending checks."""
        if not axes_of(self.pending_checks) <= set(axes):
            self.spill([])
        checks, self.pending_checks = list(self.pending_checks), {}
        return self._materialise([[*nodes, *nodes][: max(len(nodes), 2)]], [axes], checks)[0]

    def _materialise(
        self,
        bundles: Sequence[Sequence[GridExpr]],
        groups: Sequence[Sequence[GridExpr]],
        checks: Sequence[GridExpr],
        quickest: bool = False,
    ) -> list[Tensor]:
        shape = tuple(map(extent, groups))
        axes = tuple(self.graph.axis(length, "element") for length in shape)
        origin: dict[GridExpr, GridExpr] = {}
        for axis, group in zip(axes, groups, strict=True):
            origin.update(zip(group, self.unmasked.unflatten(axis, [a.high + 1 for a in group]), strict=True))
        moved = iter(self.unmasked.substitute([*checks, *(n for bundle in bundles for n in bundle)], origin))
        checks = [next(moved) for _ in checks]
        outputs = [Output(bundle[0].type.dtype, tuple(next(moved) for _ in bundle)) for bundle in bundles]
        return self.draw(Domain(axes, shape, origin), outputs, checks, quickest)

    def draw(
        self,
        domain: Domain,
        outputs: Sequence[Output],
        checks: Sequence[GridExpr] = (),
        quickest: bool = False,
    ) -> list[Tensor]:
        """With `quickest`, 64-bit outputs may be split into planes even if they need not be."""
        device, roots = self.device, [*checks, *(node for output in outputs for node in output.nodes)]
        shapes = [(*domain.shape, len(o.nodes)) if len(o.nodes) > 1 else domain.shape for o in outputs]
        splits = tuple(
            planes.split_for(device, s, o.dtype, quickest) for s, o in zip(shapes, outputs, strict=True)
        )
        if compilation.verify_each:
            verify(roots, domain.axes)
        samplers, literal = device.limits.texture_units, False
        while True:
            template = Template(domain.axes, outputs, checks)
            if first_part := fitting.for_size(template.nodes, roots, device.target):
                self._spill_within(domain, fitting.by_type(first_part))
                continue
            if fitting.samplers(template.tensors) > samplers:
                self._shrink(domain, template, samplers)
                continue
            launcher, uniforms = self.shaders.launcher(template, literal, splits)
            try:
                arrays = [plane for tensor in template.tensors for plane in tensor.planes]
                made = iter(
                    _settled(self.recorder.run(launcher, arrays, uniforms, domain.shape, template.arguments))
                )
            except KernelError as error:
                raise self._located(error, domain) from None
            except LimitError:  # Too many uniforms: numbers and arguments take them, and so does each array.
                wide = [n for n in template.nodes if n.op == "argument" and n.type not in NARROW]
                if uniforms:
                    literal = True
                elif wide and (domain.axes or len(wide) > _FEW_ARGUMENTS):
                    self._spill_arguments(wide)
                elif len(template.tensors) > 2:
                    samplers = fitting.samplers(template.tensors) - 1
                else:
                    raise
            else:
                return [
                    Tensor(output.dtype, output.nodes[0].type, shape, tuple(islice(made, len(split))))
                    for output, shape, split in zip(outputs, shapes, splits, strict=True)
                ]

    def _shrink(self, domain: Domain, template: Template, samplers: int) -> None:
        """Spill part of a draw that reads more tensors than the device has samplers."""
        if not (bundle := fitting.for_samplers(template.nodes, samplers)):
            needed = fitting.samplers(template.tensors)
            raise LimitError(
                f"a loop in {self.shaders.model.name} reads from {needed} textures, "
                f"and profile {self.device.profile.name!r} has room for {samplers}. Split the loop in two."
            )
        self._spill_within(domain, [bundle])

    def _spill_within(self, domain: Domain, bundles: Sequence[Sequence[GridExpr]]) -> None:
        tensors = self.draw(domain, [Output(bundle[0].type.dtype, tuple(bundle)) for bundle in bundles])
        for bundle, tensor in zip(bundles, tensors, strict=True):
            self._redirect(bundle, tensor, [[axis] if axis.op == "axis" else [] for axis in domain.axes])

    def _spill_arguments(self, arguments: Sequence[GridExpr]) -> None:
        """Gather them in a tensor, a few to each draw."""
        for same in fitting.by_type(arguments):
            step = _FEW_ARGUMENTS * 64 // same[0].type.bits
            for end in range(step, len(same) + step, step):
                self._spill_within(Domain((), ()), [same[:end]])

    def _located(self, error: KernelError, domain: Domain) -> KernelError:
        """The error, with a block and a thread in place of a position in the draw."""
        here = {a: self.graph.const(n) for a, n in zip(domain.axes, error.thread, strict=False) if a.axes}
        found = dict(domain.origin or {})
        found = dict(zip(found, self.unmasked.substitute(found.values(), here), strict=True))
        block, thread = (
            tuple(found[axis].detail if axis in found else 0 for axis in axes)
            for axes in (self.grid.block, self.grid.thread)
        )
        where = f"block {block}, thread {thread}"
        if domain.origin is None or any(node.op != "const" for node in found.values()):
            where, block, thread = f"the thread that stores to element {error.thread}", (), ()
        return _reworded(error, where, block, thread)


def _reworded(error: KernelError, where: str, block: tuple[int, ...], thread: tuple[int, ...]) -> KernelError:
    message = str(error).replace(f"thread {error.thread}", where).replace("@gk.kernel(", "@cuda.jit(")
    reworded = copy.copy(error)
    reworded.block, reworded.thread = block, thread
    reworded.args = (message,)
    return reworded


def _settled(arrays: Sequence[Array]) -> Sequence[Array]:
    """Raises the fault of the draw that made them."""
    arrays[0].settle()
    return arrays
