"""numba's arithmetic.

On a GPU, `math.floor` gives a float, and so does a variable that holds a uint64 on one path and an int64 on
another. numba then refuses to index with them, but its simulator does not. So where a kernel compiles only
if these are ints, the fewest of them that will do are.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Collection, Hashable
from contextlib import suppress
from dataclasses import replace
from enum import IntEnum
from typing import Any

import numpy as np

from glkernel import _ir as ir
from glkernel._common.errors import CompileError
from glkernel._common.intrinsics import random
from glkernel._compiler.frontend import Translation, arithmetic, builtins, conversions, maths
from glkernel._compiler.frontend.context import Context
from glkernel._compiler.frontend.promotion import FULL, Promotion
from glkernel._compiler.frontend.values import (
    Foreign,
    Kind,
    Value,
    is_complex,
    is_constant,
    is_integral,
    is_number,
)
from glkernel._ir.ops import COMPARISONS
from glkernel._runtime import host

from . import operators, orderings
from .common import CudaDialect, ignoring_nan
from .int_enums import IntEnums
from .overloads import resolve
from .promotion import NumbaPromotion, numba_type

_UNIFICATION = "unification"


def translate(attempt: Callable[[CudaDialect], Translation]) -> tuple[Translation, CudaDialect]:
    with suppress(CompileError):
        return attempt(dialect := FullDialect(())), dialect
    made = attempt(dialect := FullDialect(None))
    needed = dialect.excused
    for place in list(needed):
        fewer = {other: None for other in needed if other is not place}
        with suppress(CompileError):
            made = attempt(stricter := FullDialect(fewer))
            dialect, needed = stricter, fewer
    return made, dialect


class FullDialect(CudaDialect):
    """`as_ints` are the roundings that give ints, and perhaps `_UNIFICATION`. None stands for all.

    Afterwards, `excused` has those that the kernel met.
    """

    def __init__(self, as_ints: Collection[Hashable] | None) -> None:
        super().__init__()
        self._as_ints, self.excused = as_ints, dict[Hashable, None]()

    def _gives_int(self, place: Hashable) -> bool:
        if self._as_ints is None or place in self._as_ints:
            self.excused[place] = None
        return place in self.excused

    def promotion(self, precision: ir.Precision) -> Promotion:
        return NumbaPromotion(keeps_ints=self._gives_int(_UNIFICATION))

    def held(self, t: Context, dtype: np.dtype[Any]) -> ir.DType:
        try:
            return host.exact_dtype(dtype, "this array")
        except TypeError as error:
            t.fail(str(error).partition(". ")[0], "use a type of up to 64 bits.")

    def cast(self, t: Context, number: Value, dtype: np.dtype[Any]) -> Value:
        return conversions.cast(t, number, dtype.name)

    def attribute(self, t: Context, obj: Any, name: str) -> Value:
        value = super().attribute(t, obj, name)
        return t.note(value, Kind(ir.INT, origin=ir.Type.INT32)) if isinstance(value, ir.Scalar) else value

    def begin(self, t: Context) -> None:
        super().begin(t)
        self._enums = IntEnums(t)

    def lift(self, t: Context, obj: Any) -> Any:
        return self._enums.constant(obj) if isinstance(obj, IntEnum) else super().lift(t, obj)

    def member(self, t: Context, value: Value, name: str) -> Value:
        if name == "value" and is_number(value) and self._enums.class_of(value):
            return t.compute("add", t.kind(value), value, ir.Const(0, value.type))  # A plain int.
        if name == "name" and isinstance(value, ir.Const) and value in self._enums.members:
            return self._enums.members[value].name
        return super().member(t, value, name)

    def operator(self, t: Context, symbol: str, *operands: Value) -> Value:
        if symbol == "is":
            first, second = map(self._enums.class_of, operands)
            if not (first and second):
                return NotImplemented
            return first is second and arithmetic.compare(t, "==", *operands)
        if not isinstance(t.promotion, NumbaPromotion):  # Inside a function that has rules of its own.
            return NotImplemented
        if len(operands) == 1:
            return operators.unary(t, symbol, *operands)
        is_comparison = arithmetic.OPERATORS[symbol][0] in COMPARISONS
        return (operators.compare if is_comparison else operators.binary)(t, symbol, *operands)

    def truncate(self, t: Context, value: Value, wanted: ir.Type) -> Value:
        return (
            operators.truncate(t, value, wanted)
            if isinstance(t.promotion, NumbaPromotion)
            else NotImplemented
        )

    def on_numbers(self, t: Context, function: Any, numbers: list[Value]) -> Value:
        if not isinstance(t.promotion, NumbaPromotion) or t.frame.hidden:
            return NotImplemented
        types = tuple(numba_type(t.kind(number)) for number in numbers)
        if function is min or function is max:
            is_pair = len(types) == 2 and {*types} <= {ir.FLOAT, ir.FLOAT64}
            return ignoring_nan(t, function.__name__, *numbers) if is_pair else NotImplemented
        if (
            function is round
            and len(numbers) == 1
            and is_integral(numbers[0])
            and not is_constant(numbers[0])
        ):
            return conversions.cast(t, numbers[0], "int64")
        if function is round and len(numbers) == 2 and types[0] is ir.FLOAT:
            # numba scales it in float64, where a float32 product could become a tie.
            wide = conversions.cast(t, numbers[0], "float64")
            return conversions.cast(t, t.invoke(Foreign(round), [wide, numbers[1]], {}), "float32")
        if isinstance(function, np.ufunc):
            typed = [t.promote(number, t.promotion.numpy(t.kind(number))) for number in numbers]
            with t.promoting(FULL):
                if function in orderings.OF_COMPLEX and len(typed) == 2 and any(map(is_complex, typed)):
                    kind = t.common(*typed)
                    return t.invoke(
                        Foreign(orderings.OF_COMPLEX[function]), [t.promote(z, kind) for z in typed], {}
                    )
                return t.invoke(Foreign(function), typed, {})
        if function is random and len(numbers) == 2 and all(map(is_integral, numbers)):
            low_bits = [conversions.cast(t, number, "int32") for number in numbers]
            return _plainly(t, function, low_bits)
        if function is range and all(map(is_integral, numbers)) and (chosen := resolve("range", types)):
            made = _plainly(t, range, numbers)
            is_signed = chosen.result.kind == "i"
            if is_signed and t.kind(made.step).type is not ir.Type.UINT64:
                return made
            return replace(made, step=conversions.cast(t, made.step, "int64" if is_signed else "uint64"))
        name = getattr(function, "__name__", "")
        if function is divmod or getattr(math, name, None) is function:
            return self._overloaded(t, function, numbers, types)
        return NotImplemented

    def _overloaded(
        self, t: Context, function: Any, numbers: list[Value], types: tuple[ir.Type, ...]
    ) -> Value:
        name = function.__name__
        chosen = resolve(name if function is divmod else f"math.{name}", types)
        if chosen is None:
            return NotImplemented
        kind = Kind(chosen.result)
        if function in (math.floor, math.ceil, math.trunc):
            (x,) = numbers
            if self._gives_int(t.node):
                return NotImplemented
            return t.promote(x, kind) if is_integral(x) else arithmetic.apply(t, name, kind, x)
        if all(map(is_constant, numbers)):
            return NotImplemented
        count = 1 if function is math.ldexp else len(numbers)
        return _plainly(t, function, [*(t.promote(n, kind) for n in numbers[:count]), *numbers[count:]])


def _plainly(t: Context, function: Any, numbers: list[Value]) -> Value:
    """The call as the frontend has it."""
    handler = builtins.handler_for(function) or maths.handler_for(function)
    assert handler and all(map(is_number, numbers))
    return handler(t, *numbers)
