"""Kernels as users write them, each beside its numba peer and the numpy code that checks both.

A peer runs the kernel's algorithm, arranged for a CPU: it fills an array that it is given, peels borders,
and puts innermost a loop that vectorises.
"""

from . import arrays, filters, finance, hashes, held_out, particles, pde, rendering
from .definition import WORKLOADS

__all__ = ["WORKLOADS", "arrays", "filters", "finance", "hashes", "held_out", "particles", "pde", "rendering"]
