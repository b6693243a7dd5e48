"""Prints a fragment's graph as GLSL, and links the library functions that it calls."""
