"""The calls that make the lanes of a warp work together."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import numpy as np

from glkernel import _ir as ir
from glkernel._compiler.frontend import arithmetic, conversions
from glkernel._compiler.frontend.context import Context
from glkernel._compiler.frontend.values import Kind, Value, is_constant, is_integral, known
from glkernel.cuda import _names
from glkernel.cuda._grid import WARP_SIZE
from glkernel.cuda._statements import WarpOp, WarpOpName

from . import intrinsics
from .promotion import numba_type

Builtins = Mapping[tuple[str, int], ir.Scalar]

_EVERY_LANE = -1


def handlers(builtins: Builtins) -> dict[Any, Callable[..., Value]]:
    return {
        _names.syncwarp: lambda t, mask=_EVERY_LANE: _emit(t, "sync", mask, None),
        _names.shfl_sync: partial(_shuffle, builtins, "copy"),
        _names.shfl_up_sync: partial(_shuffle, builtins, "sub"),
        _names.shfl_down_sync: partial(_shuffle, builtins, "add"),
        _names.shfl_xor_sync: partial(_shuffle, builtins, "bitxor"),
        _names.any_sync: _any,
        _names.all_sync: _all,
        _names.eq_sync: _agree,
        _names.ballot_sync: _ballot,
        _names.match_any_sync: _match_any,
        _names.match_all_sync: _match_all,
        _names.activemask: lambda t: _unsigned(t, _emit(t, "active", _EVERY_LANE, _int32(t))),
        _names.lanemask_lt: partial(_lanes_below, builtins),
    }


def lane(t: Context, builtins: Builtins) -> ir.Value:
    number: ir.Value = builtins["threadIdx", 2]
    for axis in (1, 0):
        number = t.op("add", t.op("mul", number, builtins["blockDim", axis]), builtins["threadIdx", axis])
    number = t.op("mod", number, WARP_SIZE)
    return t.note(number, Kind(ir.INT, origin=ir.Type.INT32)) if t.promotion.has_widths else number


def _int32(t: Context) -> Kind:
    return t.promotion.element("int32")


def _unsigned(t: Context, number: Value) -> Value:
    return conversions.cast(t, number, "uint32") if t.promotion.has_widths else number


def _bits(t: Context, number: Value, start: int, count: int, what: str) -> ir.Value:
    arithmetic.require_int(t, number, what)
    if is_constant(number := known(number)):
        return t.operand((number >> start) & ((1 << count) - 1), ir.INT)
    if t.promotion.has_widths:
        number = conversions.cast(t, number, "int64")
    shifted = arithmetic.binary(t, ">>", number, start) if start else number
    return t.index(arithmetic.binary(t, "&", shifted, (1 << count) - 1))


def _emit(t: Context, op: WarpOpName, mask: Value, kind: Kind | None, *operands: ir.Value) -> Value:
    named = [_bits(t, mask, start, WARP_SIZE // 2, "a mask of lanes") for start in (0, WARP_SIZE // 2)]
    target = None if kind is None else t.variable("", kind)
    t.emit(WarpOp(t.span, target=target, args=(*named, *operands), op=op))
    return target


def _shuffle(builtins: Builtins, op: str, t: Context, mask: Value, value: Value, which: Value) -> Value:
    """As on a GPU, five bits of `which` count, and a lane that would read beyond the warp reads itself."""
    arithmetic.require_real(t, value, "a shuffle")
    source, kind = _bits(t, which, 0, 5, "a shuffle's lane"), t.kind(value)
    if op != "copy":
        source = t.op(op, own := lane(t, builtins), source)
        if op != "bitxor":
            inside = t.op("ge", source, 0) if op == "sub" else t.op("lt", source, WARP_SIZE)
            source = t.op("select", inside, source, own)
    return _emit(t, "shuffle", mask, kind, t.promote(value, kind), source)


def _any(t: Context, mask: Value, predicate: Value) -> Value:
    return _emit(t, "any", mask, t.promotion.element("bool"), t.operand(arithmetic.truth(t, predicate)))


def _all(t: Context, mask: Value, predicate: Value) -> Value:
    return t.op("not", _any(t, mask, arithmetic.negate(t, arithmetic.truth(t, predicate))))


def _agree(t: Context, mask: Value, predicate: Value) -> Value:
    return t.op("or", _all(t, mask, predicate), t.op("not", _any(t, mask, predicate)))


def _ballot(t: Context, mask: Value, predicate: Value) -> Value:
    return _emit(t, "ballot", mask, _int32(t), t.operand(arithmetic.truth(t, predicate)))


def _match_any(t: Context, mask: Value, value: Value) -> Value:
    """Floats match by their bits."""
    arithmetic.require_real(t, value, "a match")
    if not is_integral(value):
        value = intrinsics.view(t, value, np.dtype(f"int{numba_type(t.kind(value)).bits}"))
    return _emit(t, "match", mask, _int32(t), t.promote(value, t.kind(value)))


def _match_all(t: Context, mask: Value, value: Value) -> Value:
    same = _match_any(t, mask, value)
    agree = arithmetic.compare(t, "==", same, _ballot(t, mask, True))
    return t.compute("select", _int32(t), agree, same, ir.Const(0, same.type)), agree


def _lanes_below(builtins: Builtins, t: Context) -> Value:
    return _unsigned(t, arithmetic.binary(t, "-", arithmetic.binary(t, "<<", 1, lane(t, builtins)), 1))
