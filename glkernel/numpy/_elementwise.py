"""The functions that work on each element apart, and so fuse."""

from __future__ import annotations

from typing import Any

import numpy as np

from glkernel._api.array import Array

from . import _graph as graph
from ._array import array_of, lacking, ndarray, result, view_of
from ._conversion import shared
from ._dtypes import FLOAT32, floating, is_wide, promoted, real_dtype
from ._indexing import nonzero
from ._operands import cast, common, node_of, truth
from ._steps import ComplexPart
from ._ufuncs import deliver, ufunc
from ._views import IndexMap

__all__ = [
    "abs", "absolute", "acos", "acosh", "add", "angle", "arccos", "arccosh", "arcsin", "arcsinh", "arctan",
    "arctan2", "arctanh", "around", "asin", "asinh", "atan", "atan2", "atanh", "bitwise_and",
    "bitwise_invert", "bitwise_left_shift", "bitwise_not", "bitwise_or", "bitwise_right_shift", "bitwise_xor",
    "cbrt", "ceil", "clip", "conj", "conjugate", "copysign", "cos", "cosh", "deg2rad", "degrees", "divide",
    "divmod", "equal", "exp", "exp2", "expm1", "fabs", "fix", "float_power", "floor", "floor_divide", "fmax",
    "fmin", "fmod", "gcd", "greater", "greater_equal", "heaviside", "hypot", "imag", "invert", "isclose",
    "iscomplex", "isfinite", "isinf", "isnan", "isneginf", "isposinf", "isreal", "lcm", "ldexp", "left_shift",
    "less", "less_equal", "log", "log10", "log1p", "log2", "logaddexp", "logaddexp2", "logical_and",
    "logical_not", "logical_or", "logical_xor", "maximum", "minimum", "mod", "multiply", "nan_to_num",
    "negative", "nextafter", "not_equal", "positive", "pow", "power", "rad2deg", "radians", "real",
    "reciprocal", "remainder", "right_shift", "rint", "round", "sign", "signbit", "sin", "sinc", "sinh",
    "sqrt", "square", "subtract", "tan", "tanh", "true_divide", "trunc", "where",
]  # fmt: skip

add, subtract, multiply, divide = map(ufunc, (np.add, np.subtract, np.multiply, np.divide))
floor_divide, remainder, fmod = map(ufunc, (np.floor_divide, np.remainder, np.fmod))
power, float_power, square, reciprocal = map(ufunc, (np.power, np.float_power, np.square, np.reciprocal))
negative, positive, absolute, fabs = map(ufunc, (np.negative, np.positive, np.absolute, np.fabs))
sign, signbit, copysign, conjugate = map(ufunc, (np.sign, np.signbit, np.copysign, np.conjugate))
sqrt, cbrt, hypot, heaviside = map(ufunc, (np.sqrt, np.cbrt, np.hypot, np.heaviside))
exp, exp2, expm1, ldexp = map(ufunc, (np.exp, np.exp2, np.expm1, np.ldexp))
log, log2, log10, log1p = map(ufunc, (np.log, np.log2, np.log10, np.log1p))
logaddexp, logaddexp2, nextafter = map(ufunc, (np.logaddexp, np.logaddexp2, np.nextafter))
sin, cos, tan, sinh, cosh, tanh = map(ufunc, (np.sin, np.cos, np.tan, np.sinh, np.cosh, np.tanh))
arcsin, arccos, arctan, arctan2 = map(ufunc, (np.arcsin, np.arccos, np.arctan, np.arctan2))
arcsinh, arccosh, arctanh = map(ufunc, (np.arcsinh, np.arccosh, np.arctanh))
degrees, radians, rad2deg, deg2rad = map(ufunc, (np.degrees, np.radians, np.rad2deg, np.deg2rad))
floor, ceil, trunc, rint = map(ufunc, (np.floor, np.ceil, np.trunc, np.rint))
minimum, maximum, fmin, fmax = map(ufunc, (np.minimum, np.maximum, np.fmin, np.fmax))
isnan, isinf, isfinite, gcd, lcm = map(ufunc, (np.isnan, np.isinf, np.isfinite, np.gcd, np.lcm))
equal, not_equal, less, less_equal = map(ufunc, (np.equal, np.not_equal, np.less, np.less_equal))
greater, greater_equal = map(ufunc, (np.greater, np.greater_equal))
logical_and, logical_or = map(ufunc, (np.logical_and, np.logical_or))
logical_xor, logical_not = map(ufunc, (np.logical_xor, np.logical_not))
bitwise_and, bitwise_or, bitwise_xor = map(ufunc, (np.bitwise_and, np.bitwise_or, np.bitwise_xor))
invert, left_shift, right_shift = map(ufunc, (np.invert, np.left_shift, np.right_shift))

abs, pow, conj, mod, true_divide = absolute, power, conjugate, remainder, divide
asin, acos, atan, atan2, asinh, acosh, atanh = arcsin, arccos, arctan, arctan2, arcsinh, arccosh, arctanh
bitwise_invert, bitwise_not, bitwise_left_shift, bitwise_right_shift = invert, invert, left_shift, right_shift


def divmod(x1: Any, x2: Any, /) -> tuple[ndarray, ndarray]:
    """The floor of the quotient, and the remainder."""
    return floor_divide(x1, x2), remainder(x1, x2)


