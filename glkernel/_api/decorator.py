"""`@gk.kernel` and `gk.from_source`: the ways to make a `Kernel`."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterable
from typing import Any, overload

from glkernel import _ir as ir
from glkernel._compiler import frontend

from .arguments import (
    known_precision,
    static_names,
)
from .default_shape import ShapeFunction
from .kernel import Kernel


@overload
def kernel(
    function: Callable[..., Any],
    /,
    *,
    checks: bool = ...,
    max_iterations: int = ...,
    fastmath: bool = ...,
    precision: ir.Precision = ...,
    static: str | Iterable[str] = ...,
    shape: ShapeFunction | None = ...,
) -> Kernel: ...
@overload
def kernel(
    *,
    checks: bool = ...,
    max_iterations: int = ...,
    fastmath: bool = ...,
    precision: ir.Precision = ...,
    static: str | Iterable[str] = ...,
    shape: ShapeFunction | None = ...,
) -> Callable[[Callable[..., Any]], Kernel]: ...
def kernel(
    function: Callable[..., Any] | None = None,
    /,
    *,
    checks: bool = True,
    max_iterations: int = ir.DEFAULT_MAX_ITERATIONS,
    fastmath: bool = False,
    precision: ir.Precision = "single",
    static: str | Iterable[str] = (),
    shape: ShapeFunction | None = None,
) -> Kernel | Callable[[Callable[..., Any]], Kernel]:
    """Make a `Kernel` of a function. Use it bare, or with options.

    Args:
        checks: False drops the index, division and integer-range checks; a stray read then clamps.
        max_iterations: where a loop of unknown length stops with `LoopLimitError`.
        fastmath: True uses the driver's own maths functions, and lets it regroup sums and assume that
            no float is NaN or infinite. Index checks stay.
        precision: "single" makes inputs float32 and int32. With "full" each keeps its dtype, and arithmetic
            promotes as in numpy 2.
        static: the parameters whose values are compiled in, as captured values are. They can size lists
            and windows, and may be strings or functions. Each new value compiles again.
        shape: a function of the kernel's own arguments that gives the launch shape, for calls that have none.
    """
    known_precision(precision)
    make = functools.partial(
        Kernel,
        checks=checks,
        max_iterations=max_iterations,
        fastmath=fastmath,
        precision=precision,
        static=static_names(static),
        shape=shape,
    )
    return make if function is None else make(function)


def from_source(
    text: str,
    *,
    checks: bool = True,
    max_iterations: int = ir.DEFAULT_MAX_ITERATIONS,
    fastmath: bool = False,
    precision: ir.Precision = "single",
    static: str | Iterable[str] = (),
    shape: ShapeFunction | None = None,
) -> Kernel:
    """A `Kernel` from the last function in `text`, for places where Python keeps no source.

    The text is run as Python, so it must be trusted. The options are those of `kernel`.
    """
    return Kernel(
        frontend.function_from_source(text),
        checks=checks,
        max_iterations=max_iterations,
        fastmath=fastmath,
        precision=precision,
        static=static,
        shape=shape,
    )
