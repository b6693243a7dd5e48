"""Noticing when single precision ruins an input.

numpy's casts report overflow and underflow from the processor's flags, so an array is looked at only after
its conversion has raised one.
"""

from __future__ import annotations

import sys
import warnings
from collections.abc import Callable
from types import FrameType
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from glkernel._common.errors import PrecisionWarning
from glkernel._common.files import OWN_CODE

_T = TypeVar("_T")

#: A float32 is zero up to the first of these sizes, and infinite from the second.
VANISHES, OVERFLOWS = 2.0**-150, 2.0**128 - 2.0**103
_SAMPLE = 1024


def watch(values: NDArray[Any], what: str, narrow: Callable[[], _T]) -> _T:
    """Call `narrow`, which converts `values` to floats of 32 bits, and warn if that ruins them."""
    flags: list[str] = []
    with np.errstate(over="call", under="call", call=lambda flag, _: flags.append(flag)):
        result = narrow()
    if "overflow" in flags:
        _overflowed(f"{what} holds finite numbers that become inf")
    elif flags and _vanishes(values.flat[:: values.size // _SAMPLE + 1]) and _vanishes(values):
        _warn(f"every number in {what} becomes zero")
    return result


def check_scalar(number: complex, what: str) -> None:
    if type(number) is float and (not number or VANISHES < abs(number) < OVERFLOWS):
        return
    sizes = abs(number.real), abs(number.imag)
    if any(OVERFLOWS <= size < np.inf for size in sizes):
        _overflowed(f"{what} is {number}, which becomes inf")
    elif number and all(size <= VANISHES for size in sizes):
        _warn(f"{what} is {number}, which becomes zero")


def _vanishes(values: NDArray[Any]) -> bool:
    parts = (values.real, values.imag) if values.dtype.kind == "c" else (values,)
    return all(-VANISHES <= part.min() and part.max() <= VANISHES for part in parts)


def _overflowed(problem: str) -> None:
    """The caller's `np.errstate` has its say, as it would in a cast of their own."""
    setting = np.geterr()["over"]
    if setting == "raise":
        raise FloatingPointError(f"overflow encountered in cast: {problem} in single precision")
    if setting != "ignore":
        _warn(problem)


def _warn(problem: str) -> None:
    warn(
        f'{problem} in single precision. Make the kernel with precision="full", '
        "or keep an array's width with gk.asarray(x, dtype=x.dtype)."
    )


def warn(message: str) -> None:
    """Give a PrecisionWarning at the innermost line that is not glkernel's."""
    frame: FrameType | None = sys._getframe()
    level = 1
    while frame and frame.f_code.co_filename.startswith(OWN_CODE):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, PrecisionWarning, stacklevel=level)
