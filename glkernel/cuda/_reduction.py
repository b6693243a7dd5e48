"""`cuda.reduce`."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from ._arrays.ndarray import DeviceNDArray, as_device_array, device_array, is_on_device, to_device
from ._dispatcher import Dispatcher, jit
from ._names import grid

#: How many neighbouring values one thread combines.
_RUN = 64


class Reduce:
    """Reduces an array with a function of two numbers, which must be associative. Also a decorator."""

    def __init__(self, functor: Callable[[Any, Any], Any]) -> None:
        combine = (
            functor if isinstance(functor, Dispatcher) else jit(getattr(functor, "py_func", functor), True)
        )

        def fold(values: Any, totals: Any) -> None:
            i = grid(1)
            total = values[i * _RUN]
            for j in range(i * _RUN + 1, min((i + 1) * _RUN, values.size)):
                total = values.dtype.type(combine(total, values[j]))
            totals[i] = total

        def finish(totals: Any, init: Any, result: Any) -> None:
            result[0] = combine(totals[0], init[0])

        self._fold: Dispatcher = jit(fold)
        self._finish: Dispatcher = jit(finish)

    def __call__(
        self, arr: Any, size: int | None = None, res: DeviceNDArray | None = None, init: Any = 0,
        stream: object = 0,
    ) -> Any:  # fmt: skip
        """The first `size` elements of `arr` and then `init`, combined in the dtype of `arr`.

        With `res`, the result is stored in the first element of that, and not returned.
        """
        if arr.ndim != 1:
            raise TypeError(f"cuda.reduce takes an array with one axis, not {arr.ndim}: use its .ravel()")
        values = as_device_array(arr) if is_on_device(arr) else arr
        values, first = values if size is None else values[:size], arr.dtype.type(init)
        if not values.size:
            return first
        while values.size > 1:
            totals = device_array(-(-values.size // _RUN), arr.dtype)
            self._fold.forall(totals.size)(values, totals)
            values = totals
        result = device_array(1, arr.dtype)
        self._finish[1, 1](values, to_device([first]), result)
        return result[0] if res is None else res[:1].copy_to_device(result)
