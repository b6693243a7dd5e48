"""The rules by which the thread that CPython is running computes."""

from __future__ import annotations

import enum
import sys
from contextvars import ContextVar
from dataclasses import dataclass, field
from types import FrameType
from typing import Any


class Interpretation(enum.Enum):
    """Guesses at which values a kernel takes as constant, or as float. Running it does not show that.

    USUAL takes an expression for a constant until its operands change, and wraps ints. NO_CONSTANTS
    suits `(0.1 if c else 0.2) * 3`, and ALL_CONSTANTS a loop over a tuple of literals. NO_WRAPPING turns
    an int that outgrows int32 into a float, which suits a variable that is given both. Where a kernel has
    wider ints, it lets them grow. UNROLLED is ALL_CONSTANTS with the numbers of a constant range among them,
    which suits a list comprehension.
    """

    USUAL = enum.auto()
    NO_CONSTANTS = enum.auto()
    ALL_CONSTANTS = enum.auto()
    NO_WRAPPING = enum.auto()
    UNROLLED = enum.auto()


@dataclass
class Precision:
    """A call's precision, and what its threads have shown so far.

    `named` is whether any had a type that single precision lacks. `narrowest` is the bytes of the narrowest
    float that any computed in.
    """

    full: bool
    named: bool
    narrowest: int


@dataclass
class Rules:
    """`seen` holds the operands of the thread's constant expressions."""

    caller: FrameType | None
    interpretation: Interpretation
    precision: Precision
    seen: dict[object, tuple[Any, ...]] = field(default_factory=dict)

    def folds(self, literals: tuple[Any, ...]) -> bool:
        """Whether these operands are the only ones that this place in this chain of calls has had.

        That tells `1.0 - DECAY`, which a kernel works out once in Python, from `t = t + 0.1` in a loop.
        """
        if self.interpretation is Interpretation.NO_CONSTANTS:
            return False
        if self.interpretation in (Interpretation.ALL_CONSTANTS, Interpretation.UNROLLED):
            return all(not isinstance(value, int) or value.bit_length() <= 256 for value in literals)
        chain = []
        frame: FrameType | None = sys._getframe()
        while frame is not None and frame is not self.caller:
            chain.append((id(frame.f_code), frame.f_lasti))
            frame = frame.f_back
        place = tuple(chain)
        if self.seen.setdefault(place, literals) != literals:
            self.seen[place] = ()
        return self.seen[place] == literals


rules: ContextVar[Rules] = ContextVar("rules")
