"""The table of operations, which every stage reads.

To add a float function, give it a `_function` row here and define `gk_<name>` in `glsl/`. Any other kind
of operation also needs a rule in some passes, and `tests/ir/test_ops.py` fails until it has them.

Every operation is total and silent. Integers wrap. Arithmetic is numpy's in the operands' own type, and
other functions are computed in float64 and rounded once. Where Python would raise, the result is
the one below, though a checked kernel never uses it:

    x // 0, x % 0               0
    x ** n, with n < 0          the true value, truncated (0 for 0 ** n)
    a shift by too many bits    every bit shifted out, as by a negative count
    a float as an int           saturates, and NaN gives 0
    to_int of a wider int       saturates, whereas the conversions to other ints wrap
"""

from __future__ import annotations

import itertools
import math
import operator
from collections.abc import Callable, Container, Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any, Literal

import numpy as np

from . import semantics
from .types import FLOAT, FLOAT64, INT, INT64, NARROW, PYTHON_TYPES, WIDE, Type

Function = Callable[..., Any]

#: The letters of a signature, and the kinds of type that each stands for: float, int, bool, real number,
#: any number, float or complex, anything. In a low-level operation they stand only for the narrow types.
_KINDS = {"f": "f", "i": "iu", "b": "b", "n": "fiu", "m": "fiuc", "z": "fc", "a": "fiubc"}
#: The letters that stand for one type.
_TYPES = {"k": INT, "l": INT64, "s": FLOAT, "d": FLOAT64, "S": Type.COMPLEX64, "D": Type.COMPLEX128}


@dataclass(frozen=True, eq=False)
class Op:
    name: str
    #: Signatures such as "nn->b". Within one, a letter is the same type throughout.
    types: str = ""
    #: Its value, on numpy operands, with warnings silenced by the caller. Low-level operations have none.
    numpy: Function | None = None
    #: What it converts to, from any other type that its signatures' operands allow.
    converts_to: Type | None = field(default=None, kw_only=True)

    #: The functions that mean this operation on their arguments as floats, such as "np.sin math.sin".
    spellings: str = ""
    #: Python's operator, the function of `operator` for it, and the name of the ufunc that acts alike.
    symbol: str = ""
    operator: Function | None = None
    ufunc: str = ""
    #: An expression on Python's numbers, which is quicker than `numpy` for one thread.
    python: str = ""

    #: GLSL's operator, and the function that replaces it on vectors. Without them, `gk_<name>` is called.
    glsl: str = ""
    glsl_vector: str = ""
    #: The result's lanes, unless it has one for each lane of the operands.
    width: int | None = None
    #: The operation of which this is a special case.
    form_of: str = ""
    #: The time for each lane, in additions; and the instructions that it takes without bit operators.
    cost: int = 40
    emulated_size: int = 1
    #: The instructions that it takes on floats.
    size: int = 1

    #: On floats. A "step" is exact but jumps or turns at a threshold. A "quotient" jumps and also rounds.
    #: A "rounded" result may be fused with the next, and an "approximate" one is inexact on any device.
    accuracy: Literal["exact", "step", "quotient", "rounded", "approximate"] = "exact"
    #: How many units in the last place a device may be off by.
    ulps: int = 0
    periodic: bool = False
    within_one: bool = False

    #: On ints: whether the result can wrap, and whether it can be further from zero than every operand.
    wraps: bool = False
    grows: bool = False
    #: Given the operands of an int result, where Python raises. Unchecked devices may differ there.
    undefined: Function | None = None

    @cached_property
    def signatures(self) -> dict[tuple[Type, ...], Type]:
        """The result's type, by those of the operands."""
        found = {}
        known = [type for type in Type if self.numpy or type in NARROW]
        for signature in self.types.split():
            operands, _, result = signature.partition("->")
            choices = {
                c: [_TYPES[c]] if c in _TYPES else [t for t in known if t.kind in _KINDS[c]]
                for c in operands + result
            }
            if result and result not in operands:
                choices[result] = choices[result][:1]
            for types in itertools.product(*choices.values()):
                chosen = dict(zip(choices, types, strict=True))
                if self.converts_to not in types:
                    found[tuple(chosen[c] for c in operands)] = self.converts_to or chosen[result]
        return found

    @cached_property
    def result(self) -> Type | None:
        """The result's type, if that is the same in every signature."""
        results = set(self.signatures.values())
        return results.pop() if len(results) == 1 else None

    @property
    def arity(self) -> int:
        return self.types.index("-")


