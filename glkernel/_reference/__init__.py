"""Two independent ways to compute a kernel without a device, and the comparison behind `check`."""

from .comparison import compare
from .cpython import run_thread
from .interpreter import interpret

__all__ = ["compare", "interpret", "run_thread"]
