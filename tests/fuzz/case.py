"""A kernel's source text, with the calls to make of it."""

import random
from dataclasses import dataclass, field

import numpy as np

#: What a generated kernel may take. It lists only those that it uses.
PARAMETERS = {
    "a": "floats, shaped like the launch",
    "q": "ints, shaped like the launch",
    "u": "bytes, shaped like the launch",
    "w": "bools, shaped like the launch",
    "v": "a vector of floats",
    "p": "a vector of ints",
    "left": "floats, with a row for each row of the launch",
    "right": "floats, with a column for each column of the launch",
    "n": "a small int",
    "g": "an int, which may be large",
    "s": "a float",
    "flag": "a bool",
}


@dataclass(frozen=True)
class Case:
    """`calls` are (launch shape, seed of the arguments).

    Ints come near ±2**`bits`, if that is set. `specials` puts NaN and infinities among the floats, and
    `noisy` gives them all 24 bits. The `variant` "general" is compiled as for export, assuming nothing
    about the call, and "large" with the specialisations that only large launches normally get.
    """

    source: str
    calls: tuple
    bits: int = 0
    specials: bool = False
    noisy: bool = False
    checks: bool = True
    variant: str = ""
    options: dict = field(default_factory=dict)

    #: What the shrinker may put in the place of any expression.
    simplest = ("1", "0", "thread.x")

    def arguments(self, shape, seed):
        """Unless noisy, floats are small multiples of 1/4, so that most arithmetic on them is exact."""
        numbers, choose = np.random.RandomState(seed), random.Random(seed)

        def floats(*size):
            values = numbers.randint(-24, 25, size).astype(np.float32) / 4
            if self.noisy:
                values += (numbers.normal(size=size) * 10.0 ** numbers.randint(-3, 4, size)).astype(
                    np.float32
                )
            if self.specials:
                odd = numbers.choice(np.float32([np.nan, np.inf, -np.inf]), size)
                values = np.where(numbers.random_sample(size) < 0.15, odd, values)
            return values

        def ints(*size):
            values = numbers.randint(-20, 21, size).astype(np.int64)
            if self.bits:
                top = 1 << self.bits
                edges = np.where(values < 0, -top - values - 1, top - 1 - values)
                anywhere = numbers.randint(-top, top, size, dtype=np.int64) >> numbers.randint(0, 13, size)
                values = np.choose(numbers.randint(0, 3, size), [values, edges, anywhere])
            return values.astype(np.int32)

        roomy = [extent + choose.choice([0, 0, 0, 0, 1, 4]) for extent in shape]
        inner = choose.choice([1, 2, 3, 4, 5, 7, 8, 11, 13])
        return {
            "a": floats(*shape),
            "q": ints(*roomy),
            "u": numbers.randint(0, 256, roomy).astype(np.uint8),
            "w": numbers.random_sample(shape) < 0.5,
            "v": floats(choose.choice([1, 3, 6, 9, 21])),
            "p": ints(choose.choice([2, 4, 5, 11])),
            "left": floats(shape[-2] if len(shape) > 1 else 2, inner),
            "right": floats(inner, shape[-1]),
            "n": choose.randint(-3, 9),
            "g": int(ints(1)[0]),
            "s": float(floats(1)[0]),
            "flag": choose.random() < 0.5,
        }

    def __str__(self):
        """Text that can be pasted into the list of regressions."""
        blank = type(self)("", ())
        settings = [f"{k}={v!r}" for k, v in vars(self).items() if k != "source" and v != getattr(blank, k)]
        return f'{type(self).__name__}(\n"""\n{self.source.strip()}\n""",\n{", ".join(settings)})'
