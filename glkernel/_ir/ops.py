"""The operations of `Assign`, and their types. `semantics` says what each one computes."""

from __future__ import annotations

from .nodes import BOOL, FLOAT, INT, Type

Signature = tuple[tuple[Type, ...], Type]


def _family(names: str, *signatures: Signature) -> dict[str, tuple[Signature, ...]]:
    return dict.fromkeys(names.split(), signatures)


SIGNATURES: dict[str, tuple[Signature, ...]] = {
    **_family("copy", *(((t,), t) for t in Type)),
    **_family("select", *(((BOOL, t, t), t) for t in Type)),
    **_family("eq ne", *(((t, t), BOOL) for t in Type)),
    **_family("lt le gt ge", ((FLOAT, FLOAT), BOOL), ((INT, INT), BOOL)),
    **_family("and or", ((BOOL, BOOL), BOOL)),
    **_family("not", ((BOOL,), BOOL)),
    # On floats, min and max return NaN if either side is NaN, as np.minimum does.
    **_family("add sub mul floordiv mod pow min max", ((FLOAT, FLOAT), FLOAT), ((INT, INT), INT)),
    **_family("neg abs", ((FLOAT,), FLOAT), ((INT,), INT)),
    **_family("bitand bitor bitxor shl shr", ((INT, INT), INT)),
    **_family("div atan2 hypot copysign fmod", ((FLOAT, FLOAT), FLOAT)),
    **_family(
        "sqrt cbrt exp exp2 expm1 log log2 log10 log1p sin cos tan asin acos atan "
        "sinh cosh tanh asinh acosh atanh erf erfc floor ceil trunc rint sign",
        ((FLOAT,), FLOAT),
    ),
    **_family("isnan isinf isfinite signbit", ((FLOAT,), BOOL)),
    **_family("to_float", ((INT,), FLOAT), ((BOOL,), FLOAT)),
    **_family("to_int", ((FLOAT,), INT), ((BOOL,), INT)),
    **_family("random", ((INT, INT), FLOAT)),
    # Of (index, extent): whether -extent <= index < extent; the index with a negative one wrapped;
    # and the same, then clamped into the axis.
    **_family("in_bounds", ((INT, INT), BOOL)),
    **_family("wrap_index clamp_index", ((INT, INT), INT)),
}


def result_type(op: str, *operands: Type) -> Type:
    """The type of `op` on these operands. Raises TypeError if it has no such form."""
    for parameters, result in SIGNATURES.get(op, ()):
        if parameters == operands:
            return result
    raise TypeError(f"no operation {op}({', '.join(t.value for t in operands)})")
