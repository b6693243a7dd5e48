"""Reduce-then-scan: reduce each block, scan those totals, then let each element finish its own block."""

from __future__ import annotations

from functools import cache
from typing import Any

from glkernel import Array, Kernel, kernel

from .operators import Operator, identity_reader
from .views import blocks_of, element, further_pass, may_exceed, position

_BLOCK = 8


def scan(op: Operator, view: Array, checked: bool = False) -> Array:
    """The inclusive scan along axis 1. Ints wrap, but with `checked` the device's own raise."""
    block_totals, finish_blocks = _kernels(op, checked)

    def scanned_ends(ends: Array, shortened: int) -> Array:
        # Two need no scan: nothing reads the last, and the first is its own prefix.
        if not may_exceed(ends.shape[1], 2, shortened):
            return ends
        (totals,) = further_pass(block_totals, ends, op.argument, shape=blocks_of(ends, _BLOCK))
        totals = scanned_ends(totals, shortened * _BLOCK)
        return further_pass(finish_blocks, ends, totals, op.argument, False, shape=ends.shape)[0]

    ends = scanned_ends(block_totals.launch(view, op.argument, shape=blocks_of(view, _BLOCK)), _BLOCK)
    totals: Array = finish_blocks.launch(view, ends, op.argument, True, shape=view.shape)
    return totals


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
