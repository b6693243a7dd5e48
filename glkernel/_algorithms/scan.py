"""Reduce-then-scan: reduce each block, scan those totals, then let each element finish its own block."""

from __future__ import annotations

from functools import cache
from typing import Any

from glkernel import Array, Kernel, kernel

from .operators import Operator, identity_reader
from .views import blocks_of, element, position

_BLOCK = 8


def scan(op: Operator, view: Array, checked: bool = False) -> Array:
    """The inclusive scan along axis 1. Ints wrap, but with `checked` the device's own raise."""
    block_totals, finish_blocks = _kernels(op, checked)

    def level(view: Array, outermost: bool) -> Array:
        block_ends = block_totals.launch(view, op.argument, shape=blocks_of(view, _BLOCK))
        if block_ends.shape[1] > 2:  # nothing reads the last, and the first is its own prefix
            block_ends = level(block_ends, False)
        totals: Array = finish_blocks.launch(view, block_ends, op.argument, outermost, shape=view.shape)
        return totals

    return level(view, True)


@cache
def _kernels(op: Operator, is_checked: bool) -> tuple[Kernel, Kernel]:
    """Their argument `zero` is the operator's `argument`."""
    combine, checked, identity = op.combine, op.checked if is_checked else op.combine, identity_reader(op)

    @kernel
    def block_totals(view: Any, zero: Any) -> Any:
        total = identity(zero)
        for offset in range(_BLOCK):
            i = _BLOCK * position() + offset
            if i < view.shape[1]:
                total = combine(total, element(view, i))
        return total

    @kernel
    def finish_blocks(view: Any, block_ends: Any, zero: Any, outermost: bool) -> Any:
        block = position() // _BLOCK
        total = element(block_ends, block - 1) if block > 0 else identity(zero)
        for offset in range(_BLOCK):
            i = _BLOCK * block + offset
            if i <= position():
                # A block's total may wrap although every prefix fits, so only true prefixes are checked.
                value = element(view, i)
                total = checked(total, value) if outermost else combine(total, value)
        return total

    return block_totals, finish_blocks
