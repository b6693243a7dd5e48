"""numba's signatures for numbers on a GPU, and its choice among them.

It takes the signature that needs the fewest unsafe conversions, then the fewest safe ones that change the
kind of number, then the fewest promotions within a kind. Of equals it takes the first.
"""

from __future__ import annotations

import functools
import itertools
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from glkernel._ir import BOOL, FLOAT, FLOAT64, INT64, Type
from glkernel._ir.types import EXACT_TYPES
from glkernel.cuda._types import Signature

FLOAT16, INT32, UINT64 = Type.FLOAT16, Type.INT32, Type.UINT64
_SIGNED, _UNSIGNED = (Type.INT8, Type.INT16, INT32, INT64), (Type.UINT8, Type.UINT16, Type.UINT32, UINT64)
_REAL, _COMPLEX = (FLOAT, FLOAT64), (Type.COMPLEX64, Type.COMPLEX128)
_EXACT, _PROMOTION, _SAFE, _UNSAFE = range(4)
#: The widest ints that each float holds. numba counts a float64 as holding all.
_HELD_BITS = {FLOAT16: 8, FLOAT: 16, FLOAT64: 64}


class Overload(NamedTuple):
    result: Type
    parameters: tuple[Type, ...]


def _conversion(source: Type, wanted: Type) -> int | None:
    if source is wanted:
        return _EXACT
    if source.kind == wanted.kind:
        return _PROMOTION if source.bits < wanted.bits else _UNSAFE
    if source.kind == "c":
        return None
    if source is BOOL or wanted is BOOL:
        return _SAFE if source is BOOL else _UNSAFE
    if source.kind == "f":
        is_safe = wanted.kind == "c" and source.bits <= wanted.part.bits
    elif wanted.kind in "fc":
        is_safe = source.bits + (source.kind == "u") <= _HELD_BITS[wanted.part] or wanted.part is FLOAT64
    else:
        is_safe = source.kind == "u" and source.bits < wanted.bits
    return _SAFE if is_safe else _UNSAFE


def _rating(given: Iterable[Type], parameters: Iterable[Type]) -> tuple[int, ...] | None:
    """The less the better, and None if the arguments do not convert."""
    steps = [*map(_conversion, given, parameters)]
    return None if None in steps else (*map(steps.count, (_UNSAFE, _SAFE, _PROMOTION)),)


def _alike(types: Iterable[Type], arity: int) -> list[Overload]:
    return [Overload(type, (type,) * arity) for type in types]


def _to_float64(arity: int) -> list[Overload]:
    return [Overload(FLOAT64, (type,) * arity) for type in (INT64, UINT64)]


def _with_exponent(*exponents: Type) -> list[Overload]:
    return [Overload(base, (base, exponent)) for base in _REAL for exponent in exponents]


def _machine(type: Type) -> Type:
    return UINT64 if type.kind == "u" else INT64


_PAIRS = [*itertools.product((INT64, UINT64), repeat=2)]
_ON_INTS = [Overload(INT64 if INT64 in pair else UINT64, pair) for pair in _PAIRS]
_ON_FLOATS = _alike(_REAL + _COMPLEX, 2)
_UNARY = _to_float64(1) + _alike(_REAL, 1)
_SHIFTS = [Overload(_machine(t), (t, count)) for t in _SIGNED + _UNSIGNED for count in (UINT64, INT64)]

#: By the IR's name for an operator, or the name of a built-in function or one of `math`.
_OVERLOADS = {
    name: overloads
    for names, overloads in {
        "add sub mul": _ON_INTS + _ON_FLOATS,
        "div": [Overload(FLOAT64, pair) for pair in _PAIRS] + _ON_FLOATS,
        "floordiv mod": _ON_INTS + _alike(_REAL, 2),
        "pow": _ON_INTS + _with_exponent(INT32, INT64, UINT64) + _ON_FLOATS,
        "shl shr": _SHIFTS,
        "bitand bitor bitxor": _alike([BOOL], 2) + _ON_INTS,
        "neg": [Overload(_machine(t), (t,)) for t in (*_UNSIGNED, *_SIGNED, BOOL)]
        + _alike((FLOAT16, *_REAL, *_COMPLEX), 1),
        "abs": _alike((*_SIGNED, *_UNSIGNED, FLOAT16, *_REAL), 1),
        "divmod": _alike((INT64, UINT64, *_REAL), 2),
        "range": [each for arity in (1, 2, 3) for each in _alike((INT32, INT64, UINT64), arity)],
        "math.acos math.acosh math.asin math.asinh math.atan math.atanh math.cosh math.degrees math.erf "
        "math.erfc math.expm1 math.gamma math.lgamma math.log1p math.radians math.sinh math.tan "
        "math.tanh": _UNARY,
        "math.ceil math.cos math.exp math.fabs math.floor math.log math.log10 math.log2 math.sin math.sqrt "
        "math.trunc": _UNARY + _alike([FLOAT16], 1),
        "math.atan2 math.hypot": _to_float64(2) + _alike(_REAL, 2),
        "math.copysign math.fmod math.remainder": _alike(_REAL, 2),
        "math.pow": _alike(_REAL, 2) + _with_exponent(INT32),
        "math.frexp": _alike(_REAL, 1),
        "math.modf": _alike(_REAL[::-1], 1),
        "math.ldexp": _with_exponent(INT32),
    }.items()
    for name in names.split()
}


@functools.cache
def resolve(name: str, given: Sequence[Type]) -> Overload | None:
    """None where numba has no signature for the call."""
    if name in ("add", "sub", "mul", "div") and FLOAT16 in given:
        if all(_conversion(type, FLOAT16) in (_EXACT, _SAFE) for type in given):
            return Overload(FLOAT16, (FLOAT16, FLOAT16))
    return best_overload(_OVERLOADS.get(name, ()), given)


def best_overload(overloads: Iterable[Overload], given: Sequence[Type]) -> Overload | None:
    rated = [
        (rate, overload)
        for overload in overloads
        if len(overload.parameters) == len(given) and (rate := _rating(given, overload.parameters))
    ]
    return min(rated, key=lambda pair: pair[0])[1] if rated else None


def best_signature(
    signatures: Iterable[Signature], given: Sequence[Type | np.dtype[Any] | None]
) -> Signature | None:
    """Of a user's signatures. `given` has each number's type and each array's dtype, which has to match."""
    rated = []
    for signature in signatures:
        arrays = zip(signature.arrays, given, strict=False)
        numbers = [
            (found, EXACT_TYPES[wanted.name])
            for found, wanted in zip(given, signature.parameters, strict=False)
            if isinstance(found, Type) and wanted is not None and wanted.name in EXACT_TYPES
        ]
        rate = _rating([pair[0] for pair in numbers], [pair[1] for pair in numbers])
        if rate and all(a is None or (isinstance(b, np.dtype) and a.name == b.name) for a, b in arrays):
            rated.append((rate, signature))
    return min(rated, key=lambda pair: pair[0])[1] if rated else None
