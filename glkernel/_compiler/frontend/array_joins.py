"""Arrays where paths meet. One that the kernel made is copied into a new list, as `lists` describes."""

from __future__ import annotations

import math
from collections.abc import Hashable, Sequence
from dataclasses import replace
from typing import NamedTuple

from glkernel import _ir as ir

from . import arrays, broadcasting, dtypes, lazy, lengths, lists
from .context import Context
from .values import Choice, LazyArray, ListValue, Unusable, Value, View, known


class ArrayForm(NamedTuple):
    """The copy is `read_only` if on any path it stands for an input."""

    shape: tuple[int, ...]
    dtype: ir.DType
    read_only: bool


def _is_own_lazy(value: Value) -> bool:
    return isinstance(value, View) and isinstance(value.storage, LazyArray) and not value.read_only


def is_local(value: Value) -> bool:
    """Whether it is a view of an array that the kernel made."""
    storage = value.storage if isinstance(value, View) else None
    return isinstance(storage, ListValue) or (isinstance(storage, LazyArray) and storage.captured is None)


def can_copy(value: Value) -> bool:
    """A choice among arrays that may change stays a choice."""
    return not isinstance(value, Choice) or all(can_copy(one) and not is_local(one) for one in value.options)


def list_behind(value: Value) -> ListValue:
    """The list that holds an array. Anything else gets one that stands for it in no aliases."""
    if isinstance(value, View) and isinstance(value.storage, ListValue):
        return value.storage
    return ListValue(None, [], None, 0)


def deferred(t: Context, values: Sequence[Value], key: Hashable) -> Unusable | None:
    """A variable is often dead where paths meet. So one that is costly to copy waits until it is read."""

    def is_ready(value: Value) -> bool:
        size = lazy.size_of(value.shape) if isinstance(value, View) else None
        return size is not None and (size <= lazy.SMALL or bool(lazy.lists_behind(value)))

    if key in t.facts.demanded or all(map(is_ready, values)):
        return None
    return _on_demand(key)


def _on_demand(key: Hashable) -> Unusable:
    return Unusable("{} cannot be used here", "assign it again.", key)


def form_of(t: Context, value: Value) -> ArrayForm:
    if _is_own_lazy(value):
        lazy.materialise(t, value.storage)
    array = arrays.with_windows(t, value) if isinstance(value, View) else lazy.operand(t, value)
    shape = tuple(lengths.constant(t, known(length)) for length in array.shape)
    lazy.require_small(t, shape)
    return ArrayForm(shape, array.dtype, not lazy.lists_behind(value) or value.read_only)


def common_form(t: Context, forms: Sequence[ArrayForm]) -> ArrayForm | Unusable:
    first, *others = dict.fromkeys(form.shape for form in forms)
    if others:
        message = f"{{}} is an array of shape {first} on one path and of shape {others[0]} on another"
        return Unusable(message, "give it the same shape on every path.")
    return ArrayForm(first, dtypes.common(t, *(f.dtype for f in forms)), any(f.read_only for f in forms))


def contents(t: Context, value: Value, form: ArrayForm) -> list[Value]:
    """The elements of an array of this form, or as many copies of a number."""
    if _is_own_lazy(value):
        lazy.materialise(t, value.storage)
    array = lazy.operand(t, value, form.dtype)
    if not array.shape:
        return [array.at(())] * math.prod(form.shape)
    return lazy.elements(broadcasting.broadcast_to(t, lazy.with_constant_shape(t, array), form.shape))


def snapshot(t: Context, value: View, key: Hashable) -> View | Unusable:
    """A copy at the end of a loop's body, if the code after the loop reads it."""
    if key not in t.facts.demanded:
        return _on_demand(key)
    if (source := list_behind(value)).stale:
        return Unusable(*lists.shared(source))
    form, copies = form_of(t, value), []
    for number in contents(t, value, form):
        copies.append(t.variable("", t.kind(number)))
        t.copy(copies[-1], number)
    made = lists.make(t, copies, (key, form))
    made.loops -= 1
    for relative in (source, *source.aliases):
        lists.link(made, relative)
    return view(value.name, made, form)


def view(name: str, items: ListValue, form: ArrayForm) -> View:
    items.holds_array = True
    return replace(arrays.view_of(name or "array", items, form.dtype, form.shape), read_only=form.read_only)
