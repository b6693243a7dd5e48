"""Arrays of records in a kernel. One record is such an array with no axes left, and so is a reference."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any, cast

import numpy as np

from glkernel import _ir as ir
from glkernel._compiler.frontend import arrays
from glkernel._compiler.frontend.context import Context
from glkernel._compiler.frontend.diagnostics import closest
from glkernel._compiler.frontend.values import Indirect, Value, View, describe, is_constant, known

#: Makes the array of a field of numbers, from its name, its dtype and the axes that it adds to the records'.
MakeField = Callable[[str, np.dtype[Any], tuple[int, ...]], View]


@dataclass(frozen=True, eq=False)
class Fields(Indirect):
    """Each of `views` has the records' axes, and then the field's own."""

    dtype: np.dtype[Any]
    views: Mapping[str, View]


def array(name: str, dtype: np.dtype[Any], make: MakeField, added: tuple[int, ...] = ()) -> View:
    """An array of any dtype. `make` is called in the order of `_records.leaves`."""
    if not dtype.names:
        view = make(name, dtype, added)
        outer = len(view.axes) - len(added)
        inner = (replace(axis, length=n) for axis, n in zip(view.axes[outer:], added, strict=True))
        return replace(view, axes=(*view.axes[:outer], *inner))
    views = {
        key: array(f"{name}.{key}", dtype[key].base, make, added + dtype[key].shape) for key in dtype.names
    }
    first = views[dtype.names[0]]
    shape = first.shape[: len(first.axes) - dtype[0].ndim]
    whole = arrays.view_of(name, Fields(dtype, views), cast(ir.DType, "void"), shape)
    return replace(whole, read_only=first.read_only)


def dtype_of(value: Value) -> np.dtype[Any] | None:
    """None unless it is a record or an array of them."""
    return value.storage.dtype if isinstance(value, View) and isinstance(value.storage, Fields) else None


def field(t: Context, view: View, key: Value) -> Value:
    """The view of a field, or NotImplemented if the key is an ordinary index."""
    if not isinstance(view.storage, Fields):
        return NotImplemented
    names = [*view.storage.views]
    if not view.axes and not isinstance(key, str):
        if not is_constant(key := known(key)) or key not in range(-len(names), len(names)):
            t.fail("a record's field is chosen by a constant name or position", f"write record.{names[0]}.")
        key = names[int(key)]
    if not isinstance(key, str):
        return NotImplemented
    if key not in names:
        guess = closest(key, names)
        fix = f"did you mean '{guess}'?" if guess else f"use one of {', '.join(names)}."
        t.fail(f"the records of '{view.name}' have no field '{key}'", fix)
    whole, rank = view.storage.views[key], len(view.origin)
    return replace(whole, origin=(*view.origin, *whole.origin[rank:]), axes=(*view.axes, *whole.axes[rank:]))


def copy(t: Context, target: View, source: Value) -> None:
    assert isinstance(fields := target.storage, Fields)
    found = dtype_of(source)
    if found is None or source.axes or _form(found) != _form(fields.dtype):
        what = describe(source) if found is None or source.axes else f"one of {found}"
        t.fail(f"a record of {fields.dtype} cannot be assigned {what}", "assign its fields one at a time.")
    for name in fields.views:
        arrays.store(t, field(t, target, name), (), arrays.read(t, field(t, source, name)))


def _form(dtype: np.dtype[Any]) -> list[tuple[str, tuple[int, ...]]]:
    return [(name, dtype[name].shape) for name in dtype.names or ()]
