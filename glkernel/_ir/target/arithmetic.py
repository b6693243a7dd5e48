"""The operations of a `Formula`, the one language in which the host computes sizes, uniforms and guards.

Each means what it does in Python, on ints of any size and on doubles. `_js/formula.js` has them too,
but for those of `WIDE_OPERATIONS`.
"""

from __future__ import annotations

import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np

_OPERATORS = "add sub mul truediv floordiv mod and or xor lshift rshift lt le gt ge eq ne".split()
_FUNCTIONS = "sqrt exp log sin cos tan".split()


class GuardError(ValueError):
    """A value is not the one that a recording was made for."""


def _guard(found: Any, expected: Any) -> Any:
    """1, 1.0 and True differ, as do 0.0 and -0.0."""
    if type(found) is not type(expected) or (
        found.hex() != expected.hex() if type(found) is float else found != expected
    ):
        raise GuardError
    return found


def _power(base: float, exponent: float) -> float:
    result = float(base) ** exponent
    if isinstance(result, complex):
        raise ValueError(
            f"({base}) ** {exponent} is a complex number. Make the base complex if that is meant"
        )
    return float(result)


def _total(function: Callable[[float], Any]) -> Callable[[Any, Any], float]:
    """numpy's function, which gives NaN or an infinity where that of `math` would raise."""

    def apply(operand: Any, _: Any) -> float:
        with np.errstate(all="ignore"):
            return float(function(float(operand)))

    return apply


def _divide(a: float, b: float) -> float:
    """IEEE 754's, which gives an infinity or NaN where Python's raises."""
    return a / b if b else a * math.copysign(math.inf, b)


def _in_complex(op: str, dtype: type[Any]) -> Callable[[Any, Any], Any]:
    """`op` on Python's complex numbers, or on numpy's, which round otherwise and never raise."""
    function = getattr(operator, op, None) or getattr(np, op)
    arity = 1 if op in ("neg", "abs", *_FUNCTIONS) else 2

    def apply(*operands: Any) -> Any:
        if dtype is complex:
            return function(*operands[:arity])
        with np.errstate(all="ignore"):
            return function(*map(dtype, operands[:arity])).item()

    return apply


#: Only a pipeline's wide scalars need these. `_js/wide_formula.js` has most of them.
WIDE_OPERATIONS: dict[str, Callable[[Any, Any], Any]] = {
    "float16": _total(np.float16),
    "complex": complex,
    "real": lambda a, _: a.real,
    "imag": lambda a, _: a.imag,
    **{
        f"{op}_{dtype.__name__}": _in_complex(op, dtype)
        for dtype in (complex, np.complex64, np.complex128)
        for op in ("add", "sub", "mul", "truediv", "pow", "neg", "abs", "eq", "ne", *_FUNCTIONS)
    },
}

#: Each takes two operands. A unary one ignores the second.
OPERATIONS: dict[str, Callable[[Any, Any], Any]] = {
    **WIDE_OPERATIONS,
    **{name: getattr(operator, f"__{name}__") for name in _OPERATORS},
    **{name: _total(getattr(np, name)) for name in _FUNCTIONS},
    "neg": lambda a, _: -a,
    "abs": lambda a, _: abs(a),
    "float": lambda a, _: float(a),
    "float32": _total(np.float32),
    "pow": _power,
    "intpow": operator.pow,
    "min": lambda a, b: b if b < a or b != b else a,
    "max": lambda a, b: b if b > a or b != b else a,
    "guard": _guard,
    # The compiler's formulas are evaluated whole, for empty arrays too, so none of theirs may raise.
    "floordiv_or_zero": lambda a, b: a // b if b else 0,
    "truediv_or_zero": lambda a, b: a / b if b else 0,
    "divide": _divide,
    # The least power of two whose b-th power is at least a.
    "root2": lambda a, b: 1 << -(-max(a - 1, 0).bit_length() // b),
}
