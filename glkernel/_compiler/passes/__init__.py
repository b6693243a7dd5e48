"""Rewrites that take a kernel from the frontend's IR to one graph for each fragment shader.

ranges     removes what integer bounds prove needless, and picks exact forms of int operations
unroll     repeats loop bodies so that consecutive loads share a texel
flatten    turns statements into a graph, and branches into selects
tiles      and `staging` choose geometries that take a second pass
fragment   maps pixels to threads and results to texels, through `lanes` and `storage`
"""
