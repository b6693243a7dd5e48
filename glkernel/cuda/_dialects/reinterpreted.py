"""Arrays that show another's elements in a new way: `.view(dtype)`, `.real` and `.imag`."""

from __future__ import annotations

import functools
from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from glkernel import _ir as ir
from glkernel._compiler.frontend import arithmetic, arrays, conversions
from glkernel._compiler.frontend.context import Context
from glkernel._compiler.frontend.values import Axis, Indirect, Value, View
from glkernel.cuda._statements import PartLoad, PartStore

from . import intrinsics


@dataclass(frozen=True)
class Projection(Indirect, ABC):
    """It has the positions of the storage `base`."""

    base: Any
    base_dtype: ir.DType

    @abstractmethod
    def load(self, t: Context, view: View) -> Value: ...

    @abstractmethod
    def store(self, t: Context, view: View, value: Value) -> None: ...

    def behind(self, view: View) -> View:
        return replace(view, storage=self.base, dtype=self.base_dtype)


@dataclass(frozen=True)
class Component(Projection):
    which: str

    def load(self, t: Context, view: View) -> Value:
        return conversions.part(t, self._whole(t, view), self.which)

    def _whole(self, t: Context, view: View) -> Value:
        whole = arrays.read(t, self.behind(view))
        if isinstance(self.base, ir.Buffer) and isinstance(s := t.draft[-1], ir.Load):
            t.draft[-1] = PartLoad(s.target, s.source, s.indices, s.span, which=self.which)
        return whole

    def store(self, t: Context, view: View, value: Value) -> None:
        whole, value = self.behind(view), arrays.element(t, view, value)
        if isinstance(self.base, ir.Buffer):
            # A loop in a shader would keep its own copy of the other part, which another thread may change.
            t.emit(ir.Barrier(t.span, is_fence=True))
        old = self._whole(t, view)
        parts = [
            value if which == self.which else conversions.part(t, old, which) for which in ("real", "imag")
        ]
        arrays.store(t, whole, (), t.compute("complex", t.kind(old), *parts))
        if isinstance(self.base, ir.Buffer) and isinstance(s := t.draft[-1], ir.Store):
            t.draft[-1] = PartStore(s.destination, s.indices, s.value, s.span, self.which)


@dataclass(frozen=True)
class Reinterpreted(Projection):
    """If the sizes differ, the view's last index counts in the smaller of the two. Low bytes come first."""

    def load(self, t: Context, view: View) -> Value:
        own, base = np.dtype(view.dtype), np.dtype(self.base_dtype)
        if own.itemsize == base.itemsize:
            return intrinsics.view(t, arrays.read(t, self.behind(view)), own)
        op = functools.partial(arithmetic.binary, t)
        if own.itemsize > base.itemsize:
            bits: Value = 0
            for n in range(own.itemsize // base.itemsize):
                piece = _bits(t, arrays.read(t, self._moved(view, op("+", view.origin[-1], n))), base)
                bits = op("|", bits, op("<<", piece, 8 * base.itemsize * n))
        else:
            place, n = (op(symbol, view.origin[-1], base.itemsize // own.itemsize) for symbol in ("//", "%"))
            bits = op(
                ">>", _bits(t, arrays.read(t, self._moved(view, place)), base), op("*", n, 8 * own.itemsize)
            )
        return _from_bits(t, bits, own)

    def store(self, t: Context, view: View, value: Value) -> None:
        own, base, value = np.dtype(view.dtype), np.dtype(self.base_dtype), arrays.element(t, view, value)
        if own.itemsize == base.itemsize:
            return arrays.store(t, self.behind(view), (), intrinsics.view(t, value, base))
        if own.itemsize < base.itemsize:
            t.fail(
                f"storing to an array of {base} through a view of the narrower {own} is not supported",
                f"pass the array's .view(np.{own}) from the host.",
            )
        bits = _bits(t, value, own)
        for n in range(own.itemsize // base.itemsize):
            piece = _from_bits(t, arithmetic.binary(t, ">>", bits, 8 * base.itemsize * n), base)
            arrays.store(t, self._moved(view, arithmetic.add(t, view.origin[-1], n)), (), piece)
        return None

    def _moved(self, view: View, last: Value) -> View:
        return replace(self.behind(view), origin=(*view.origin[:-1], last))


def _bits(t: Context, number: Value, dtype: np.dtype[Any]) -> Value:
    return conversions.cast(t, intrinsics.view(t, number, np.dtype(f"u{dtype.itemsize}")), "int64")


def _from_bits(t: Context, bits: Value, dtype: np.dtype[Any]) -> Value:
    return intrinsics.view(t, conversions.cast(t, bits, f"uint{8 * dtype.itemsize}"), dtype)


def _shown(t: Context, view: View, storage: Projection, dtype: np.dtype[Any]) -> View:
    """Equal storages are one object, so that such views can meet where paths do."""
    return replace(view, storage=t.cache.setdefault((storage, dtype), storage), dtype=dtype.name)  # type: ignore[arg-type]


def part(t: Context, view: View, which: str) -> View:
    dtype = np.dtype(view.dtype)
    if dtype.kind == "c":
        return _shown(
            t, view, Component(view.storage, view.dtype, which), np.dtype(f"f{dtype.itemsize // 2}")
        )
    if which == "imag" or dtype.kind == "V":
        t.fail(f"'{view.name}' is not complex, so it has no .{which}", "pass an array of complex numbers.")
    return view


def viewed(t: Context, view: View, dtype: np.dtype[Any]) -> View:
    intrinsics.require_widths(t, ".view()")
    base = np.dtype(view.dtype)
    if dtype == base:
        return view
    if not {base.kind, dtype.kind} <= set("fiu"):
        t.fail(f"an array of {base} cannot be viewed as {dtype}", "view floats or ints as floats or ints.")
    shown = _shown(t, view, Reinterpreted(view.storage, view.dtype), dtype)
    if dtype.itemsize == base.itemsize:
        return shown
    if [(axis.along, axis.step) for axis in view.axes] != [(len(view.origin) - 1, 1)]:
        t.fail(
            f"only a contiguous row of {base} can be viewed as {dtype}, which has another size",
            "index the other axes first, as in a[i].view(...).",
        )
    (axis,), op = view.axes, functools.partial(arithmetic.binary, t)
    if dtype.itemsize < base.itemsize:
        times = base.itemsize // dtype.itemsize
        origin = *view.origin[:-1], op("*", view.origin[-1], times)
        return replace(shown, origin=origin, axes=(Axis(axis.along, op("*", axis.length, times)),))
    times = dtype.itemsize // base.itemsize
    is_whole = arithmetic.compare(t, "==", op("%", axis.length, times), 0)
    t.check(is_whole, "value", f"{{0}} elements of {base} are no whole number of {dtype}s", axis.length)
    return replace(shown, axes=(Axis(axis.along, op("//", axis.length, times), times),))