def real(x: Any, /) -> ndarray:
    """A view of the real parts."""
    x = shared(x)
    return view_of(x, ComplexPart(np.real)) if x.dtype.kind == "c" else x


def imag(x: Any, /) -> ndarray:
    """A view of the imaginary parts. That of a real array is read-only."""
    x = shared(x)
    if x.dtype.kind == "c":
        return view_of(x, ComplexPart(np.imag))
    zero = array_of(graph.scalar(0, x.dtype, (), x.device))
    return view_of(zero, IndexMap(x.shape, ()), is_writable=False)


def angle(z: Any, deg: bool = False) -> ndarray:
    """The argument of each complex number."""
    found: ndarray = arctan2(imag(z), real(z))
    return degrees(found) if deg else found


def where(condition: Any, x1: Any = None, x2: Any = None, /) -> Any:
    """`where(condition, x, y)` chooses between two arrays. With neither, it is `nonzero`."""
    if x1 is None and x2 is None:
        return tuple(map(array_of, nonzero(truth(condition))))
    if x1 is None or x2 is None:
        raise ValueError("either both or neither of x and y should be given")
    x, y = common(x1, x2)
    return array_of(graph.apply(np.where, x.dtype, [truth(condition), x, y]))


def clip(
    x: Any, /, min: Any = None, max: Any = None, out: Any = None, *, a_min: Any = None, a_max: Any = None
) -> Any:
    """Each element, or the nearer bound if it lies outside them."""
    node = node_of(x)
    limits = np.iinfo(node.dtype) if node.dtype.kind in "iu" else None
    low, high = a_min if min is None else min, a_max if max is None else max
    if low is not None and not (limits and type(low) is int and low <= limits.min):
        node = maximum.node(node, low)
    if high is not None and not (limits and type(high) is int and high >= limits.max):
        node = minimum.node(node, high)
    return deliver(node, out, "clip")


def round(x: Any, /, decimals: int = 0, out: Any = None) -> Any:
    """To so many decimals, with halves to even."""
    node = node_of(x)
    if node.dtype.kind in "iu" and decimals >= 0:
        return deliver(node, out)
    if decimals == 0:
        return rint(node, out=out)
    if node.dtype.kind == "c":
        parts = [node_of(round(part(node), decimals)) for part in (real, imag)]
        return deliver(graph.apply(complex, node.dtype, parts), out)
    wide = node if node.dtype.kind == "f" else cast(node, np.dtype(np.float64))
    there, back = (multiply, divide) if decimals > 0 else (divide, multiply)
    scale = 10.0 ** int(np.abs(decimals))
    return deliver(cast(back.node(rint.node(there.node(wide, scale)), scale), node.dtype), out)


def fix(x: Any, out: Any = None) -> Any:
    """Rounded towards zero."""
    return trunc(x, out=out)


def sinc(x: Any) -> ndarray:
    """sin(πx) / (πx), and 1 at 0."""
    node = node_of(x)
    node = cast(node, floating(node.dtype))
    if node.dtype.kind == "c":
        lacking("sinc of complex numbers")
    return result(graph.apply(np.sinc, node.dtype, [node], 20 if is_wide(node.dtype) else 5))


def isposinf(x: Any, /) -> Any:
    return equal(x, np.inf)


def isneginf(x: Any, /) -> Any:
    return equal(x, -np.inf)


def isreal(x: Any) -> Any:
    return equal(imag(x), 0)


def iscomplex(x: Any) -> Any:
    return not_equal(imag(x), 0)


def nan_to_num(
    x: Any, copy: bool = True, nan: float = 0.0, posinf: float | None = None, neginf: float | None = None
) -> Any:
    """With numbers in place of NaN and the infinities."""
    node = node_of(x)
    if node.dtype.kind == "c":
        parts = [node_of(nan_to_num(part(node), True, nan, posinf, neginf)) for part in (real, imag)]
        node = graph.apply(complex, node.dtype, parts)
    elif node.dtype.kind == "f":
        largest = float(np.finfo(node.dtype).max)
        ends = largest if posinf is None else posinf, -largest if neginf is None else neginf
        fills = [node_of(fill, node.dtype) for fill in (nan, *ends)]
        node = graph.apply(_finite, node.dtype, [node, *fills], 4)
    return deliver(node, x if not copy and isinstance(x, Array) else None)


def _finite(x: Any, nan: Any, high: Any, low: Any) -> Any:
    return nan if np.isnan(x) else x if np.isfinite(x) else high if x > 0 else low


def isclose(a: Any, b: Any, rtol: Any = 1e-5, atol: Any = 1e-8, equal_nan: bool = False) -> Any:
    """Whether `abs(a - b) <= atol + rtol * abs(b)`, or they are equal."""
    a, b = common(a, b)
    if a.dtype.kind in "biu":
        a, b = (cast(one, promoted(FLOAT32, one.dtype)) for one in (a, b))
    size = cast(absolute.node(b), real_dtype(b.dtype))
    near = less_equal(absolute.node(subtract.node(a, b)), add.node(atol, multiply.node(rtol, size)))
    close = (near & isfinite(b)) | equal(a, b)
    return close | (isnan(a) & isnan(b)) if equal_nan else close


around = round
