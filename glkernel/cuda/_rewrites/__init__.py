"""Rewrites of a CUDA kernel's loops, from statements to statements. None depends on a launch.

counted   a `while` that counts, as a `for`
locks     a loop that spins for a lock, with the critical section inside it
regions   a loop without its stores, to run inside one shader; and strip mining
windows   a loop that keeps a few elements of an array in a local list
"""