_Cheap = partial(Op, cost=1)
_Step = partial(Op, accuracy="step")


def _function(name: str, numpy: Function, spellings: str, types: str = "f->f", **traits: Any) -> Op:
    """A function that devices approximate. `numpy` takes float64 arrays.

    Error bounds take it to rise or fall throughout, or to turn gently, unless it is `periodic`. A pole or
    a jump needs a rule in `_reference/bounds.py`.
    """
    plain = Op(name, types, semantics.rounded(numpy), spellings, accuracy="approximate", ulps=8, size=35)
    return replace(plain, **traits)


def _analytic(name: str, numpy: Function, spellings: str, **traits: Any) -> Op:
    """A function that also takes complex numbers."""
    return _function(name, numpy, spellings, "z->z", **traits)


def _conversion(type: Type) -> Op:
    types = "a->" if type.kind == "c" else "n-> b->"
    op = Op(f"to_{type.value}", types, semantics.conversion(type), converts_to=type, cost=1)
    if type is INT:
        return replace(op, accuracy="step", grows=True, undefined=semantics.beyond_ints)
    return replace(op, python="{0}" * (type is FLOAT), accuracy="step" if type.kind in "iu" else "exact")


def _infix(name: str, types: str, symbol: str, meaning: Function, ufunc: str, **traits: Any) -> Op:
    plain = Op(name, types, getattr(np, ufunc), "", symbol, meaning, ufunc, f"{{0}} {symbol} {{1}}")
    return replace(plain, **traits)


def _arithmetic(name: str, symbol: str, ufunc: str) -> Op:
    op = _infix(name, "mm->m", symbol, getattr(operator, name), ufunc, glsl=symbol, cost=1)
    return replace(op, accuracy="rounded", ulps=1, wraps=True, grows=True)


def _comparison(name: str, types: str, symbol: str, ufunc: str, glsl_vector: str) -> Op:
    op = _infix(name, types, symbol, getattr(operator, name), ufunc, glsl=symbol, cost=1)
    return replace(op, glsl_vector=glsl_vector, accuracy="step")


def _by_zero(_: Any, divisor: Any) -> Any:
    return divisor == 0


def _negative(_: Any, count: Any) -> Any:
    return count < 0


_periodic = partial(_analytic, periodic=True, size=120)
_division = partial(_infix, accuracy="quotient", undefined=_by_zero, size=270)
_bitwise = partial(_infix, emulated_size=80, grows=True)

