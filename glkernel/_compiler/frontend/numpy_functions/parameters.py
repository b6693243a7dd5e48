"""The arguments that numpy's functions share: axes, dtypes, shapes and flags."""

from __future__ import annotations

from collections.abc import Callable

from glkernel import _ir as ir
from glkernel._compiler.frontend import arithmetic, builtins, dtypes, iteration, lazy, lengths
from glkernel._compiler.frontend.context import Context
from glkernel._compiler.frontend.diagnostics import count
from glkernel._compiler.frontend.values import Foreign, Value, is_constant, known

Handler = Callable[..., Value]


def axis(t: Context, given: Value, rank: int) -> int:
    number = arithmetic.static_int(t, given, "an axis")
    if not -rank <= number < rank:
        t.fail(
            f"axis {number} is out of bounds for an array with {count(rank, 'axis', 'axes')}",
            "count the axes of this thread's array, not those of the argument that it came from.",
        )
    return number % rank


def axes(t: Context, given: Value, rank: int) -> list[int]:
    """None is all of them."""
    found = list(range(rank)) if given is None else [axis(t, one, rank) for one in several(t, given)]
    if len(set(found)) < len(found):
        t.fail("an axis is named twice", "name each once.")
    return found


def several(t: Context, given: Value) -> list[Value]:
    """The items of a sequence, or one number."""
    return iteration.items(t, given, "go through") if lazy.is_array_like(given) else [given]


def flag(t: Context, given: Value, name: str) -> bool:
    value = known(arithmetic.truth(t, given))
    if not is_constant(value):
        t.fail(f"'{name}' must be known when the kernel is compiled", lengths.USE_A_CONSTANT)
    return bool(value)


def dtype(t: Context, given: Value) -> ir.DType | None:
    """Python's own types name no width."""
    if given is None:
        return None
    if isinstance(given, Foreign) and any(given.obj is cls for cls in (bool, int, float, complex)):
        return dtypes.default(t, given.obj)
    name = builtins.dtype_name(t, given)
    if name not in ir.ELEMENTS:
        t.fail(f"a kernel has no {name} numbers", "use a float, an int or a complex type of up to 64 bits.")
    if name not in ("bool", "float32", "int32", "uint8"):
        t.name_width()
    return name


def shape(t: Context, given: Value) -> tuple[Value, ...]:
    found = [known(length) for length in several(t, given)]
    for length in found:
        arithmetic.require_int(t, length, "a shape")
        if is_constant(length) and length < 0:
            t.fail(f"an axis cannot have the negative length {length}", "use 0 or more.")
        if not arithmetic.is_position(t, length) or isinstance(length, ir.Var):
            t.check(arithmetic.compare(t, ">=", length, 0), "value", "an axis has the length {0}", length)
    return tuple(int(length) if is_constant(length) else length for length in found)
