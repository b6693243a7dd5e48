"""Rewrites of a CUDA kernel's loops, from statements to statements. None depends on a launch.

counted   a `while` that counts, as a `for`
regions   a loop without its stores, to run inside one shader; and strip mining
windows   a loop that keeps a few elements of an array in a local list
"""