# fmt: off
#: The operations of the kernels that a frontend writes.
_HIGH_LEVEL = (
    Op("copy", "a->a", lambda value: value, python="{0}"),
    _Cheap("select", "baa->a", np.where, python="{1} if {0} else {2}"),
    _Cheap("and", "bb->b", np.logical_and, python="{0} and {1}", glsl="&&"),
    _Cheap("or", "bb->b", np.logical_or, python="{0} or {1}", glsl="||"),
    _Cheap("not", "b->b", np.logical_not, python="not {0}", glsl="!", glsl_vector="not"),
    _comparison("eq", "aa->b", "==", "equal", "equal"),
    _comparison("ne", "aa->b", "!=", "not_equal", "notEqual"),
    _comparison("lt", "nn->b", "<", "less", "lessThan"),
    _comparison("le", "nn->b", "<=", "less_equal", "lessThanEqual"),
    _comparison("gt", "nn->b", ">", "greater", "greaterThan"),
    _comparison("ge", "nn->b", ">=", "greater_equal", "greaterThanEqual"),

    _arithmetic("add", "+", "add"),
    _arithmetic("sub", "-", "subtract"),
    _arithmetic("mul", "*", "multiply"),
    _infix("div", "zz->z", "/", operator.truediv, "divide", accuracy="approximate", ulps=3),
    _division("floordiv", "nn->n", "//", operator.floordiv, "floor_divide", wraps=True),
    _division("mod", "nn->n", "%", operator.mod, "remainder"),
    Op("fmod", "ff->f", np.fmod, accuracy="quotient", size=250),
    Op("pow", "mm->m", semantics.power, "np.float_power math.pow", "**", operator.pow, "power",
       accuracy="approximate", ulps=8, size=140, wraps=True, grows=True, undefined=_negative),
    _Cheap("neg", "m->m", np.negative, python="-{0}", glsl="-", wraps=True),
    _Cheap("abs", "n->n", np.abs, "np.fabs math.fabs", python="abs({0})", wraps=True),
    # NaN if either side is NaN, as np.minimum has it.
    _Step("min", "nn->n", np.minimum, python="{0} if {0} < {1} or {0} != {0} else {1}", cost=1),
    _Step("max", "nn->n", np.maximum, python="{0} if {0} > {1} or {0} != {0} else {1}", cost=1),

    _bitwise("bitand", "ii->i", "&", operator.and_, "bitwise_and"),
    _bitwise("bitor", "ii->i", "|", operator.or_, "bitwise_or"),
    _bitwise("bitxor", "ii->i", "^", operator.xor, "bitwise_xor"),
    Op("shl", "ii->i", semantics.shift_left, "", "<<", operator.lshift, "left_shift",
       wraps=True, grows=True, undefined=_negative),
    _infix("shr", "ii->i", ">>", operator.rshift, "right_shift", numpy=semantics.shift_right,
           undefined=_negative),

    Op("sqrt", "z->z", np.sqrt, "np.sqrt math.sqrt", python="math.sqrt({0})", accuracy="approximate", ulps=3),
    _function("cbrt", np.cbrt, "np.cbrt math.cbrt"),
    _function("hypot", np.hypot, "np.hypot", "ff->f"),
    _analytic("exp", np.exp, "np.exp math.exp", python="math.exp({0})"),
    _analytic("exp2", np.exp2, "np.exp2 math.exp2"),
    _analytic("expm1", np.expm1, "np.expm1 math.expm1"),
    _analytic("log", np.log, "np.log", python="math.log({0})"),
    _analytic("log2", np.log2, "np.log2 math.log2"),
    _analytic("log10", np.log10, "np.log10 math.log10"),
    _analytic("log1p", np.log1p, "np.log1p math.log1p"),
    _periodic("sin", np.sin, "np.sin math.sin", python="math.sin({0})", within_one=True),
    _periodic("cos", np.cos, "np.cos math.cos", python="math.cos({0})", within_one=True),
    _periodic("tan", np.tan, "np.tan math.tan", python="math.tan({0})"),
    _analytic("asin", np.arcsin, "np.arcsin math.asin"),
    _analytic("acos", np.arccos, "np.arccos math.acos"),
    _analytic("atan", np.arctan, "np.arctan math.atan", python="math.atan({0})"),
    _function("atan2", np.arctan2, "np.arctan2 math.atan2", "ff->f", size=70),
    _analytic("sinh", np.sinh, "np.sinh math.sinh"),
    _analytic("cosh", np.cosh, "np.cosh math.cosh"),
    _analytic("tanh", np.tanh, "np.tanh math.tanh", python="math.tanh({0})", within_one=True),
    _analytic("asinh", np.arcsinh, "np.arcsinh math.asinh", size=70),
    _analytic("acosh", np.arccosh, "np.arccosh math.acosh", size=70),
    _analytic("atanh", np.arctanh, "np.arctanh math.atanh", size=70),
    replace(_function("erf", math.erf, "math.erf", size=70, within_one=True),
            numpy=semantics.error_function(semantics.erf, math.erf)),
    replace(_function("erfc", math.erfc, "math.erfc", size=70),
            numpy=semantics.error_function(semantics.erfc, math.erfc)),

    _Step("floor", "f->f", np.floor, cost=1),
    _Step("ceil", "f->f", np.ceil),
    _Step("trunc", "f->f", np.trunc),
    _Step("rint", "f->f", np.rint, "np.rint"),
    _Step("sign", "f->f", np.sign),
    _Step("signbit", "f->b", np.signbit, "np.signbit"),
    _Step("copysign", "ff->f", np.copysign, "np.copysign math.copysign"),
    Op("isnan", "f->b", np.isnan, "np.isnan math.isnan", python="{0} != {0}"),
    Op("isinf", "f->b", np.isinf, "np.isinf math.isinf", python="math.isinf({0})"),
    Op("isfinite", "f->b", np.isfinite, "np.isfinite math.isfinite", python="math.isfinite({0})"),
    *(_conversion(type) for type in Type if type.kind != "b"),
    Op("real", "S->s D->d", np.real, python="{0}.real"),
    Op("imag", "S->s D->d", np.imag, python="{0}.imag"),
    Op("complex", "ss->S dd->D", semantics.complex_of, python="complex({0}, {1})"),
    # Between a float64 and the int with the same bytes.
    Op("to_bits", "d->l", lambda value: value.view(np.int64)),
    Op("from_bits", "l->d", lambda value: value.view(np.float64)),
    Op("random", "kk->f", semantics.random),

    # Of (index, extent): whether -extent <= index < extent; the index with a negative one wrapped;
    # and the same, then clamped into the axis.
    Op("in_bounds", "kk->b ll->b", lambda i, n: (i >= -n) & (i < n), python="-{1} <= {0} < {1}"),
    Op("wrap_index", "kk->k", semantics.wrap_index, python="{0} + {1} if {0} < 0 else {0}"),
    Op("clamp_index", "kk->k", semantics.clamp_index,
       python="max(min({0} + {1} if {0} < 0 else {0}, {1} - 1), 0)"),
)

