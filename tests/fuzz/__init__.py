"""Random kernels, run by CPython, the interpreter and a device. `python -m fuzz --help` runs many."""
