"""The functions of `cmath`. Like those of `math`, they give numpy's inf or NaN where Python would raise."""

from __future__ import annotations

import cmath
import math
from collections.abc import Callable
from typing import Any

from . import arithmetic, composed, conversions, ufuncs
from .arithmetic import apply, require_number, require_real
from .context import Context
from .values import Foreign, Value, is_constant

Handler = Callable[..., Value]


def _rect(r: float, phi: float) -> complex:
    if r == 0 and not math.isfinite(phi):
        return complex(abs(r), abs(r))
    across = abs(r) if math.isinf(r) and math.isnan(phi) else r * math.cos(phi)
    return complex(across, phi * math.copysign(1.0, r) if phi == 0 else r * math.sin(phi))


def _with_exps_zero(z: complex, result: complex) -> complex:
    """C leaves this zero's sign open. Python's is positive, and numpy's is that of `z.imag`."""
    return complex(result.real, abs(result.imag)) if z.real == z.imag == -math.inf else result


def _exp(t: Context, z: Value) -> Value:
    with composed.in_width_of(t, t.kind(z)):
        return t.promote(composed.use(t, _with_exps_zero, z, _analytic("exp")(t, z)), t.kind(z))


def _isclose(a: complex, b: complex, *, rel_tol: float = 1e-9, abs_tol: float = 0.0) -> bool:
    if cmath.isinf(a) or cmath.isinf(b):
        return a == b
    return a == b or abs(a - b) <= max(float(rel_tol) * max(abs(a), abs(b)), float(abs_tol))


def _as_pythons(t: Context, cls: type, *numbers: Value) -> list[Value]:
    """Python's own floats or complex numbers, as wide as the widest of these."""
    t.require_complex()
    kind = t.promotion.python(cls, *map(t.kind, numbers))
    return [t.promote(number, kind) for number in numbers]


def _analytic(op: str) -> Handler:
    return lambda t, z: apply(t, op, t.kind(z), z)


def _log(t: Context, z: Value, base: Value = None) -> Value:
    logarithms = [_analytic("log")(t, number) for number in (z, base) if number is not None]
    return logarithms[0] if base is None else arithmetic.binary(t, "/", *logarithms)


def _of_parts(t: Context, op: str, z: Value) -> Value:
    real, imag = (conversions.part(t, z, which) for which in ("real", "imag"))
    return apply(t, op, t.kind(real), imag, real)


def _compile_isclose(t: Context, a: Value, b: Value, *, rel_tol: Value = 1e-9, abs_tol: Value = 0.0) -> Value:
    for number in (a, b):
        require_number(t, number, "cmath.isclose()")
    for tolerance in (rel_tol, abs_tol):
        require_real(t, tolerance, "a tolerance of cmath.isclose()")
    a, b = _as_pythons(t, complex, a, b)
    with composed.in_width_of(t, t.kind(a)):
        return t.invoke(Foreign(_isclose), [a, b], {"rel_tol": rel_tol, "abs_tol": abs_tol})


def _call(t: Context, name: str, *numbers: Value) -> Value:
    is_rect = name == "rect"
    for number in numbers:
        (require_real if is_rect else require_number)(t, number, f"cmath.{name}()")
    if all(map(is_constant, numbers)):
        try:
            return getattr(cmath, name)(*numbers)
        except (ArithmeticError, ValueError):
            pass
    given = _as_pythons(t, float if is_rect else complex, *numbers)
    return _ON_PYTHONS[name](t, *given)


_ON_PYTHONS: dict[str, Handler] = {
    **{op: _analytic(op) for op in "sqrt log10 sin cos tan asin acos atan".split()},
    **{op: _analytic(op) for op in "sinh cosh tanh asinh acosh atanh".split()},
    "exp": _exp,
    "log": _log,
    "phase": lambda t, z: _of_parts(t, "atan2", z),
    "polar": lambda t, z: (_of_parts(t, "hypot", z), _of_parts(t, "atan2", z)),
    "rect": lambda t, r, phi: composed.use(t, _rect, r, phi),
    "isnan": ufuncs.on_parts("isnan", "or"),
    "isinf": ufuncs.on_parts("isinf", "or"),
    "isfinite": ufuncs.on_parts("isfinite", "and"),
}


def _compile_log(t: Context, z: Value, base: Value = None) -> Value:
    return _call(t, "log", z) if base is None else _call(t, "log", z, base)


def _unary(name: str) -> Handler:
    return lambda t, z: _call(t, name, z)


HANDLERS: dict[Any, Handler] = {
    **{getattr(cmath, name): _unary(name) for name in _ON_PYTHONS},
    cmath.log: _compile_log,
    cmath.rect: lambda t, r, phi: _call(t, "rect", r, phi),
    cmath.isclose: _compile_isclose,
}