#: The operations that passes write. None is folded.
_LOW_LEVEL = (
    # Arithmetic that may really wrap, so that the rules of algebra do not hold for it.
    *(_Cheap(f"{name}_wrapping", "ii->i", form_of=name) for name in ("add", "sub", "mul")),
    # Whether the result is among the integers that floats hold.
    *(_Cheap(f"{name}_fits", "ii->b") for name in ("add", "mul")),
    *(Op(f"{name}_fits", "ii->b") for name in ("pow", "shl", "bitor", "bitxor")),
    # By a positive divisor, of operands within +-2**20 (small), or from 0 to 2**24 (narrow); or by a literal.
    *(Op(f"{name}_{size}", "ii->i", form_of=name)
      for name in ("floordiv", "mod") for size in ("small", "narrow", "literal")),
    # Of an emulated int64, by a positive int that is no float.
    Op("floordiv_int", "lk->l", form_of="floordiv"),
    Op("mod_int", "lk->k", form_of="mod"),
    # The first operand, which is known to be a natural number of so many bits.
    Op("natural", "ii->i", cost=0),
    _Cheap("fract", "f->f"),
    Op("rsqrt", "f->f"),
    # The driver's own, for `fastmath`.
    *(Op(f"{name}_fast", "f->f", form_of=name, size=20)
      for name in ("exp", "exp2", "log", "log2", "log10", "sin", "cos", "tan", "asin", "acos", "atan")),
    *(Op(f"{name}_fast", "ff->f", form_of=name, size=40) for name in ("pow", "atan2")),
    *(Op(f"{name}_fast", "f->f", form_of=name, cost=4) for name in ("sqrt", "rsqrt")),
    *(Op(f"{name}_fast", "ff->f", form_of=name, cost=4) for name in ("div", "min", "max")),
    # Without the code for huge arguments: see passes/rare_paths.py.
    *(Op(f"{name}_near", "f->f d->d", form_of=name, size=30) for name in ("sin", "cos", "tan")),
    *(Op(f"{name}_near", "ff->f dd->d", form_of=name, size=110) for name in ("fmod", "mod", "floordiv")),
    # A product with a constant power of two that is at least 1 in size, or less than 1.
    *(_Cheap(f"scale_{direction}", "dd->d", form_of="mul") for direction in ("up", "down")),
    # On float64s that are held without their exponent: see passes/unscaled.py.
    *(Op(f"{name}_unscaled", "d->d") for name in ("to", "from", "sqrt")),
    *(Op(f"{name}_unscaled", "dd->d")
      for name in ("add", "add_rounded", "mul", "div", "scale_up", "scale_down")),
    *(Op(f"{name}_unscaled", "dd->b") for name in ("lt", "le", "eq")),
    Op("is_lost", "d->b"),
    # A native subnormal as its count of the smallest one, and any other number as it is.
    Op("magnify", "d->d"),
    # A change of type, of a whole number that both types hold exactly.
    _Cheap("as_int", "f->i"),
    _Cheap("as_float", "i->f"),
    # Optimisation barriers: each gives its operand in a way that the driver cannot see through. A driver
    # cannot match `pin_apart` with `pin`, and `pin_literal` hides a constant without a product.
    _Cheap("pin", "f->f b->b"),
    _Cheap("pin_apart", "f->f"),
    _Cheap("pin_literal", "f->f"),
    _Cheap("any", "b->b", width=1),  # of its lanes
    # Between a number and the texel of its bytes. An int may also come or go as two halves of 16 bits.
    Op("encode_float", "f->f", width=4),
    Op("encode_int", "i->f", width=4),
    Op("encode_halves", "ff->f", width=4),
    Op("decode_float", "f->f", width=1),
    *(Op(f"decode_int{half}", "f->i", width=1) for half in ("", "_high", "_upper", "_low")),
    # Between an int64 and its four digits in base 65,536, the lowest first. None is negative.
    *(Op(f"digit{place}", "l->k", cost=0) for place in range(4)),
    Op("from_digits", "kkkk->l", cost=0),
    # `passes/longs.py` rewrites these: a float that holds a digit, and an int64 wrapped into 32 bits.
    Op("as_digit", "s->k"),
    Op("wrap_int32", "l->l"),
    Op("wrap_uint32", "l->l"),

    # The graph's own nodes, which have whatever type they are made with. Comments give `Node.data`.
    Op("const", cost=0),  # the value
    Op("uniform", cost=0),  # an expression that the host computes
    Op("phi"),  # the `LoopRegion` that carries this value
    Op("result"),  # a `LoopRegion`, and a key of its `exits`
    Op("spent"),  # an open-ended `LoopRegion`: whether it has used up the iterations allowed
    Op("pixel"),  # an axis: that coordinate of gl_FragCoord, rounded down
    Op("question"),  # none: this is the `Question` that a diagnostic draw asks
    Op("fetch", cost=20),  # a buffer: its texel at the texture coordinates (u, v)
    Op("vector", cost=0),  # none: this joins its operands' lanes
    Op("swizzle", cost=0),  # the lanes to take
    # These are gone once threads have been given lanes.
    Op("thread"),  # an axis: the thread's index along it
    Op("load"),  # a buffer, and the `Part` of its element
    Op("unfinished"),  # an open-ended `LoopRegion`: whether the thread was still in it when it was stopped
)
# fmt: on

