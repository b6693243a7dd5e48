"""numpy's ufuncs that order complex numbers, in the kernel language: by real part, and then by imaginary."""

from __future__ import annotations

from typing import Any

import numpy as np


def _less(a: Any, b: Any) -> Any:
    return a.imag < b.imag if a.real == b.real else a.real < b.real and not (np.isnan(a) or np.isnan(b))


def _at_most(a: Any, b: Any) -> Any:
    return _less(a, b) or a == b


OF_COMPLEX: dict[np.ufunc, Any] = {
    np.less: _less,
    np.less_equal: _at_most,
    np.greater: lambda a, b: _less(b, a),
    np.greater_equal: lambda a, b: _at_most(b, a),
    np.minimum: lambda a, b: a if np.isnan(a) or _at_most(a, b) else b,
    np.maximum: lambda a, b: a if np.isnan(a) or _at_most(b, a) else b,
    np.fmin: lambda a, b: a if np.isnan(b) or _at_most(a, b) else b,
    np.fmax: lambda a, b: a if np.isnan(b) or _at_most(b, a) else b,
}
