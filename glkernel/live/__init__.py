"""Kernels as pictures with controls, which run in the reader's browser: in Jupyter, or as one HTML file."""

from ._controls import Clock, Pointer, Slider, State
from ._view import save, view

__all__ = ["Clock", "Pointer", "Slider", "State", "save", "view"]
