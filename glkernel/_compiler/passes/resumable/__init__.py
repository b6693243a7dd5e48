"""Turning one kernel into several draws, with its live values in textures between them.

`slices` pauses and resumes the loops of an ordinary kernel. The other modules serve CUDA kernels:
`graph` holds every thread's values as expressions, `inversion` turns stores into gathers, and
`emit` prints expressions as ordinary kernels.
"""
