"""Evaluating a node: all that is pending below it becomes one kernel, which is cached by structure."""

from __future__ import annotations

import math
from collections.abc import Hashable, Sequence
from typing import Any

from glkernel._api.arguments import MAX_RANK
from glkernel._api.array import Array, launch
from glkernel._api.device import Device, unwrap_device
from glkernel._api.symbols import Symbol
from glkernel._common.caches import remember
from glkernel._common.errors import LimitError
from glkernel._ir import ELEMENTS
from glkernel._ir.target.scalars import split
from glkernel._launch.launcher import Launcher
from glkernel._launch.long_loops import ResumingLauncher
from glkernel._runtime import host, progress

from ._lowering import Instruction, lower
from ._nodes import GATHER, LOAD, SCALAR, VIEW, DType, LazyNode, size_of

_MOST_STRUCTURES = 512
#: A node that costs more than this is kept once a second shader needs it, and not computed again.
WORTH_KEEPING = 8
#: In a launch of so many threads, offsets up to `_NEARBY` are compiled in, so that neighbours share texels.
_LARGE_LAUNCH, _NEARBY = 1 << 14, 64
#: The kernels of one structure that may each have their own constant operands, such as shifts and exponents.
_MOST_SPECIALISED = 3
#: WebGL 1's least texture units and uniform vectors, for a module that may run anywhere.
_LEAST_LIMITS = 8, 16
#: The uniforms that a launch needs for itself, and for an array beside one for each of its axes.
_LAUNCH_UNIFORMS, _ARRAY_UNIFORMS = 12, 4

_structures: dict[Hashable, _Structure] = {}


def evaluate(node: LazyNode, keeps_shared: bool = True) -> Array:
    """The node's elements as a plain array, which the node keeps."""
    while (form := node.form)[0] != LOAD:
        if len(node.shape) > MAX_RANK:
            node.hold(evaluate(_merged(node)).reshape(node.shape))
            continue
        plan = _Plan(node, keeps_shared)
        structure = plan.structure()
        if not structure.fits(node.device) and _evaluate_part(node, structure):
            continue
        try:
            launcher, scalars = structure.select(plan.numbers)
            (array,) = launch(launcher, lambda: node.device, plan.arrays, scalars, node.shape)
        except LimitError:
            if type(node.device) is Device:  # No smaller shader helps a result that no texture holds.
                unwrap_device(node.device).place(node.shape, host.exact_dtype(node.dtype, "the result"))
            if not _evaluate_part(node, structure):
                raise
            structure.is_too_large = True
        else:
            node.hold(array)
            for part in plan.seen:
                part.was_fused = True
    held: Array = form[1][0]
    return held


def is_compiled(node: LazyNode) -> bool:
    """Whether a graph of its structure has been met before."""
    return _Plan(node, False).key() in _structures


def is_worth_keeping(node: LazyNode) -> bool:
    """Whether to evaluate it, now that a second shader needs it."""
    return node.was_fused and node.work > WORTH_KEEPING and node.form[0] != VIEW


def _evaluate_part(root: LazyNode, whole: _Structure) -> bool:
    """Evaluate the largest part of the graph that one shader has room for. Says if there was any."""
    node, part = root, None
    while pending := [operand for operand in node.form[2] if operand.is_pending]:
        node = max(pending, key=lambda operand: operand.weight)
        if node.form[0] != VIEW:  # which may be a broadcast, and larger than what it shows
            part, structure = node, _Plan(node, False).structure()
            # Where only the compiler could tell that the whole is too large, halve it.
            if structure.fits(root.device) and (
                not whole.fits(root.device) or 2 * len(structure) < len(whole)
            ):
                break
    if part is not None:
        evaluate(part, False)
    return part is not None


def _merged(node: LazyNode) -> LazyNode:
    """The node with its first axes as one, since a launch has fewer axes than an array."""
    count = len(node.shape) - MAX_RANK + 1
    form = GATHER, (_unmerged,), (node,), node.shape[1:count][::-1]
    return LazyNode(form, (math.prod(node.shape[:count]), *node.shape[count:]), node.dtype, node.device)


def _unmerged(index: Any, source: Any, *extents: int) -> Any:
    for extent in extents:
        index = (*divmod(index[0], extent), *index[1:])
    return source(index)


