"""Float literals in GLSL, and constants that are hard to write as one."""

import re

import numpy as np

from glkernel._compiler.codegen.library import Library


def literals_in(source):
    texts = re.findall(
        r"(?<![\w.])(?:\d*\.\d*\d|\d+\.|\d+(?=[eE]))(?:[eE][+-]?\d+)?", re.sub("//.*", "", source)
    )
    return {float(np.float32(text)) for text in texts}


def awkward_constants(count, seed=0):
    """Normal floats of every size: the ends of the range, some at random, and some that need 9 digits."""
    rng, limits = np.random.default_rng(seed), np.finfo(np.float32)
    known = [1022.8111572265625, 0.123046875, 2.0**-96, 2.0**87, limits.tiny, 9.9e-38, 1e-37, limits.max]
    anywhere = rng.uniform(1, 2, count) * 2.0 ** rng.integers(-126, 127, count)
    crowded = np.float32(rng.uniform(1, 1.2, 50 * count) * 10.0 ** rng.integers(-37, 39, 50 * count))
    nine_digits = [x for x in crowded if np.float32(f"{x:.8g}") != x][:count]
    smallest = rng.uniform(1, 32, count // 4) * 2.0**-126
    values = np.float32([*known, *anywhere, *nine_digits, *smallest])
    return values * rng.choice(np.float32([1, -1]), len(values))


def whole_library(target):
    """The source of every function that is not inline."""
    library = Library(target)
    for function in library._functions.values():
        if not function.inline:
            library._link(function)
    return library.source()
