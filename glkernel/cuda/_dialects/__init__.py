"""From a function to the IR of a CUDA kernel.

common          what numba's CUDA names mean, with `atomics`, `warps` and `prints`
full            the default arithmetic, which is numba's, with its `operators`, `orderings` and `int_enums`
intrinsics      functions with numba's signatures, whose bodies are in `bits` and `fused`
outputs         ufuncs that are given an output array
overloads       numba's signatures, and how it chooses among them
promotion       those as the frontend's rules
records         arrays of structured dtypes
reinterpreted   an array's `.view`, `.real` and `.imag`
single          the arithmetic of `precision="single"`, with `roundings` and `float16`
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

from glkernel import _ir as ir
from glkernel._compiler import frontend
from glkernel.cuda._rewrites.undefined import with_undefined_values_checked

from . import full, single
from .common import CudaDialect


def translate(
    function: Callable[..., Any],
    types: tuple[Any, ...],
    dtypes: Sequence[Any],
    limit: int,
    precision: ir.Precision,
    keeps_0d_arrays: bool = False,
    skips_prints: bool = False,
) -> tuple[frontend.Translation, CudaDialect]:
    """`dtypes` are the host's, for each array among the arguments."""

    def attempt(dialect: CudaDialect) -> frontend.Translation:
        dialect.keeps_0d_arrays, dialect.skips_prints = keeps_0d_arrays, skips_prints
        return frontend.translate(
            function, types, 1, max_iterations=limit, precision=precision, dialect=dialect
        )

    made, dialect = full.translate(attempt) if precision == "full" else single.translate(attempt, dtypes)
    return replace(made, kernel=with_undefined_values_checked(made.kernel)), dialect
