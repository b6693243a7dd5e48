"""numpy's functions of whole arrays, and its functions of numbers when they are given arrays."""

from __future__ import annotations

import functools
import operator
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from glkernel._compiler.frontend import broadcasting, lazy, operators, ufuncs
from glkernel._compiler.frontend.context import Context
from glkernel._compiler.frontend.values import Maybe, Value, is_view
from glkernel._ir.ops import OPS

from . import compositions, creation, linalg, ordering, reductions, shapes

Handler = Callable[..., Value]

_HANDLERS: dict[int, Handler] = {
    id(function): handler
    for table in (
        creation.HANDLERS,
        linalg.HANDLERS,
        ordering.HANDLERS,
        reductions.HANDLERS,
        shapes.HANDLERS,
        {function: ufuncs.named(composition) for function, composition in compositions.FUNCTIONS.items()},
    )
    for function, handler in table.items()
}
_OPERATORS: dict[int, Handler] = {
    **{id(op.operator): ufuncs.named(getattr(np, op.ufunc)) for op in OPS.values() if op.operator},
    id(operator.abs): ufuncs.named(np.absolute),
    id(operator.neg): ufuncs.named(np.negative),
    id(operator.pos): ufuncs.named(np.positive),
    id(operator.matmul): lambda t, a, b: operators.binary(t, "@", a, b),
}


def handler_for(obj: Any, on_numbers: Handler | None, arguments: Sequence[Value]) -> Handler | None:
    """What compiles this call, given what would if it had no arrays."""
    arguments = [value.value if isinstance(value, Maybe) else value for value in arguments]
    if id(obj) in _OPERATORS and any(map(is_view, arguments)):
        return _OPERATORS[id(obj)]
    is_numpys = isinstance(obj, np.ufunc) or str(getattr(obj, "__module__", "")).startswith("numpy")
    if (
        on_numbers
        and is_numpys
        and obj not in (np.finfo, np.iinfo)
        and any(map(lazy.is_array_like, arguments))
    ):
        if isinstance(obj, type):
            return functools.partial(creation.cast, obj)
        return functools.partial(shapes.part, obj) if obj in (np.real, np.imag) else _elementwise(on_numbers)
    return on_numbers or _HANDLERS.get(id(obj))


@functools.cache
def _elementwise(on_numbers: Handler) -> Handler:
    @functools.wraps(on_numbers)
    def handler(t: Context, *args: Value, **kwargs: Value) -> Value:
        def function(*values: Value) -> Value:
            return on_numbers(t, *values[: len(args)], **dict(zip(kwargs, values[len(args) :], strict=True)))

        found = broadcasting.elementwise(t, function, [*args, *kwargs.values()])
        results = tuple(lazy.publish(t, array) for array in found)
        return results if len(results) > 1 else results[0]

    return handler
