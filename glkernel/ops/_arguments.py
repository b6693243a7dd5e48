"""The arguments that the operations share: the operands' device, and `out`."""

from __future__ import annotations

from collections.abc import Callable
from functools import wraps
from typing import Any, TypeVar, cast

from glkernel import Array, Device, asarray
from glkernel._api.array import contents, is_lazy, is_uploaded, like
from glkernel._api.device import context_on, unwrap_device

Function = TypeVar("Function", bound=Callable[..., Any])


def operation(function: Function) -> Function:
    """Run all of `function`'s launches and uploads on the device that a launch on its operands would use."""

    @wraps(function)
    def on_one_device(*args: Any, **kwargs: Any) -> Any:
        if lazy := [value for value in (*args, *kwargs.values()) if is_lazy(value)]:
            made = on_one_device(*map(_plain, args), **{name: _plain(x) for name, x in kwargs.items()})
            return like(lazy, made) if isinstance(made, tuple) else like(lazy, (made,))[0]
        held = next((value for value in (*args, *kwargs.values()) if is_uploaded(value)), None)
        if held is None:
            return function(*args, **kwargs)
        moved = asarray(held)
        operands = [moved if value is held else value for value in args]
        return context_on(moved.device).run(function, *operands, **kwargs)

    return cast(Function, on_one_device)


def _plain(value: object) -> object:
    return contents(value) if is_lazy(value) else value


def require_room(beside: Array, shape: tuple[int, ...]) -> None:
    """Raise LimitError if no texture on that array's device holds `shape`, before the host builds as much."""
    if isinstance(beside.device, Device):  # While a pipeline is exported there is none.
        unwrap_device(beside.device).place(shape, "float32")


def refuse_out(out: object) -> None:
    if out is not None:
        raise TypeError("out= is not supported, as no launch overwrites an array: use the returned one")
