"""Dependence analysis of one array's accesses in a loop.

It finds whether the iterations may run all at once, as one more axis of the grid, and which elements a
thread can reach. Without a barrier in the loop, only the order of one thread's own accesses matters.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations_with_replacement

from glkernel import _ir as ir

from .expressions import GridExpr, axes_of
from .linear import Bounds, Linear, bounds
from .mask import Mask


@dataclass(frozen=True, eq=False)
class Access:
    """`kind` is "load", "store", an atomic's operation, or "fetch" if the order of atomics matters."""

    kind: str
    mask: Mask
    indices: tuple[GridExpr, ...]
    value: GridExpr | None
    in_inner_loop: bool
    statement: ir.Statement


def independent(
    accesses: Sequence[Access], shape: tuple[int, ...], iteration: GridExpr, outer: frozenset[GridExpr]
) -> bool:
    """Whether no dependence is carried along the axis `iteration`. The `outer` axes are loop-invariant."""
    if len(accesses) == 1 and not accesses[0].in_inner_loop:
        return True  # One statement's iterations are applied in order.
    for a, b in combinations_with_replacement(accesses, 2):
        if a.kind == b.kind and a.kind not in ("store", "fetch"):
            continue
        first, second = ((*x.indices, x.mask.flatten(x.indices, shape)) for x in (a, b))
        pairs = zip(first, second, strict=True)
        if not any(_disjoint(a.mask, i, b.mask, j, iteration, outer) for i, j in pairs):
            return False
    return True


def _split(mask: Mask, index: GridExpr, outer: frozenset[GridExpr]) -> tuple[Linear, Linear]:
    """The loop-invariant terms of an index, and the rest."""
    form = mask.exact(index)
    fixed = Linear(tuple(term for term in form.terms if term[0].axes <= outer))
    return fixed, form - fixed


def _disjoint(
    a: Mask, i: GridExpr, b: Mask, j: GridExpr, iteration: GridExpr, outer: frozenset[GridExpr]
) -> bool:
    """Whether `i` in one iteration differs from `j` in every other."""
    least, most = _distances(a, i, b, j, iteration, outer)
    return least > most or least == most == 0


def _distances(
    a: Mask, i: GridExpr, b: Mask, j: GridExpr, iteration: GridExpr, outer: frozenset[GridExpr]
) -> Bounds:
    """Bounds on how many iterations after `i` has some value, `j` has the same. They may be empty."""

    def parts(mask: Mask, index: GridExpr) -> tuple[Linear, int, Bounds]:
        fixed, moving = _split(mask, index, outer)
        stride = dict(moving.terms).get(iteration, 0)
        return fixed, stride, bounds(moving - Linear.of(iteration) * stride, mask.facts)

    (fixed, stride, these), (other_fixed, other_stride, those) = parts(a, i), parts(b, j)
    anything = -iteration.high, iteration.high
    if (fixed, stride) != (other_fixed, other_stride):
        return anything
    low, high = these[0] - those[1], these[1] - those[0]
    if not stride:
        return anything if low <= 0 <= high else (1, 0)
    low, high = (low, high) if stride > 0 else (-high, -low)
    return max(-(-low // abs(stride)), anything[0]), min(high // abs(stride), anything[1])


def reuse_depth(
    store: Access, accesses: Sequence[Access], iteration: GridExpr, outer: frozenset[GridExpr]
) -> int:
    """How many of a statement's latest stores the loads may need. `accesses` are in the loop's order."""
    if axes_of(store.indices) <= outer:
        return 1
    depth, follows = 0, False
    for access in accesses:
        follows |= access is store
        if access.kind == "load":
            pairs = zip(store.indices, access.indices, strict=True)
            found = [_distances(store.mask, i, access.mask, j, iteration, outer) for i, j in pairs]
            most = min(high for _, high in found)
            if max(low for low, _ in found) <= most:
                depth = max(depth, most + follows)
    return depth


def fixed_distance(
    store: Access, load: Access, iteration: GridExpr, outer: frozenset[GridExpr]
) -> int | None:
    """How many iterations after the store the load has its element, if that is sure to be a constant."""
    found = set()
    for i, j in zip(store.indices, load.indices, strict=True):
        form = store.mask.exact(i)
        stride, gap = dict(form.terms).get(iteration, 0), form - load.mask.exact(j)
        is_affine = all(atom is iteration or atom.axes <= outer for atom, _ in form.terms)
        if gap.terms or not is_affine or (gap.constant % stride if stride else gap.constant):
            return None
        found |= {gap.constant // stride} if stride else set()
    return found.pop() if len(found) == 1 else None


@dataclass(frozen=True)
class Window:
    """A box of elements, whose first is at `corner`. That may differ between threads, and lie outside."""

    corner: tuple[GridExpr, ...]
    shape: tuple[int, ...]


def window_of(
    mask: Mask, accesses: Sequence[Access], shape: tuple[int, ...], outer: frozenset[GridExpr]
) -> Window:
    """A box that holds all that one thread's accesses reach. The `outer` axes are loop-invariant."""
    sides = []
    for axis, length in enumerate(shape):
        parts = [(*_split(a.mask, a.indices[axis], outer), a.mask.facts) for a in accesses]
        reach = [bounds(moving, facts) for _, moving, facts in parts]
        low, high = min(low for low, _ in reach), max(high for _, high in reach)
        fixed = parts[0][0]
        if 0 <= high - low < length - 1 and all(part[0] == fixed for part in parts):
            sides.append((mask.from_linear(fixed + low), high - low + 1))
        else:
            sides.append((mask.from_linear(Linear(())), length))
    return Window(tuple(start for start, _ in sides), tuple(length for _, length in sides))
