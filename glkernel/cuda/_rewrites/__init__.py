"""Rewrites of a CUDA kernel, from statements to statements. None depends on a launch.

accesses        a loop with other loads and stores, on which most of the others build
bands           a loop that uses a few rows or diagonals in place of a large array
capacities      a kernel that keeps only the start of its long local arrays
counted         a `while` that counts, as a `for`
forwarding      a loop that carries its last few stores in variables, and so does not load them
locks           a loop that spins for a lock, with the critical section inside it
packing         variables as a row of floats
prints          a kernel whose prints are faults, or wait until its end, so that its loops stay in shaders
regions         a loop without its stores, to run inside one shader; and strip mining
store_buffers   a loop that keeps its stores, and pauses when it has no room for more
turns           one iteration of a `while`, to replay, or to run for one thread after another
undefined       a kernel that follows a value shuffled from an absent lane, to where it is used
windows         a loop that keeps a few elements of an array in a local list
"""
