"""Lowers numpy's types to those that shaders have: float, int, bool, and the library's float64 and int64.

A complex number becomes two floats, a float16 a float that is rounded, and any other int an int or an
int64 that is wrapped. Loads, scalar arguments and results become pieces that fit in 32 bits.
"""

from .complexes import expand_complex
from .lowering import lower

__all__ = ["expand_complex", "lower"]
