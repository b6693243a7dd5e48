"""Counter-based random numbers. `glsl/random.glsl` computes the same bits on the device.

GLSL ES 1.00 has no bit operators and may have no integers, so the usual hashes are out of reach.
This one is a Feistel network over four 12-bit words, whose products a float32 holds exactly.
"""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

#: Two offsets for each round: the first 12 fraction bits of the square roots of the primes.
_OFFSETS = (
    (1696, 2998), (966, 2644), (1296, 2480), (504, 1470), (3259, 1577), (2325, 338),
    (1651, 2283), (3504, 1147), (2789, 3318), (759, 1745), (2228, 3638), (452, 1777),
)  # fmt: skip

#: A product's upper word is folded into its lower one times this. With 1 the rounds would be
#: polynomials modulo 4095, whose small factors show in the output.
_FOLD = 1619


def random(seed: ArrayLike, counter: ArrayLike) -> Any:
    """A uniform float32 in [0, 1), a multiple of 2**-24, that depends only on two int32 values.

    It gives the same bits in a kernel, on every device, and here on the host, where the arguments
    may also be integer arrays that broadcast together.
    """
    seeds, counters = _int32(seed, "seed"), _int32(counter, "counter")
    a, b, c, d = counters & 4095, seeds & 4095, (counters >> 12) & 4095, (seeds >> 12) & 4095
    # The top bytes do not fit in the state, and join it once the rest is mixed.
    keys = {4: counters >> 24, 5: seeds >> 24}
    for number, (first, second) in enumerate(_OFFSETS):
        product: Any = (c - first) * (d - second)
        a, b, c, d = b, c, d, (a + keys.get(number, 0) + product + (product >> 12) * _FOLD) & 4095
    return np.float32((d * 4096 + c) / 16777216)


def _int32(value: ArrayLike, name: str) -> int | NDArray[np.int32]:
    if isinstance(value, int | np.integer):
        low = high = number = int(value)
        if -(2**31) <= number < 2**31:
            return number
    else:
        array = np.asarray(value)
        if array.dtype.kind not in "biu" and array.size:
            raise TypeError(f"random() takes an integer {name}, not {array.dtype}; convert it with int()")
        low, high = int(array.min(initial=0)), int(array.max(initial=0))
        if -(2**31) <= low and high < 2**31:
            return array.astype(np.int32)
    raise OverflowError(f"random() takes a {name} that fits in int32, not {max(low, high, key=abs)}")