class _Plan:
    """A graph taken apart into its structure and its data."""

    __slots__ = ("_keeps_shared", "_loads", "_root", "_steps", "arrays", "numbers", "seen")

    def __init__(self, root: LazyNode, keeps_shared: bool) -> None:
        self._root, self._keeps_shared = root, keeps_shared
        self._steps: list[tuple[Any, ...]] = []
        self._loads: dict[Hashable, int] = {}
        self.seen: dict[LazyNode, int] = {}
        self.arrays: list[Array] = []
        self.numbers: list[Any] = []
        self._add(root)

    def _add(self, node: LazyNode) -> int:
        if node.was_fused and self._keeps_shared and node is not self._root and is_worth_keeping(node):
            evaluate(node, False)
        op, detail, operands, numbers = node.form
        steps = self._steps
        if op == LOAD:
            number = self._loads.setdefault(detail[1], len(steps))
            if number == len(steps):
                self.arrays.append(detail[0])
                steps.append((LOAD, len(node.shape), node.dtype, (), 0))
            return number
        seen = self.seen
        below = tuple([seen[operand] if operand in seen else self._add(operand) for operand in operands])
        self.numbers += numbers
        seen[node] = len(steps)
        steps.append((op, detail, node.dtype, below, len(numbers)))
        return len(steps) - 1

    def key(self) -> tuple[tuple[tuple[Any, ...], ...], int, bool]:
        root = self._root
        is_large = type(root.device) is not Device or size_of(root.shape) >= _LARGE_LAUNCH
        return tuple(self._steps), len(root.shape), is_large

    def structure(self) -> _Structure:
        key = self.key()
        return _structures.get(key) or remember(_structures, key, _Structure(*key), _MOST_STRUCTURES)


class _Structure:
    """The kernels for the graphs that differ only in their data.

    Some numbers are much faster as constants. The first kernel has them all so, and later ones only those
    that have never changed. A loop over an offset therefore ends up with one kernel.
    """

    def __init__(self, steps: Sequence[tuple[Any, ...]], rank: int, is_large: bool) -> None:
        self._steps, self._rank = [Instruction(*step) for step in steps], rank
        self.is_too_large = False
        self._kernels: list[tuple[list[Any], Launcher]] = []
        #: For each number, how large it may be as a constant. Negative means never.
        self._reach: list[float] = []
        self._arrays, self._uniforms, self._most = 0, _LAUNCH_UNIFORMS, 1
        for step in self._steps:
            if step.op == LOAD:
                self._arrays += 1
                self._uniforms += _ARRAY_UNIFORMS + step.detail
            elif step.op == SCALAR:
                self._reach.append(float("inf") if step.detail else -1)
                self._uniforms += _uniforms(step.dtype)
                self._most = _MOST_SPECIALISED if step.detail else self._most
            else:
                self._reach += [_NEARBY if is_large else -1] * step.numbers
                self._uniforms += step.numbers
        self._has_constants = any(reach >= 0 for reach in self._reach)

    def __len__(self) -> int:
        return len(self._steps)

    def fits(self, device: Any) -> bool:
        limits = device.limits if type(device) is Device else None
        units, vectors = (limits.texture_units, limits.uniform_vectors) if limits else _LEAST_LIMITS
        return self._arrays <= units and self._uniforms <= 4 * vectors and not self.is_too_large

    def select(self, numbers: list[Any]) -> tuple[Launcher, list[Any]]:
        """A kernel for these numbers, and those of them that it takes as arguments."""
        if not self._has_constants:
            return (self._kernels or [self._compile([None] * len(numbers))])[0][1], numbers
        wanted = [
            number if type(number) is not Symbol and abs(number) <= reach else None
            for number, reach in zip(numbers, self._reach, strict=True)
        ]
        for constants, launcher in self._kernels:  # noqa: B007
            if constants == wanted or all(
                a is None or a == b for a, b in zip(constants, wanted, strict=True)
            ):
                break
        else:
            for earlier, _ in self._kernels if len(self._kernels) >= self._most else ():
                wanted = [a if a == b else None for a, b in zip(wanted, earlier, strict=True)]
            constants, launcher = self._compile(wanted)
        return launcher, [x for x, constant in zip(numbers, constants, strict=True) if constant is None]

    def _compile(self, constants: list[Any]) -> tuple[list[Any], Launcher]:
        with progress.compiling("an array expression"):
            made = constants, ResumingLauncher(lower(self._steps, self._rank, constants))
        self._kernels.append(made)
        return made


def _uniforms(dtype: DType) -> int:
    name: Any = dtype.name
    return len(split(ELEMENTS[name].exact, 0))
