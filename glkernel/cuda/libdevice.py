"""The common functions of NVIDIA's libdevice, with numba's signatures and the accuracy of `math` here.

A name that ends in `f` is the float32 form. There are none with a rounding mode, such as `fadd_rz`.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from ._dialects import bits, fused
from ._dialects.intrinsics import Intrinsic


def _round_away(x: Any) -> Any:
    """Without a sum, which could round up to a half."""
    whole, two = np.trunc(x), np.float32(2)
    return whole if np.trunc(two * x) == two * whole else np.copysign(np.ceil(np.abs(x)), x)


_ONE_TO_ONE: dict[str, Callable[..., Any]] = {
    **{name: getattr(np, f"arc{name[1:]}") for name in "acos acosh asin asinh atan atanh".split()},
    **{
        name: getattr(np, name)
        for name in "cbrt ceil cos cosh exp exp2 expm1 fabs floor log log10 log1p log2 rint sin sinh sqrt "
        "tan tanh trunc".split()
    },
    "erf": math.erf,
    "erfc": math.erfc,
    "lgamma": math.lgamma,
    "tgamma": math.gamma,
    "nearbyint": np.rint,
    "round": _round_away,
    "exp10": lambda x: np.power(np.float32(10), x),
    "rsqrt": lambda x: np.reciprocal(np.sqrt(x)),
    "rcbrt": lambda x: np.reciprocal(np.cbrt(x)),
    # These give pairs.
    "frexp": np.frexp,
    "modf": np.modf,
    "sincos": lambda x: (np.sin(x), np.cos(x)),
}
#: By signature, in which `x` is either float.
_ON_FLOATS: dict[str, dict[str, Any]] = {
    "x->x": _ONE_TO_ONE,
    "x,x->x": {
        **{name: getattr(np, name) for name in "copysign fmax fmin fmod hypot nextafter".split()},
        "atan2": np.arctan2,
        "pow": np.power,
        "remainder": math.remainder,
        "fdim": lambda x, y: np.float32(0) if x <= y else x - y,
    },
    "x,x,x->x": {"fma": fused.fma},
    "x,i4->x": {"ldexp": np.ldexp, "scalbn": np.ldexp},
    "x->i8": {"llrint": np.rint, "llround": _round_away},
}
#: The names that share a body, each with its signature.
_OTHERS: dict[str, Callable[..., Any]] = {
    "abs:i4->i4 llabs:i8->i8": np.abs,
    "min:i4,i4->i4 llmin:i8,i8->i8": np.minimum,
    "max:i4,i4->i4 llmax:i8,i8->i8": np.maximum,
    "popc:i4->i4 popcll:i8->i4": bits.count,
    "clz:i4->i4 clzll:i8->i4": bits.leading_zeros,
    "ffs:i4->i4 ffsll:i8->i4": bits.first_set,
    "brev:i4->i4 brevll:i8->i8": bits.reverse,
    "mulhi:i4,i4->i4": lambda x, y: x * y >> 32,
    "umulhi:i4,i4->i4": lambda x, y: np.uint32(x) * np.uint32(y) >> 32,
    "isnanf:f4->i4 isnand:f8->i4": np.isnan,
    "isinff:f4->i4 isinfd:f8->i4": np.isinf,
    "finitef:f4->i4 isfinited:f8->i4": np.isfinite,
    "saturatef:f4->f4": lambda x: np.fmin(np.fmax(x, np.float32(0)), np.float32(1)),
    "float_as_int:f4->i4 double_as_longlong:f8->i8": bits.of_float,
    "int_as_float:i4->f4": lambda n: n.view(np.float32),
    "longlong_as_double:i8->f8": bits.as_float,
    "fast_fdividef:f4,f4->f4": np.divide,
    "fast_powf:f4,f4->f4": np.power,
    **{
        f"fast_{name}f:f4->f4": _ONE_TO_ONE[name]
        for name in "cos exp exp10 log log10 log2 sin sincos tan".split()
    },
}


def _entries() -> Iterator[tuple[str, str, Callable[..., Any]]]:
    for signature, bodies in _ON_FLOATS.items():
        for name, body in bodies.items():
            yield name, signature.replace("x", "f8"), body
            yield f"{name}f", signature.replace("x", "f4"), body
    for entries, body in _OTHERS.items():
        for name, _, signature in (entry.partition(":") for entry in entries.split()):
            yield name, signature, body


_FUNCTIONS = {name: Intrinsic(f"libdevice.{name}", signature, body) for name, signature, body in _entries()}
__all__ = sorted(_FUNCTIONS)


def __getattr__(name: str) -> Intrinsic:
    if name not in _FUNCTIONS:
        raise AttributeError(f"glkernel has no cuda.libdevice.{name}: write it with the math module")
    return _FUNCTIONS[name]


def __dir__() -> list[str]:
    return __all__
