"""What the judges report."""

from dataclasses import dataclass

import glkernel as gk

_KINDS = {
    IndexError: "index",
    ZeroDivisionError: "zero_division",
    OverflowError: "overflow",
    AssertionError: "assertion",
    ValueError: "value",
    gk.LoopLimitError: "loop",
    gk.KernelError: "other",
}


@dataclass(frozen=True)
class Finding:
    """`kind` stays the same while a case is shrunk."""

    kind: str
    detail: str

    def __str__(self):
        return f"{self.kind}: {self.detail}"


class Disagreement(Exception):
    """Has a Finding's kind and detail."""


def fault_of(error):
    return next(kind for exception, kind in _KINDS.items() if isinstance(error, exception)), error.lineno
