"""Expands operations on complex numbers into real ones, in the same way for every target.

Branch cuts, signed zeros, infinities and NaN are numpy's, which has them from Annex G of the C standard.
"""

from .expansion import expand_complex

__all__ = ["expand_complex"]
