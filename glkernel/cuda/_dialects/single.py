"""The arithmetic of `precision="single"`: float32 and int32, whatever the dtypes of the arrays."""

from __future__ import annotations

import math
from collections.abc import Callable, Collection, Hashable, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any, cast

import numpy as np

from glkernel import _ir as ir
from glkernel._common.errors import CompileError
from glkernel._compiler.frontend import Translation, conversions
from glkernel._compiler.frontend.context import Context
from glkernel._compiler.frontend.promotion import Promotion
from glkernel._compiler.frontend.values import Value, View, is_constant, is_integral, known, type_of
from glkernel._compiler.passes.wide.float16 import to_float16
from glkernel._runtime import host

from .common import CudaDialect, ignoring_nan
from .float16 import round_stores
from .roundings import never_used_as_ints


def translate(
    attempt: Callable[[CudaDialect], Translation], dtypes: Sequence[Any]
) -> tuple[Translation, CudaDialect]:
    made = attempt(dialect := SingleDialect(dtypes))
    if floats := never_used_as_ints(made.kernel, dialect.roundings):
        with suppress(CompileError):  # numba would refuse it too, and its simulator has ints
            made = attempt(second := SingleDialect(dtypes, floats))
            dialect = second
    arguments = zip(made.kernel.buffers, dtypes, strict=True)
    if halves := dialect.halves | {buffer for buffer, dtype in arguments if dtype.char == "e"}:
        made = replace(made, kernel=round_stores(made.kernel, halves))
    return made, dialect


class SingleDialect(CudaDialect):
    def __init__(self, dtypes: Sequence[np.dtype[Any]], float_roundings: Collection[Hashable] = ()) -> None:
        """`dtypes` are the host's, for each array among the arguments.

        `float_roundings` are those of an earlier translation's `roundings` that are to give floats.
        """
        super().__init__()
        self._dtypes, self._float_roundings = dtypes, float_roundings
        self._narrow: dict[ir.Buffer | ir.LocalList, np.dtype[Any]] = {}
        #: For each call of `math.floor`, `ceil` or `trunc` in the source, the ints that it gave.
        self.roundings: dict[Hashable, list[ir.Var]] = {}
        self.halves: set[ir.Buffer | ir.LocalList] = set()  # The shared and local arrays of float16.

    def promotion(self, precision: ir.Precision) -> Promotion:
        return Promotion()

    def argument(self, buffer: ir.Buffer, number: int) -> None:
        if self._dtypes[number].itemsize < 4:
            self._narrow[buffer] = np.dtype(self._dtypes[number].name)

    def dtype(self, view: View) -> np.dtype[Any]:
        if not isinstance(view.storage, ir.Buffer | ir.LocalList):
            return super().dtype(view)
        return np.dtype(
            np.float16 if view.storage in self.halves else self._narrow.get(view.storage, view.dtype)
        )

    def begin(self, t: Context) -> None:
        super().begin(t)
        self.roundings, self.halves = {}, set()

    def held(self, t: Context, dtype: np.dtype[Any]) -> ir.DType:
        if dtype.kind == "c":
            t.fail(f'a kernel with precision="single" has no arrays of {dtype}', "leave out that option.")
        return host.device_dtype(dtype)

    def declare(self, view: View, dtype: np.dtype[Any]) -> View:
        assert isinstance(view.storage, ir.Buffer | ir.LocalList)
        if dtype == np.float16:
            self.halves.add(view.storage)
        if isinstance(view.storage, ir.Buffer) and (dtype == np.float16 or dtype.itemsize == 8):
            self.declared[view.storage] = dtype
        return replace(view, dtype=_computed_as(dtype))

    def cast(self, t: Context, number: Value, dtype: np.dtype[Any]) -> Value:
        value = conversions.cast(t, number, _computed_as(dtype))
        return to_float16(t.op, value) if dtype == np.float16 else value

    def on_numbers(self, t: Context, function: Any, numbers: list[Value]) -> Value:
        types = [*map(type_of, numbers)]
        if (function is min or function is max) and types == [ir.FLOAT, ir.FLOAT]:
            return ignoring_nan(t, function.__name__, *numbers)
        if any(function is f for f in (math.floor, math.ceil, math.trunc)) and len(numbers) == 1:
            (x,) = numbers
            if is_constant(known(x)) and abs(known(x)) < math.inf:
                return NotImplemented
            whole = t.op(function.__name__, x) if types == [ir.FLOAT] else x
            if t.node in self._float_roundings:
                return t.operand(whole, ir.FLOAT)
            result = t.op(
                "copy",
                t.operand(whole, ir.INT) if is_integral(whole) else conversions.truncate(t, whole, ir.INT),
            )
            self.roundings.setdefault(t.node, []).append(result)
            return result
        return NotImplemented


def _computed_as(dtype: np.dtype[Any]) -> ir.DType:
    return cast(ir.DType, "float32" if dtype == np.float16 else dtype.name)
