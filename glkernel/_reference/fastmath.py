"""How much further from numpy a kernel with `fastmath=True` may be. GLSL ES 1.00 promises nothing, so
these are the worst errors measured on Mesa, SwiftShader and NVIDIA, with a margin.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

_ANGLE, _RELATIVE, _ULP = 5e-4, 2e-5, 2.0**-23


def _wave(_: Any, x: Any) -> Any:
    return _ANGLE + 4 * _ULP * abs(x)


#: The error of an operation, from its true value and its operands: floats or arrays of them.
ERROR: dict[str, Callable[..., Any]] = {
    # A sum may be regrouped, and then rounds at the size of its terms.
    **dict.fromkeys(("add", "sub"), lambda _, x, y: _ULP * (abs(x) + abs(y))),
    **dict.fromkeys(("sin", "cos"), _wave),
    "tan": lambda value, x: 2 * _wave(value, x) * (1 + value * value),
    **dict.fromkeys(("asin", "acos", "atan", "atan2"), lambda *_: _ANGLE),
    **dict.fromkeys(("log", "log2", "log10"), lambda value, _: _RELATIVE * (1 + abs(value))),
    **dict.fromkeys(("exp", "exp2"), lambda value, _: _RELATIVE * abs(value)),
    "pow": lambda value, _, y: _RELATIVE * abs(value) * (1 + abs(y)),
    "div": lambda value, *_: 3 * _ULP * abs(value),
}
