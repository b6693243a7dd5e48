"""Float literals that keep their bits in every browser.

Firefox's translator reads a literal below 1e-37 as 0, and prints the others again with 8 digits, where
float32 needs 9. It folds constant expressions first, but leaves variables alone. So a value that would
change is built in a variable, from a literal and a power of two that do not. The driver folds the two.
"""

from __future__ import annotations

from decimal import ROUND_HALF_DOWN, ROUND_HALF_UP, Context
from functools import lru_cache

import numpy as np

_SMALLEST = 2e-37
#: C libraries differ in which way they round a tie.
_PRINTERS = [Context(prec=8, rounding=rounding) for rounding in (ROUND_HALF_DOWN, ROUND_HALF_UP)]


def digits(value: float) -> str:
    """Whole numbers in full; others in the fewest digits that give the same float32."""
    return f"{value:.1f}" if value < 1e10 and value == int(value) else str(np.float32(value))


@lru_cache(maxsize=4096)
def survives(value: float) -> bool:
    """Whether the float32 nearest to `value`, which is not negative, may be written as a literal."""
    single = np.float32(value)
    printed = (printer.create_decimal(float(single)) for printer in _PRINTERS)
    return not 0 < single < _SMALLEST and all(np.float32(float(text)) == single for text in printed)


def declaration(name: str, value: float) -> str:
    """Statements that give a new variable a positive value that does not survive as a literal."""
    # Eight digits are too few only where the first is a 1, so one of two neighbouring scales will do.
    single = float(np.float32(value))
    scales = (2.0**-32, 2.0**-31) if single < _SMALLEST else (2.0,)
    scale = next(scale for scale in scales if survives(single / scale))
    return f"float {name} = {digits(single / scale)}; {name} *= {digits(scale)};"