OPS = {op.name: op for op in (*_HIGH_LEVEL, *_LOW_LEVEL)}
#: `Op.numpy` of each high-level operation.
COMPUTE: dict[str, Function] = {op.name: op.numpy for op in _HIGH_LEVEL if op.numpy}
COMPARISONS = frozenset(op.name for op in _HIGH_LEVEL if op.symbol and op.glsl_vector)
#: The instructions of emulated float64 operations, where they do not follow from `Op.size`.
_EMULATED_FLOAT64 = {"select": 4, "neg": 3, "scale_up": 30, "div": 200, "sqrt": 180}
_EMULATED_FLOAT64 |= dict.fromkeys(("add", "sub", "mul", "scale_down", "to_bits", "from_bits"), 110)
_EMULATED_FLOAT64 |= dict.fromkeys(("floor", "ceil", "trunc", "rint", "to_int64"), 90)
_EMULATED_FLOAT64 |= dict.fromkeys(("sin_near", "cos_near", "asin", "acos", "fmod_near", "mod_near"), 900)
_EMULATED_FLOAT64 |= {"add_unscaled": 70, "add_rounded_unscaled": 25, "mul_unscaled": 50, "is_lost": 3}
_EMULATED_FLOAT64 |= {"div_unscaled": 150, "sqrt_unscaled": 130, "from_unscaled": 50}


def result_type(op: str, *operands: Type, low_level: bool = False) -> Type:
    """The type of `op` on these operands. Raises TypeError if it has no such form."""
    if op in (OPS if low_level else COMPUTE) and (result := OPS[op].signatures.get(operands)):
        return result
    raise TypeError(f"no operation {op}({', '.join(t.value for t in operands)})")


def evaluate(op: str, *args: Any) -> Any:
    """`op` applied to `args`, which broadcast. Scalars give a numpy scalar.

    Python numbers count as float32, int32, bool or complex64. The result may be one of the arguments.
    """
    with np.errstate(all="ignore"):
        return COMPUTE[op](*map(_typed, args))[()]


def wide_size(op: str, types: Iterable[Type], native: Container[str] = ()) -> int:
    """Roughly the instructions of an operation that takes or gives one of these types, if any is wide."""
    entry, wide = OPS[op], WIDE.intersection(types)
    if not wide or not entry.cost or op in ("copy", "phi", "result"):
        return 0
    is_native = all(type.dtype in native for type in wide)
    if FLOAT64 in wide and not is_native:
        return _EMULATED_FLOAT64.get(op) or (16 * entry.size if entry.size > 1 else 15)
    steps = 1 if entry.cost == 1 else max(entry.size, 4) if FLOAT64 in wide else 10
    return steps * (2 if op == "select" or is_native else 30)


def fold(op: str, operands: Iterable[tuple[Any, Type]]) -> Any:
    """`op` on constants, as a Python number."""
    return evaluate(op, *(semantics.NUMPY_TYPE[type](value) for value, type in operands)).item()


def _typed(value: Any) -> Any:
    known = PYTHON_TYPES.get(type(value))
    return semantics.NUMPY_TYPE[known](value) if known else value
