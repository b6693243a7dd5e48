"""Functions that have numba's signatures, and a body in the kernel language."""

from __future__ import annotations

import pkgutil
from collections.abc import Callable, Sequence
from typing import Any, NoReturn

import numpy as np

from glkernel import _ir as ir
from glkernel._compiler.frontend import arithmetic, conversions
from glkernel._compiler.frontend.context import Context
from glkernel._compiler.frontend.values import Foreign, Value
from glkernel._ir.types import EXACT_TYPES
from glkernel.cuda._generators import STATE

from . import bits, records
from .overloads import Overload, best_overload
from .promotion import numba_type

_TYPES = {np.dtype(name).str[1:]: type for name, type in EXACT_TYPES.items()}


class Intrinsic:
    """A function that only a kernel can call.

    `signatures` are such as "f4,i4->f4 f8,i4->f8". Arguments are cast to the one that fits best, and so is
    the result, unless that is a tuple. Without signatures, nothing is cast. With `takes_states`, the first
    argument is the states of random generators.
    """

    def __init__(
        self, name: str, signatures: str, body: Callable[..., Any], doc: str = "", takes_states: bool = False
    ) -> None:
        self.takes_states = takes_states
        self.name, self.body, self.__doc__ = name, body, doc or f"CUDA's `{name}`, for kernels."
        self.overloads = [
            Overload(_TYPES[result], tuple(_TYPES[code] for code in parameters.split(",")))
            for parameters, _, result in (signature.partition("->") for signature in signatures.split())
        ]

    def __call__(self, *_: Any) -> NoReturn:
        raise RuntimeError(f"cuda.{self.name} can be used only inside a @cuda.jit kernel")

    def __reduce__(self) -> tuple[Any, ...]:
        return pkgutil.resolve_name, (f"glkernel.cuda:{self.name}",)

    def __repr__(self) -> str:
        return f"<cuda.{self.name}>"


def call(t: Context, function: Intrinsic, args: list[Value], kwargs: dict[str, Value]) -> Value:
    name = f"cuda.{function.name}()"
    require_widths(t, name)
    if kwargs:
        t.fail(f"{name} takes no keywords", "pass its arguments by position.")
    if function.takes_states and not (args and records.dtype_of(args[0]) == STATE):
        t.fail(f"{name} takes the states first", "pass all that create_xoroshiro128p_states() gave.")
    for arg in args[function.takes_states :]:
        arithmetic.require_real(t, arg, name)
    if not function.overloads:
        return t.invoke(Foreign(function.body), args, {})
    chosen = _choose(t, name, function.overloads, [numba_type(t.kind(arg)) for arg in args])
    given = [conversions.cast(t, arg, type.dtype) for arg, type in zip(args, chosen.parameters, strict=True)]
    result = t.invoke(Foreign(function.body), list(given), {})
    return result if isinstance(result, tuple) else conversions.cast(t, result, chosen.result.dtype)


def _choose(t: Context, name: str, overloads: Sequence[Overload], types: Sequence[ir.Type]) -> Overload:
    chosen = best_overload(overloads, types)
    if not chosen or any(a.kind == "f" != b.kind for a, b in zip(types, chosen.parameters, strict=True)):
        t.fail(
            f"{name} cannot take ({', '.join(type.dtype for type in types)})",
            f"pass numbers such as ({', '.join(type.dtype for type in overloads[-1].parameters)}).",
        )
    return chosen


def view(t: Context, number: Value, dtype: np.dtype[Any]) -> Value:
    """`number.view(dtype)`."""
    require_widths(t, ".view()")
    own = np.dtype(numba_type(t.kind(number)).dtype)
    if own.itemsize != dtype.itemsize or not {own.kind, dtype.kind} <= set("fiu"):
        t.fail(
            f"a number of type {own} cannot be viewed as {dtype}",
            "view a float or an int as one of the same width. Cast it first, as in np.int32(x).view(...).",
        )
    if own.kind == "f" != dtype.kind:
        number = t.invoke(Foreign(bits.of_float), [number], {})
    elif dtype.kind == "f" != own.kind:
        if dtype.itemsize < 8:
            t.check(
                t.invoke(Foreign(bits.survives), [number], {}),
                "value",
                f"the bits {{0}} are a NaN's or a subnormal's, which a {dtype} in a shader would not keep",
                number,
            )
        number = t.invoke(Foreign(bits.as_float), [number], {})
    return conversions.cast(t, number, dtype.name)


def require_widths(t: Context, name: str) -> None:
    if not t.promotion.has_widths:
        t.fail(f'{name} needs numba\'s types, which precision="single" lacks', "leave out that option.")
