"""The kernels that turn an array of numbers into a picture, on the reader's device."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from glkernel._api.decorator import kernel
from glkernel._api.pipeline import pipeline
from glkernel._common.intrinsics import thread

#: Evenly spaced from the lowest number to the highest. Each is lighter than the one before.
STOPS = ((38, 20, 82), (52, 78, 150), (32, 140, 158), (98, 194, 122), (248, 232, 96))
#: None of these is on the scale.
SPECIAL = {"NaN": (255, 0, 170), "inf": (255, 255, 255), "-inf": (0, 0, 0)}

_FIRST = np.array(STOPS[0]) / 255
_RISES = tuple(map(tuple, (np.diff(STOPS, axis=0) / 255).tolist()))
_NAN, _ABOVE, _BELOW = (np.array(colour) / 255 for colour in SPECIAL.values())


def _colour(fraction: Any) -> Any:
    colour = _FIRST.astype(np.float32)
    for stop, rise in enumerate(_RISES):
        part = min(max(fraction * len(_RISES) - stop, np.float32(0)), np.float32(1))
        colour = colour + part * np.array(rise, np.float32)
    return colour


@kernel(precision="full", checks=False)
def _float_extremes(a: Any) -> Any:
    """Of each column: the least and greatest finite number, and whether it has a NaN and an infinity."""
    low = high = a[0, thread.x]
    has_nan = has_inf = False
    for row in range(a.shape[0]):
        value = a[row, thread.x]
        finite = math.isfinite(value)
        low = value if finite and not (math.isfinite(low) and low < value) else low
        high = value if finite and not (math.isfinite(high) and high > value) else high
        has_nan, has_inf = has_nan or math.isnan(value), has_inf or math.isinf(value)
    return [low, high, a.dtype.type(has_nan), a.dtype.type(has_inf)]


@kernel(precision="full", checks=False)
def _int_extremes(a: Any) -> Any:
    low = high = a[0, thread.x]
    for row in range(a.shape[0]):
        low, high = min(low, a[row, thread.x]), max(high, a[row, thread.x])
    return [low, high]


@kernel(precision="full", checks=False)
def _shade_floats(a: Any, extremes: Any) -> Any:
    value, low, high = a[thread.y, thread.x], extremes[0, 0], extremes[1, 1]
    if not math.isfinite(value):
        return (_NAN if math.isnan(value) else _ABOVE if value > 0 else _BELOW).astype(np.float32)
    if max(high, -low) > 1:  # so that no difference overflows
        value, low, high = value / 8, low / 8, high / 8
    return _colour(np.float32((value - low) / (high - low)) if high > low else np.float32(0.5))


@kernel(precision="full", checks=False)
def _shade_ints(a: Any, extremes: Any) -> Any:
    value, low, high = a[thread.y, thread.x], extremes[0, 0], extremes[1, 1]
    # Across zero a difference could wrap. On one side of it, floats could not tell large ints apart.
    if low < 0 <= high:
        return _colour((np.float32(value) - np.float32(low)) / (np.float32(high) - np.float32(low)))
    return _colour(np.float32(value - low) / np.float32(high - low) if high > low else np.float32(0.5))


@kernel(checks=False)
def _shade_bools(a: Any) -> Any:
    return _colour(np.float32(a[thread.y, thread.x]))


@kernel(checks=False)
def _shade_colours(a: Any) -> Any:
    return a[thread.y, thread.x].astype(np.float32) / (255 if a.dtype == np.uint8 else 1)


_shade_wide_colours = kernel(_shade_colours, checks=False, precision="full")


@pipeline
def extremes(a: Any) -> Any:
    """The least number is at [0, 0], the greatest at [1, 1], and the two flags at [2, 1] and [3, 1]."""
    of_columns = _float_extremes if a.dtype.kind == "f" else _int_extremes
    columns = of_columns.launch(a, shape=a.shape[1])
    return of_columns.launch(columns, shape=columns.shape[1])


@pipeline
def shade(a: Any, extremes: Any) -> Any:
    return (_shade_floats if a.dtype.kind == "f" else _shade_ints).launch(a, extremes, shape=a.shape)


@pipeline
def shade_bools(a: Any) -> Any:
    return _shade_bools.launch(a, shape=a.shape)


@pipeline
def shade_colours(a: Any) -> Any:
    return _shade_colours.launch(a, shape=a.shape[:2])


@pipeline
def shade_wide_colours(a: Any) -> Any:
    return _shade_wide_colours.launch(a, shape=a.shape[:2])
